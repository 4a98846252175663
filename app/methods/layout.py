"""Turns series of any lengths, times and channels into one normalised array."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from app.methods.arrays import Floats, root_mean_square
from app.methods.series import Series, on_grid, time_span

Normalize = Literal["series", "collection", "none"]


@dataclass(frozen=True)
class Grid:
    """The channels and the length that a collection's series are brought to."""

    channels: tuple[str, ...]
    length: int

    def __call__(self, batch: Iterable[Series]) -> Floats:
        """Float64 (series, channel, time), NaN where a series lacks a channel."""
        return np.array([self.one(series) for series in batch]).reshape(-1, *self._shape)

    def one(self, series: Series) -> Floats:
        rows, span = np.full(self._shape, np.nan), time_span(series)
        for channel in series:
            if (number := self._numbers.get(channel.name)) is not None:
                values = channel.values
                fits = span is None and len(values) == self.length and not np.isnan(values).any()
                rows[number] = values if fits else on_grid(channel, span, self.length)
        return rows

    @cached_property
    def _shape(self) -> tuple[int, int]:
        return len(self.channels), self.length

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.channels)}


@dataclass(frozen=True)
class Scaling:
    """Each channel's mean and deviation over the collection, and what is done with them."""

    normalize: Normalize
    centres: Floats
    scales: Floats

    @classmethod
    def fit(cls, normalize: Normalize, sample: Floats) -> Self:
        centres, scales = np.zeros((sample.shape[1], 1)), np.ones((sample.shape[1], 1))
        for number, values in enumerate(sample.transpose(1, 0, 2)):
            if len(seen := values[~np.isnan(values)]):
                centres[number] = centre = seen[0] + (seen - seen[0]).mean()
                scales[number] = root_mean_square(seen - centre, axis=0)[0] or abs(centre) or 1
        return cls(normalize, centres, scales)

    def __call__(self, panel: Floats) -> Floats:
        """A channel that a series lacks lies flat at the mean."""
        if self.normalize == "none":
            return np.where(np.isnan(panel), self.centres, panel)
        if self.normalize == "collection":
            panel = (panel - self.centres) / self.scales
        else:
            # Subtracting one value first leaves a flat channel exactly zero, with no epsilon.
            panel = panel - panel[..., :1]
            panel -= panel.mean(axis=2, keepdims=True)
            deviations = root_mean_square(panel, axis=2)
            panel /= np.where(deviations > 0, deviations, 1)
        panel[np.isnan(panel)] = 0
        return panel
