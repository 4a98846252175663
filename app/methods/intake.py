"""Reduces series, one at a time, to the arrays of fixed size that views work on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from app.methods.arrays import Floats
from app.methods.layout import VALUE_LIMIT, Grid, Normalize, Scaling
from app.methods.series import Channel, Series
from app.methods.views.base import Reader, View
from app.methods.views.raw import Raw
from app.methods.views.vector import Vector

# Series are resampled into these bounds, which cap the cost of a long recording.
RAW_MAX_NUMBERS = 32_768
VIEW_MAX_NUMBERS = 16_384
VIEW_LENGTHS = (16, 1024)
# In deviations. Views see only the logarithm of any excess, so an outlier cannot swamp their fit.
LINEAR_RANGE = 32
# In deviations. Squares and sums of such values still fit float32.
READING_LIMIT = 1e12
MAX_INTAKE_BYTES = 128_000_000


class Intake(NamedTuple):
    """A batch on the grid, and the readings of the views that take their own, by position."""

    gridded: Floats
    readings: dict[int, Floats]

    def take(self, rows: Any) -> "Intake":
        return Intake(self.gridded[rows], {n: array[rows] for n, array in self.readings.items()})


@dataclass(frozen=True)
class Layout:
    views: Sequence[View]
    grid: Grid
    scaling: Scaling

    @classmethod
    def fit(
        cls,
        views: Sequence[View],
        normalize: Normalize,
        grid: Grid,
        sample: Callable[[], Iterable[Series]],
    ) -> tuple[Self, Intake]:
        """Readers need the fitted scaling, so for them the sample is streamed a second time."""
        gridded = grid(sample())
        layout = cls(views, grid, Scaling.fit(normalize, gridded))
        return layout, layout.intake(sample()) if layout._readers else Intake(gridded, {})

    def intake(self, batch: Iterable[Series]) -> Intake:
        readings = []

        def read(series: Series) -> Series:
            readings.append(self._read(self.arranged(series)))
            return series

        gridded = self.grid(map(read, batch) if self._readers else batch)
        return Intake(gridded, self._stacked(readings))

    def inputs(self, batch: Iterable[Series]) -> Floats:
        """The panel of a layout's only view."""
        intake = self.intake(batch)
        return intake.readings[0] if intake.readings else self.panel(intake.gridded)

    @cached_property
    def most_at_once(self) -> int:
        """How many series a fit or a batch can afford to take in."""
        readings = self.generated(1)[1].values() if self._readers else ()
        size = 8 * len(self.grid.channels) * self.grid.length + sum(r.nbytes for r in readings)
        return max(1, MAX_INTAKE_BYTES // size)

    def arranged(self, series: Series) -> Series:
        """At its own lengths and times, with the grid's channels."""
        sent = {channel.name: channel for channel in series.channels}
        channels = (
            sent.get(name) or Channel(name, np.array([np.nan])) for name in self.grid.channels
        )
        return Series(tuple(channels), series.vector)

    def normalised(self, arranged: Series) -> Series:
        channels = []
        for number, channel in enumerate(arranged.channels):
            values = self.scaling.for_views(self.scaling.of_channel(number, channel.values), number)
            channels.append(channel._replace(values=values.clip(-READING_LIMIT, READING_LIMIT)))
        return Series(tuple(channels), arranged.vector)

    def panel(self, gridded: Floats) -> Floats:
        panel = self.scaling.for_views(self.scaling(gridded), slice(None))
        if (beyond := np.abs(panel) > LINEAR_RANGE).any():
            excess = np.minimum(np.abs(panel[beyond]), VALUE_LIMIT) - LINEAR_RANGE
            panel[beyond] = np.copysign(LINEAR_RANGE + np.log1p(excess), panel[beyond])
        return panel.astype(np.float32)

    def generated(self, count: int) -> tuple[Floats, dict[int, Floats]]:
        """A panel of made-up series, and their readings."""
        random = np.random.default_rng(0)
        noise = random.normal(size=(count, len(self.grid.channels), self.grid.length))
        shapes = noise.cumsum(axis=2) + noise * random.exponential(1, (count, 1, 1))
        shapes = (shapes - shapes.mean(axis=2, keepdims=True)) / shapes.std(axis=2, keepdims=True)
        size = max((view.dimensions for view in self.views if isinstance(view, Vector)), default=0)
        made = (
            Series(tuple(map(Channel, self.grid.channels, rows)), random.normal(size=size))
            for rows in shapes
        )
        readings = [{n: view.read(one) for n, view in self._readers.items()} for one in made]
        return shapes.astype(np.float32), self._stacked(readings)

    @cached_property
    def _readers(self) -> dict[int, Reader]:
        return {n: view for n, view in enumerate(self.views) if isinstance(view, Reader)}

    def _read(self, series: Series) -> dict[int, Floats]:
        wanted = any(view.scaled for view in self._readers.values())
        scaled = self.normalised(series) if wanted else series
        return {n: v.read(scaled if v.scaled else series) for n, v in self._readers.items()}

    def _stacked(self, readings: Sequence[dict[int, Floats]]) -> dict[int, Floats]:
        return {n: np.array([reading[n] for reading in readings]) for n in self._readers}


def grid_for(views: Sequence[View], channels: Sequence[str], lengths: Sequence[int]) -> Grid:
    """Takes the longest length, unless that of a few long recordings would set everyone's."""
    usual = np.quantile(lengths, 0.9, method="higher")
    typical = max(length for length in lengths if length <= 2 * usual)
    width, (shortest, longest) = max(len(channels), 1), VIEW_LENGTHS
    length = full_length = min(typical, RAW_MAX_NUMBERS // width)
    if not (len(views) == 1 and isinstance(views[0], Raw)):
        length = max(shortest, min(typical, longest, VIEW_MAX_NUMBERS // width))
    return Grid(tuple(channels), length, full_length)
