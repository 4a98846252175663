"""Interval quantiles, after QUANT (Dempster, Schmidt and Webb, 2024)."""

from functools import cache
from typing import Literal

import numpy as np
from pydantic import Field

from app.methods.arrays import Arrays, Floats, Ints
from app.methods.parallel import kernel
from app.methods.views.base import View
from app.methods.views.ranks import rank_edges, ranks
from app.methods.views.signal import smooth_slopes

MAX_QUANTILES = 16
POINTS_PER_QUANTILE = 4
RANK_SAMPLE = 512
# Many channels get coarser intervals, so that the feature count stays near this.
MAX_INTERVALS = 512


class Quantiles(View):
    """Ranked quantiles over halves, quarters and so on of a series, its slopes and its spectrum."""

    kind: Literal["quantiles"]
    depth: int = Field(5, ge=1, le=6, description="Levels of intervals, each half as wide.")

    def fit(self, sample: Floats) -> Arrays:
        return {"edges": rank_edges(self._quantiles(sample[:RANK_SAMPLE]))}

    def features(self, panel: Floats, state: Arrays) -> Floats:
        return ranks(self._quantiles(panel), state["edges"])

    def _quantiles(self, panel: Floats) -> Floats:
        depth = min(self.depth, int(np.log2(MAX_INTERVALS / panel.shape[1])))
        parts = []
        bends = panel[..., 2:] - 2 * panel[..., 1:-1] + panel[..., :-2]
        for signal in (panel, smooth_slopes(panel), bends, np.abs(np.fft.rfft(panel))):
            rows = signal.reshape(-1, signal.shape[2])
            found = interval_quantiles(rows, rows.argsort(), intervals(rows.shape[1], depth))
            parts.append(found.reshape(len(panel), -1))
        return np.concatenate(parts, axis=1)


@cache
def intervals(length: int, depth: int) -> Ints:
    """Rows of (start, stop, quantiles): dyadic intervals, and the ones that straddle them."""
    found = []
    for level in range(min(depth, length.bit_length())):
        halves = np.linspace(0, length, 2 ** (level + 1) + 1).astype(np.int64)
        for start, stop in zip(halves[:-2], halves[2:], strict=True):
            count = min(1 + (stop - start - 1) // POINTS_PER_QUANTILE, MAX_QUANTILES)
            found.append((start, stop, count))
    return np.array(found, np.int64)


@kernel
def interval_quantiles(rows: Floats, orders: Ints, spans: Ints) -> Floats:
    """Evenly spaced quantiles of each span; every second one is taken from the span's mean."""
    found = np.empty((len(rows), spans[:, 2].sum()), np.float32)
    ordered = np.empty(rows.shape[1] + 1, np.float32)
    for i in range(len(rows)):
        row, column = rows[i], 0
        for s in range(len(spans)):
            start, stop, count = spans[s, 0], spans[s, 1], spans[s, 2]
            # The row is sorted once, and each span picks its own points out of that order.
            size = 0
            for position in orders[i]:
                ordered[size] = row[position]
                size += (position >= start) & (position < stop)
            mean = ordered[:size].mean()
            for q in range(count):
                place = (size - 1) * (q / (count - 1) if count > 1 else 0.5)
                below = int(place)
                above = min(below + 1, size - 1)
                value = ordered[below] + (place - below) * (ordered[above] - ordered[below])
                found[i, column] = value - mean * (q % 2)
                column += 1
    return found
