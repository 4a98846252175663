"""Picks the best of each query's scored rows."""

import heapq

import numpy as np

from app.index.nearest import Nearest
from app.methods.arrays import Floats, Ints, Mask
from app.methods.parallel import exact_kernel

NO_GROUPS = np.empty(0, np.int32)


@exact_kernel
def best_first(
    found: Nearest,
    scores: Floats,
    bound_scores: Floats,
    own: Ints,
    k: int,
    threshold: float,
    digests: Ints,
    keys: Ints,
    groups: Ints,
) -> tuple[Nearest, Floats, Mask]:
    """Each query's best k with their scores, and whether no row beyond its bound could be one.

    `own` has each query's digest and its row. Ties go to its twin, and then by age.
    """
    rows, distances, count = found.rows, found.distances, 0
    best, starts = np.empty(len(rows), np.int64), np.zeros(len(own) + 1, np.int64)
    settled = np.empty(len(own), np.bool_)
    taken_by = np.full(groups.max() + 1 if len(groups) else 0, -1)
    for query, bound in enumerate(found.bounds):
        waiting = [
            (-scores[n], distances[n], digests[rows[n]] != own[query, 0], keys[rows[n]], n)
            for n in range(found.starts[query], found.starts[query + 1])
            if rows[n] != own[query, 1] and distances[n] <= threshold
        ]
        heapq.heapify(waiting)
        full = count + k
        while len(waiting) and count < full:
            n = heapq.heappop(waiting)[-1]
            if len(groups):
                if taken_by[groups[n]] == query:
                    continue
                taken_by[groups[n]] = query
            best[count] = n
            count += 1
        starts[query + 1], settled[query] = count, bound == np.inf or bound > threshold
        if count == full:
            last = best[count - 1]
            settled[query] |= distances[last] < bound or scores[last] > bound_scores[query]
    best = best[:count]
    return Nearest(rows[best], distances[best], starts, found.bounds), scores[best], settled
