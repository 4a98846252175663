"""Dynamic time warping, for many candidates side by side in the lanes of vector registers.

All channels share one path. With unequal lengths the band is widened by their difference, so the
end stays within reach.
"""

from typing import Any, NamedTuple

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.metrics.shapes import Shapes
from app.methods.parallel import kernel, parallel_rows

LANES = 32
# Bounds are summed in another order than distances, and must stay below them in spite of that.
ROUNDING = 1e-4


class Warping(NamedTuple):
    """The root of the best path's summed squares, or else its summed absolute differences."""

    window: float
    squared: bool

    def steps(self, length: int, lengths: Ints) -> float:
        band = 2 * self.window * np.maximum(lengths, length) + np.abs(lengths - length) + 1
        return float(length * np.minimum(band, lengths).sum())

    def lower_bounds(self, query: Floats, shapes: Shapes, channels: Ints, rows: Ints) -> Floats:
        """LB_Keogh: each point of a candidate meets some point of the query within the band."""
        return self._by_length(_bounds, query, shapes, channels, rows, 0.0) * (1 - ROUNDING)

    def distances(
        self, query: Floats, shapes: Shapes, channels: Ints, rows: Ints, limit: float
    ) -> Floats:
        """Those beyond `limit` may be given as infinite."""
        limit = (1 + ROUNDING) * (limit * limit if self.squared else limit)
        return self._by_length(_warp, query, shapes, channels, rows, limit)

    def _by_length(
        self, compute: Any, query: Floats, shapes: Shapes, channels: Ints, rows: Ints, limit: float
    ) -> Floats:
        order = shapes.lengths[rows].argsort(kind="stable")
        sums, found = np.empty(len(rows)), np.empty(len(rows))
        parallel_rows(compute, len(rows), query, shapes, channels, rows[order], *self, limit, sums)
        found[order] = np.sqrt(sums) if self.squared else sums
        return found


@kernel
def _band(ours: int, theirs: int, window: float) -> tuple[int, int]:
    """How far a candidate's point may lie before and after the query's point that it meets."""
    radius = int(window * max(ours, theirs) + 1e-9)
    return radius + max(ours - theirs, 0), radius + max(theirs - ours, 0)


@kernel
def _bounds(
    start: int,
    stop: int,
    query: Floats,
    shapes: Shapes,
    channels: Ints,
    rows: Ints,
    window: float,
    squared: bool,
    _: float,
    sums: Floats,
) -> None:
    zero = query.dtype.type(0)
    lows = highs = np.empty((len(query), 0), query.dtype)
    for position in range(start, stop):
        length = shapes.lengths[rows[position]]
        if length != lows.shape[1]:
            lows, highs = _envelope(query, length, window)
        total = zero
        for c in channels:
            other, low, high = (
                shapes.values[shapes.starts[rows[position]] + c * length :],
                lows[c],
                highs[c],
            )
            for t in range(length):
                over, under = other[t] - high[t], low[t] - other[t]
                excess = (over if over > 0 else zero) + (under if under > 0 else zero)
                total += excess * excess if squared else excess
        sums[position] = total


@kernel
def _envelope(query: Floats, length: int, window: float) -> tuple[Floats, Floats]:
    """The query's extremes within the band of each point of a candidate, by a monotonic queue."""
    ours = query.shape[1]
    before, after = _band(ours, length, window)
    extremes, queue = np.empty((2, len(query), length), query.dtype), np.empty(ours, np.int64)
    for side in range(2):
        sign = 2 * side - 1
        for c in range(len(query)):
            head = tail = coming = 0
            for t in range(length):
                while coming < min(ours, t + before + 1):
                    while (
                        tail > head and sign * query[c, queue[tail - 1]] <= sign * query[c, coming]
                    ):
                        tail -= 1
                    queue[tail] = coming
                    tail, coming = tail + 1, coming + 1
                while queue[head] < t - after:
                    head += 1
                extremes[side, c, t] = query[c, queue[head]]
    return extremes[0], extremes[1]


@kernel
def _warp(
    start: int,
    stop: int,
    query: Floats,
    shapes: Shapes,
    channels: Ints,
    rows: Ints,
    window: float,
    squared: bool,
    limit: float,
    sums: Floats,
) -> None:
    while start < stop:
        length, count = shapes.lengths[rows[start]], 1
        while count < min(LANES, stop - start) and shapes.lengths[rows[start + count]] == length:
            count += 1
        lanes = np.empty((len(channels), length * LANES), query.dtype)
        for lane in range(LANES):
            first = shapes.starts[rows[start + min(lane, count - 1)]]
            for n in range(len(channels)):
                other = shapes.values[first + channels[n] * length :]
                for t in range(length):
                    lanes[n, t * LANES + lane] = other[t]
        totals = _warp_lanes(query, channels, lanes, window, squared, limit)
        for lane in range(count):
            sums[start + lane] = totals[lane]
        start += count


@kernel
def _warp_lanes(
    query: Floats, channels: Ints, lanes: Floats, window: float, squared: bool, limit: float
) -> Floats:
    """Rows of the table are flat, with a cell's lanes adjacent and one cell before the first."""
    ours, theirs = query.shape[1], lanes.shape[1] // LANES
    before, after = _band(ours, theirs, window)
    previous = np.full((theirs + 1) * LANES, np.inf, query.dtype)
    current, costs = previous.copy(), np.empty(theirs * LANES, query.dtype)
    previous[:LANES] = 0
    for i in range(ours):
        first, last = max(0, i - before) * LANES, min(theirs, i + after + 1) * LANES
        for n in range(len(channels)):
            value, other, kept = query[channels[n], i], lanes[n, first:], n > 0
            for cell in range(last - first):
                difference = abs(other[cell] - value)
                cost = difference * difference if squared else difference
                costs[cell] = costs[cell] + cost if kept else cost
        row, above = current[first:], previous[first:]
        row[:LANES] = np.inf
        within = _advance(row, above, costs[: last - first], query.dtype.type(limit))
        previous, current = current, previous
        if not within:
            return np.full(LANES, np.inf, query.dtype)
    return previous[theirs * LANES :]


@kernel
def _advance(row: Floats, above: Floats, costs: Floats, limit: Any) -> Any:
    """Returns whether any cell is within the limit."""
    within = False
    for cell in range(len(costs)):
        best, upper, left = above[cell], above[cell + LANES], row[cell]
        best = upper if upper < best else best
        row[cell + LANES] = total = costs[cell] + (left if left < best else best)
        within |= total <= limit
    return within
