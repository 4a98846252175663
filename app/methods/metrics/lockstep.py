"""Distances that compare each point with the one at the same place."""

from typing import Any, NamedTuple

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.metrics.shapes import Shapes
from app.methods.parallel import kernel, parallel_rows

SQUARES, ABSOLUTES, LARGEST, POWERS, CANBERRA, COSINE = range(6)


class Lockstep(NamedTuple):
    rule: int
    power: float = 2.0

    def steps(self, length: int, lengths: Ints) -> float:
        return float(length) * len(lengths)

    def lower_bounds(self, query: Floats, shapes: Shapes, channels: Ints, rows: Ints) -> Floats:
        """Reading the series is all that the distance costs, so it is its own bound."""
        return self.distances(query, shapes, channels, rows, np.inf)

    def distances(
        self, query: Floats, shapes: Shapes, channels: Ints, rows: Ints, limit: float
    ) -> Floats:
        found = np.empty(len(rows))
        parallel_rows(_distances, len(rows), query, shapes, channels, rows, *self, found)
        return found


@kernel
def _distances(
    start: int,
    stop: int,
    query: Floats,
    shapes: Shapes,
    channels: Ints,
    rows: Ints,
    rule: int,
    power: float,
    found: Floats,
) -> None:
    length = query.shape[1]
    for position in range(start, stop):
        first, scale, total, ours, theirs = shapes.starts[rows[position]], 1.0, 0.0, 0.0, 0.0
        if rule in (LARGEST, POWERS):
            # High powers of differences would overflow, and of their shares they cannot.
            scale = 0.0
            for c in channels:
                other = shapes.values[first + c * length :]
                for t in range(length):
                    scale = max(scale, abs(query[c, t] - other[t]))
        for c in channels[: len(channels) if rule != LARGEST and scale > 0 else 0]:
            other = shapes.values[first + c * length :]
            total += _sum(query[c], other, rule, power, scale)
            if rule == COSINE:
                ours += _sum(query[c], query[c], rule, power, scale)
                theirs += _sum(other[:length], other, rule, power, scale)
        if rule == COSINE:
            norm = np.sqrt(ours) * np.sqrt(theirs)
            same = total == ours == theirs
            found[position] = 0 if same else min(max(1 - total / norm, 0), 2) if norm else 1
        elif rule in (SQUARES, POWERS):
            found[position] = scale * (np.sqrt(total) if rule == SQUARES else total ** (1 / power))
        else:
            found[position] = scale if rule == LARGEST else total


@kernel
def _sum(ours: Floats, theirs: Floats, rule: int, power: float, scale: float) -> Any:
    total = 0.0
    if rule == SQUARES:
        for t in range(len(ours)):
            total += np.float64(ours[t] - theirs[t]) ** 2
    elif rule == ABSOLUTES:
        for t in range(len(ours)):
            total += abs(ours[t] - theirs[t])
    elif rule == CANBERRA:
        for t in range(len(ours)):
            size = abs(ours[t]) + abs(theirs[t])
            total += abs(ours[t] - theirs[t]) / size if size > 0 else 0
    elif rule == COSINE:
        for t in range(len(ours)):
            total += np.float64(ours[t]) * theirs[t]
    else:
        for t in range(len(ours)):
            total += (abs(ours[t] - theirs[t]) / scale) ** power
    return total
