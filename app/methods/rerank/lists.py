"""Building blocks on ranked lists: int32 (n, depth) arrays whose row i starts with i.

Scores are stored aligned with the lists: entry (i, r) belongs to the item `lists[i, r]`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.ordering import descending
from app.methods.parallel import kernel, parallel_map, parallel_rows, slices

# Rows are sorted in blocks that stay in the processor's cache.
BLOCK_ROWS = 256


class Mentions(NamedTuple):
    """For each item j, in `starts[j]:starts[j + 1]`: the rows that list it, and at which rank."""

    starts: Ints
    rows: Ints
    ranks: Ints


def with_self_first(neighbours: Ints, first_row: int = 0) -> Ints:
    """Ranked lists from a neighbour search, which may have put a near-duplicate first."""
    own = np.arange(first_row, first_row + len(neighbours), dtype=np.int32)[:, None]
    is_self = neighbours == own
    is_self[~is_self.any(axis=1), -1] = True
    others = neighbours[~is_self].reshape(len(neighbours), -1)
    return np.hstack([own, others.astype(np.int32, copy=False)])


def pin_sort(lists: Ints, scores: Callable[[slice], Floats], *aligned: Floats) -> Ints:
    """Order each list by decreasing score. Ties keep their order, and the first entry its place.

    `scores` gives them for a block of rows. The `aligned` arrays are reordered in place.
    """
    result = lists.copy()

    def sort(part: slice) -> None:
        order = descending(scores(part)[:, 1:])
        order += 1 + lists.shape[1] * np.arange(len(order))[:, None]
        for array in (result, *aligned):
            array[part, 1:] = array[part].take(order)

    parallel_map(sort, slices(len(lists), BLOCK_ROWS))
    return result


def reverse_ranks(lists: Ints) -> Ints:
    """Where each listed item ranks the list's owner, from 0. The depth stands for nowhere."""
    ranks = np.empty(lists.shape, np.int16)
    parallel_rows(_look_back, len(lists), lists, mentions(lists), ranks)
    return ranks


def reciprocal_scores(lists: Ints, weights: Floats) -> Callable[[slice], Floats]:
    """A pair's two ranks, each weighted, and added."""
    reverse, or_absent = reverse_ranks(lists), np.append(weights, 0).astype(np.float32)
    return lambda part: or_absent[:-1] + or_absent.take(reverse[part])


def borda_weights(depth: int) -> Floats:
    return np.arange(depth, 0, -1, dtype=np.float32)


def mentions(lists: Ints) -> Mentions:
    return Mentions(*_transpose(lists))


@kernel
def _transpose(lists: Ints) -> tuple[Ints, Ints, Ints]:
    count, depth = lists.shape
    starts = np.zeros(count + 1, np.int64)
    for i in range(count):
        for rank in range(depth):
            starts[lists[i, rank] + 1] += 1
    for j in range(count):
        starts[j + 1] += starts[j]
    free = starts.copy()
    rows, ranks = np.empty(count * depth, np.int32), np.empty(count * depth, np.int16)
    for i in range(count):
        for rank in range(depth):
            j = lists[i, rank]
            rows[free[j]], ranks[free[j]] = i, rank
            free[j] += 1
    return starts, rows, ranks


@kernel
def _look_back(start: int, stop: int, lists: Ints, listing: Mentions, found: Ints) -> None:
    depth = lists.shape[1]
    reverse = np.full(len(lists), depth, np.int16)
    for i in range(start, stop):
        for entry in range(listing.starts[i], listing.starts[i + 1]):
            reverse[listing.rows[entry]] = listing.ranks[entry]
        for rank in range(depth):
            found[i, rank] = reverse[lists[i, rank]]
        for entry in range(listing.starts[i], listing.starts[i + 1]):
            reverse[listing.rows[entry]] = depth


@kernel
def column_sums(lists: Ints, values: Floats) -> Floats:
    sums = np.zeros(len(lists), np.float64)
    for i in range(len(lists)):
        for rank in range(values.shape[1]):
            sums[np.uint32(lists[i, rank])] += values[i, rank]
    return sums
