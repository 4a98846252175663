"""Turns series of any lengths, times and channels into one normalised array."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from app.methods.arrays import Floats, ordinary, root_mean_square
from app.methods.parallel import exact_kernel
from app.methods.series import Channel, Series, on_grid, time_span

Normalize = Literal["series", "collection", "none"]

# Keeps what follows from a value finite, however small the collection's deviation.
VALUE_LIMIT = 1e100


@dataclass(frozen=True)
class Grid:
    """The channels and the length that a collection's series are brought to."""

    channels: tuple[str, ...]
    length: int
    # What it would be without the bounds that views put on it. Distances use that.
    full_length: int

    def __call__(self, batch: Iterable[Series]) -> Floats:
        """Float64 (series, channel, time), NaN where a series lacks a channel."""
        listed = [self._rows(series) for series in batch]
        panel = np.array(listed).reshape(len(listed), len(self.channels), self.length)
        # Looking for gaps in all rows at once is many times quicker than row by row.
        if (gaps := np.isnan(panel)).any():
            for n, channel in np.argwhere(gaps.any(axis=2) & ~gaps.all(axis=2)):
                panel[n, channel] = on_grid(Channel("", panel[n, channel]), None, self.length)
        return panel

    def _rows(self, series: Series) -> list[Floats]:
        rows, span = [self._absent] * len(self.channels), time_span(series)
        for channel in series.channels:
            if (number := self._numbers.get(channel.name)) is not None:
                fits = span is None and len(channel.values) == self.length
                rows[number] = channel.values if fits else on_grid(channel, span, self.length)
        return rows

    @cached_property
    def _absent(self) -> Floats:
        return np.full(self.length, np.nan)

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
        if normalize == "series":
            return cls(normalize, centres, scales)
        for number, values in enumerate(sample.transpose(1, 0, 2)):
            if len(seen := values[~np.isnan(values[:, 0])]):
                seen = seen[ordinary(np.abs(seen - np.median(seen)).max(axis=1))].ravel()
                centres[number] = centre = seen[0] + (seen - seen[0]).mean()
                scales[number] = root_mean_square(seen - centre, axis=0)[0] or abs(centre) or 1
        return cls(normalize, centres, scales)

    def __call__(self, panel: Floats) -> Floats:
        """A channel that a series lacks lies flat at the mean."""
        if self.normalize == "series":
            return z_normalised(panel.reshape(-1, panel.shape[2])).reshape(panel.shape)
        filled = np.where(np.isnan(panel), self.centres, panel)
        return filled if self.normalize == "none" else (filled - self.centres) / self.scales

    def of_channel(self, number: int, values: Floats) -> Floats:
        """One channel at any length. Its gaps stay."""
        if self.normalize == "none":
            return values
        if self.normalize == "collection":
            scaled: Floats = (values - self.centres[number]) / self.scales[number]
            return scaled
        scaled, seen = values.copy(), ~np.isnan(values)
        scaled[seen] = z_normalised(values[seen][None])[0]
        return scaled

    def for_views(self, scaled: Floats, channels: int | slice) -> Floats:
        """Views need values near 1. One scale for all channels keeps their proportions."""
        if self.normalize != "none":
            return scaled
        near_one: Floats = (scaled - self.centres[channels]) / self.scales.max(initial=0)
        return near_one


# Exact arithmetic: reordered sums or a reciprocal would undo the care taken here.
@exact_kernel
def z_normalised(rows: Floats) -> Floats:
    """Flat and absent rows become zeros. There is no epsilon, so any scale keeps its shape."""
    result = np.zeros_like(rows)
    for i in range(len(rows)):
        row, out, extent = rows[i], result[i], 0.0
        for value in row:
            extent = max(extent, abs(value - row[0]))
        if extent > 0:
            for t in range(len(row)):
                out[t] = (row[t] - row[0]) / extent
            mean, deviation = out.mean(), out.std()
            for t in range(len(row)):
                out[t] = (out[t] - mean) / deviation
    return result
