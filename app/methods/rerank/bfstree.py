"""BFS-Tree: Pedronette, Valem and Torres, Pattern Recognition 111:107666, 2021."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.sparse import hstack, vstack

from app.methods.arrays import Floats, Ints
from app.methods.parallel import kernel, parallel_rows
from app.methods.rerank.base import Reranker
from app.methods.rerank.lists import (
    borda_weights,
    column_sums,
    pin_sort,
    reciprocal_scores,
    reverse_ranks,
)
from app.methods.rerank.rfe import STEEPNESS, merge_by_sigmoid
from app.methods.rerank.sparse import (
    AHEAD,
    Rows,
    add_product_row,
    add_row,
    clear,
    clear_row,
    expect_row,
    listed_matrix,
    product,
    row_dot,
)


class BfsTree(Reranker):
    """Compares series by the two-level trees of neighbours in which they occur together."""

    method: Literal["bfstree"]
    persistence: float = Field(
        0.7, ge=0.1, lt=1, description="Of rank-biased overlap: higher looks deeper into lists."
    )

    def _rerank(self, lists: Ints, k: int) -> Ints:
        lists = _normalised(lists)
        scores = self.scores(lists, k)
        scales = (1 / (1 + column_sums(lists, scores))).astype(np.float32)
        return pin_sort(lists, lambda part: scores[part] * scales.take(lists[part]))

    def _fuse(self, inputs: Sequence[Ints], k: int) -> Ints:
        return self._rerank(merge_by_sigmoid(inputs, k, STEEPNESS), k)

    def scores(self, lists: Ints, k: int) -> Floats:
        """With U and V the trees' levels, G = U'U + (U + V)'V is only ever used in that form."""
        overlaps, depths = np.empty((len(lists), k), np.float32), np.arange(1, k + 1)
        # An item that two lists share from some depth on counts at that depth and every later one.
        terms = (1 - self.persistence) * self.persistence ** (depths - 1) / depths
        gains = np.append(terms[::-1].cumsum()[::-1], 0).astype(np.float32)
        parallel_rows(_overlaps, len(lists), np.ascontiguousarray(lists[:, :k]), gains, overlaps)
        first, children = (
            listed_matrix(lists, overlaps),
            listed_matrix(lists[:, 1:], overlaps[:, 1:]),
        )
        parents, ancestors = first.T.tocsr(), product(children.T, children.T)
        left, right_columns = hstack([parents, parents + ancestors]), hstack([parents, ancestors])
        del parents, ancestors
        scales = (1 + right_columns @ left.sum(axis=0)) ** -2
        right = vstack([first, product(children, children)])
        factors = Rows.of(left), Rows.of(right), Rows.of(right_columns)
        found = np.empty(lists.shape, np.float32)
        parallel_rows(_scores, len(lists), lists, *factors, scales.astype(np.float32), found)
        return found


def _normalised(lists: Ints) -> Ints:
    """Sorts by the sum of a pair's two ranks, and then by the worse of them."""
    weights = borda_weights(lists.shape[1])
    sums = reciprocal_scores(lists, weights)(slice(None))
    lists = pin_sort(lists, sums.__getitem__, sums)
    reverse, or_absent = reverse_ranks(lists), np.append(weights, np.float32(np.inf))
    return pin_sort(
        lists, lambda part: np.minimum(sums[part], weights).clip(0, or_absent.take(reverse[part]))
    )


@kernel
def _overlaps(start: int, stop: int, near: Ints, gains: Floats, found: Floats) -> None:
    k = near.shape[1]
    ranks = np.full(len(near), k, np.int32)
    for i in range(start, stop):
        for rank in range(k):
            ranks[near[i, rank]] = rank
        for rank in range(k):
            total = np.float32(0)
            for other in range(k):
                total += gains[max(other, ranks[near[near[i, rank], other]])]
            found[i, rank] = total
        for rank in range(k):
            ranks[near[i, rank]] = k


@kernel
def _scores(
    start: int,
    stop: int,
    lists: Ints,
    left: Rows,
    right: Rows,
    right_columns: Rows,
    scales: Floats,
    found: Floats,
) -> None:
    """Row i is G y, where y is row i of G on the list, scaled."""
    row, trees = np.zeros(len(lists), np.float32), np.zeros(2 * len(lists), np.float32)
    depth = lists.shape[1]
    for i in range(start, stop):
        clear(row, lists[i])
        add_product_row(left, right, i, row)
        for rank in range(depth):
            expect_row(right_columns, lists[i, min(rank + AHEAD, depth - 1)])
            m = lists[i, rank]
            if row[m] > 0:
                add_row(right_columns, m, row[m] * scales[m], trees)
        for rank in range(depth):
            expect_row(left, lists[i, min(rank + AHEAD, depth - 1)])
            found[i, rank] = row_dot(left, lists[i, rank], trees)
        for m in lists[i]:
            if row[m] > 0:
                clear_row(right_columns, m, trees)
