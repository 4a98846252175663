"""Sorts in which items from outside a list compete for its places, and the merging of lists."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.sparse import eye_array, hstack

from app.methods.arrays import Floats, Ints
from app.methods.ordering import Keys, key, scores_of, select, tie_breaks
from app.methods.parallel import kernel, parallel_map, slices
from app.methods.rerank.lists import BLOCK_ROWS, borda_weights
from app.methods.rerank.sparse import Rows, add_noted_product_row, listed_matrix

# Each input adds up to this much by rank, so that the order of the inputs never decides a tie.
TIE_BREAK = 1e-3


def wide_sort(lists: Ints, left: Rows, right: Rows) -> Ints:
    """Each row's best items by the product of two matrices. Ties go to the listed, in order."""
    return sort_by(_product_keys, lists, lists.shape[1], left, right)[0]


def merge(scored: Iterable[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
    """The best items by their summed scores over lists of one shape, and those sums."""
    inputs, values = zip(*scored, strict=True)
    count, depth = inputs[0].shape
    weights = np.empty((len(inputs), count, depth), np.float32)
    for weight, value in zip(weights, values, strict=True):
        np.add(value, borda_weights(depth) * (TIE_BREAK / depth), out=weight)
    starts = np.arange(0, weights.size + 1, depth, dtype=np.uint64)
    stacked = Rows(starts, np.concatenate(inputs).ravel().view(np.uint32), weights.ravel())
    # Summed in double precision, so that rounding does not follow their order either.
    summing = Rows.of(hstack([eye_array(count)] * len(inputs)), np.float64)
    return sort_by(_product_keys, inputs[0][:, :1].copy(), depth, summing, stacked)


def continued(heads: Ints, inputs: Ints) -> Ints:
    """Lists as long as the inputs: the heads, and then the other items by their mean rank."""
    count, depth = inputs[0].shape
    if heads.shape[1] == depth:
        return heads
    whole = merge((lists, borda_weights(depth)) for lists in inputs)[0]
    leading = listed_matrix(heads, borda_weights(heads.shape[1]))
    return wide_sort(whole, Rows.of(eye_array(count)), Rows.of(leading))


def sort_by(
    write_keys: Callable[..., None], lists: Ints, depth: int, *arguments: Any
) -> tuple[Ints, Floats]:
    """New lists and their scores, from a kernel that calls `keep_best` for a block of rows."""
    result = np.empty((len(lists), depth), np.int32)
    scores = np.empty(result.shape, np.float32)

    def sort(part: slice) -> None:
        keys = np.empty((part.stop - part.start, depth), np.uint64)
        write_keys(part.start, lists, keys, *arguments)
        keys.sort()
        _name_items(lists[part], tie_breaks(keys), result[part])
        scores[part] = scores_of(keys)

    parallel_map(sort, slices(len(lists), BLOCK_ROWS))
    return result, scores


@kernel
def keep_best(listed: Ints, others: Ints, scores: Floats, scratch: Keys, best: Keys) -> None:
    """Write the keys of the best items, the first listed one among them, and clear their scores."""
    lowest = np.inf
    for rank in range(len(listed)):
        j = np.uint32(listed[rank])
        scratch[rank] = key(scores[j] if rank else np.inf, rank)
        lowest = min(lowest, scores[j] if rank else np.inf)
        scores[j] = 0
    size, floor = len(listed), lowest if len(listed) == len(best) else 0
    for other in others:
        j = np.uint32(other)
        scratch[size] = key(scores[j], len(listed) + j)
        size += scores[j] > floor
        scores[j] = 0
    select(scratch[:size], len(best))
    for position in range(len(best)):
        best[position] = scratch[position]


@kernel
def _name_items(lists: Ints, codes: Ints, items: Ints) -> None:
    """A code is a rank in the old list, or beyond those, an item."""
    depth = lists.shape[1]
    for i in range(len(lists)):
        for rank in range(codes.shape[1]):
            code = codes[i, rank]
            items[i, rank] = lists[i, code] if code < depth else code - depth


@kernel
def _product_keys(first: int, lists: Ints, keys: Keys, left: Rows, right: Rows) -> None:
    count = len(lists)
    scores = np.zeros(count, left.values.dtype)
    noted, scratch = np.empty(count + 1, np.int32), np.empty(count + 1, np.uint64)
    for i in range(first, first + len(keys)):
        others = add_noted_product_row(left, right, i, scores, noted)
        keep_best(lists[i], others, scores, scratch, keys[i - first])
