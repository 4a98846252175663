"""Building blocks on ranked lists: int32 (n, depth) arrays whose row i starts with i."""

from typing import NamedTuple

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.parallel import kernel, parallel_map, slices

# Re-ranking costs about n * depth^2, so depth shrinks to hold that near this budget.
WORK_BUDGET = 1_000_000_000
DEPTH_RANGE = (48, 800)


class Mentions(NamedTuple):
    """For each item j, in `starts[j]:starts[j + 1]`: the rows that list it, by increasing rank."""

    starts: Ints
    rows: Ints
    ranks: Ints


def default_depth(count: int) -> int:
    return int(np.clip(np.sqrt(WORK_BUDGET / count), *DEPTH_RANGE))


def with_self_first(neighbours: Ints) -> Ints:
    """Ranked lists from a neighbour search, which may have put a near-duplicate first."""
    own = np.arange(len(neighbours), dtype=np.int32)[:, None]
    is_self = neighbours == own
    is_self[~is_self.any(axis=1), -1] = True
    others = neighbours[~is_self].reshape(len(neighbours), -1)
    return np.hstack([own, others.astype(np.int32, copy=False)])


def pin_sort(lists: Ints, scores: Floats) -> Ints:
    """Order each list by decreasing score. Ties keep their order, and the first entry its place."""
    result = lists.copy()

    def sort(part: slice) -> None:
        order = np.argsort(-scores[part, 1:], axis=1, kind="stable")
        result[part, 1:] = np.take_along_axis(lists[part, 1:], order, axis=1)

    parallel_map(sort, slices(len(lists), 512))
    return result


def mentions(lists: Ints, depth: int) -> Mentions:
    """The transpose of the lists' first `depth` entries. Ranks count from 0."""
    return Mentions(*_transpose(lists, depth))


@kernel
def _transpose(lists: Ints, depth: int) -> tuple[Ints, Ints, Ints]:
    count = len(lists)
    starts = np.zeros(count + 1, np.int64)
    for i in range(count):
        for rank in range(depth):
            starts[lists[i, rank] + 1] += 1
    for j in range(count):
        starts[j + 1] += starts[j]
    free = starts.copy()
    rows, ranks = np.empty(count * depth, np.int32), np.empty(count * depth, np.int16)
    for rank in range(depth):
        for i in range(count):
            j = lists[i, rank]
            rows[free[j]], ranks[free[j]] = i, rank
            free[j] += 1
    return starts, rows, ranks


@kernel
def normalise_columns(lists: Ints, values: Floats) -> None:
    """Scale, in place, a matrix aligned with the lists so that each column sums to 1."""
    sums = np.zeros(len(lists), np.float64)
    for i in range(len(lists)):
        for rank in range(values.shape[1]):
            sums[np.uint32(lists[i, rank])] += values[i, rank]
    for j in range(len(sums)):
        sums[j] = 1 / sums[j] if sums[j] > 0 else 0
    for i in range(len(lists)):
        for rank in range(values.shape[1]):
            values[i, rank] *= sums[np.uint32(lists[i, rank])]


@kernel
def row_dot(items: Ints, weights: Floats, dense: Floats) -> float:
    """A sparse row times a dense vector. Unsigned indices spare the check for negative ones."""
    total = np.float32(0)
    for position in range(len(weights)):
        total += weights[position] * dense[np.uint32(items[position])]
    return total  # type: ignore[return-value]
