"""Picks the hits from a query's scored rows."""

import heapq

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.parallel import brief_kernel

NO_GROUPS = np.empty(0, np.int32)


@brief_kernel
def best_first(
    rows: Ints,
    distances: Floats,
    scores: Floats,
    own_row: int,
    digest: int,
    k: int,
    threshold: float,
    digests: Ints,
    keys: Ints,
    groups: Ints,
) -> tuple[Ints, Floats, Floats]:
    """The first three arguments for the best k. Ties go to the query's twin, then by age."""
    waiting = [
        (-scores[n], distances[n], digests[rows[n]] != digest, keys[rows[n]], n)
        for n in range(len(rows))
        if rows[n] != own_row and distances[n] <= threshold
    ]
    heapq.heapify(waiting)
    best, count = np.empty(min(k, len(waiting)), np.int64), 0
    seen = np.zeros(groups.max() + 1 if len(groups) else 0, np.bool_)
    while len(waiting) and count < k:
        position = heapq.heappop(waiting)[-1]
        if len(groups):
            if seen[groups[position]]:
                continue
            seen[groups[position]] = True
        best[count] = position
        count += 1
    return rows[best[:count]], distances[best[:count]], scores[best[:count]]
