"""Each channel of each series as a few principal components of its Fourier transform."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import fft

from app.methods.arrays import Floats
from app.methods.layout import z_normalised
from app.methods.parallel import slices
from app.methods.series import Channel, Series, on_grid, time_span

Form = Literal["periodogram", "coefficients"]
BANDS, COEFFICIENTS, EXPLAINED = 30, 15, 0.99
# Features of z-normalised series that vary by less than this differ only in their rounding.
ROUNDING = 1e-4
ROWS_AT_ONCE = 65_536


@dataclass(frozen=True)
class Fourier:
    """`length` is the series' usual one, which sets the frequencies."""

    form: Form
    channels: Sequence[str]
    length: int

    def __call__(self, batch: Sequence[Series]) -> Floats:
        """As (series, channel, feature), NaN where a series lacks a channel."""
        numbers, by_length = {name: n for n, name in enumerate(self.channels)}, defaultdict(list)
        for row, series in enumerate(batch):
            for channel in (c for c in series.channels if c.name in numbers):
                own = len(channel.values) if self.form == "periodogram" else self.length
                if not np.isnan((values := evenly(series, channel, max(own, 2)))[0]):
                    by_length[len(values)].append((row, numbers[channel.name], values))
        width = self._features(np.zeros((1, max(self.length, 2)))).shape[1]
        features = np.full((len(batch), len(numbers), width), np.nan, np.float32)
        for cells in by_length.values():
            rows, columns, signals = zip(*cells, strict=True)
            features[rows, columns] = self._features(z_normalised(np.array(signals)))
        return features

    def _features(self, rows: Floats) -> Floats:
        spectra = fft.rfft(rows, norm="ortho")[:, 1:]
        if self.form == "coefficients":
            return np.hstack([spectra[:, :COEFFICIENTS].real, spectra[:, :COEFFICIENTS].imag])
        # Mean power between edges in cycles per point, so that series of any length compare.
        edges = ((self._edges() - 0.5) * rows.shape[1] / self.length - 0.5).clip(min=0)
        # The lowest band also takes what is slower still.
        edges[0] = 0
        power = np.square(np.abs(spectra))
        totals = np.pad(power.cumsum(axis=1), ((0, 0), (1, 0)))
        whole = edges.astype(int).clip(max=power.shape[1] - 1)
        below = totals[:, whole] + (edges - whole) * power[:, whole]
        means = np.diff(below) / np.diff(edges).clip(min=1e-9)
        logs: Floats = np.log10(1 + means.clip(min=0))
        return logs

    def _edges(self) -> Floats:
        """In multiples of the lowest frequency. The low ones have a band each."""
        count = max(self.length // 2, 1)
        steps = np.arange(min(count, BANDS) + 1)
        return np.maximum(steps + 1, np.geomspace(1, count + 1, len(steps)).round())


def evenly(series: Series, channel: Channel, length: int) -> Floats:
    values = channel.values
    if channel.times is None and len(values) == length and not np.isnan(values).any():
        return values
    return on_grid(channel, time_span(series), length)


def cell_scores(features: Floats, most: int, standardise: bool) -> Floats:
    """One PCA for all channels, since a block pools them. Missing cells stay NaN."""
    cells = features.reshape(-1, features.shape[2])
    seen = ~np.isnan(cells[:, 0])
    found = principal_scores(cells[seen], most, standardise)
    scores = np.full((len(cells), found.shape[1]), np.nan, np.float32)
    scores[seen] = found
    return scores.reshape(*features.shape[:2], -1)


def principal_scores(rows: Floats, most: int, standardise: bool = False) -> Floats:
    """On the axes that explain 99% of the variance, or the first so many. Alters `rows`."""
    from sklearn.decomposition import PCA

    rows -= rows.mean(axis=0, dtype=np.float64).astype(rows.dtype)
    if len(rows) < 2 or (deviations := rows.std(axis=0)).max() < ROUNDING:
        return np.zeros((len(rows), 1), np.float32)
    if standardise:
        # Rounding noise in a band without power must not be blown up.
        rows /= np.maximum(deviations, 0.01 * deviations.max())
    model = PCA(min(most, *rows.shape), random_state=0).fit(rows)
    axes = model.components_[: model.explained_variance_ratio_.cumsum().searchsorted(EXPLAINED) + 1]
    return np.concatenate([rows[part] @ axes.T for part in slices(len(rows), ROWS_AT_ONCE)])
