"""LHRR: Pedronette, Valem, Almeida and Torres, IEEE Transactions on Image Processing 28(12)."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.sparse import eye_array

from app.methods.arrays import Floats, Ints
from app.methods.ordering import Keys
from app.methods.parallel import kernel
from app.methods.rerank.base import Reranker
from app.methods.rerank.lists import borda_weights, pin_sort, reciprocal_scores
from app.methods.rerank.sparse import (
    Rows,
    add_noted_product_row,
    add_product_row,
    clear,
    log_weight_matrix,
    product,
    row_tops,
)
from app.methods.rerank.widening import keep_best, merge, sort_by


class Lhrr(Reranker):
    """Compares series by the hyperedges, sets of neighbours' neighbours, that they share."""

    method: Literal["lhrr"]
    iterations: int = Field(2, ge=1, le=10)

    def _rerank(self, lists: Ints, k: int) -> Ints:
        return self._iterated(lists, k)[0]

    def _fuse(self, inputs: Sequence[Ints], k: int) -> Ints:
        depth = inputs[0].shape[1]
        weights = (np.log(depth + 2) / np.log(np.arange(2, depth + 2))).astype(np.float32)
        reranked = (self._iterated(lists, k) for lists in inputs)
        lists, fused = merge((lists, (1 + trust[:, None]) * weights) for lists, trust in reranked)
        reciprocal = reciprocal_scores(lists, borda_weights(depth))
        return iterate(pin_sort(lists, lambda part: fused[part] + reciprocal(part)), k)[0]

    def _iterated(self, lists: Ints, k: int) -> tuple[Ints, Floats]:
        lists = pin_sort(lists, reciprocal_scores(lists, borda_weights(lists.shape[1])))
        for _ in range(self.iterations):
            lists, weights = iterate(lists, k)
        return lists, weights


def iterate(lists: Ints, k: int) -> tuple[Ints, Floats]:
    """The lists after one round, and the weight of each item's hyperedge."""
    near = log_weight_matrix(lists, k)
    own = eye_array(len(lists), dtype=np.float32, format="csr")
    edges, holders = product(near, near) + own, product(near.T, near.T) + own
    weights = row_tops(edges, k)[1].sum(axis=1)
    matrices = Rows.of(edges), Rows.of(holders), Rows.of(holders).scaled(weights)
    return sort_by(_keys, lists, lists.shape[1], *matrices)[0], weights


@kernel
def _keys(first: int, lists: Ints, keys: Keys, edges: Rows, holders: Rows, weighted: Rows) -> None:
    """Scores are H H' times (H H)' times (1 + H' W H), for hyperedges H and their weights W."""
    count = len(lists)
    scores, paths = np.zeros(count, np.float32), np.zeros(count, np.float32)
    shared = np.zeros(count, np.float32)
    noted, scratch = np.empty(count + 1, np.int32), np.empty(count + 1, np.uint64)
    for i in range(first, first + len(keys)):
        others = add_noted_product_row(holders, holders, i, scores, noted)
        clear(paths, others)
        clear(shared, others)
        add_product_row(edges, holders, i, paths)
        add_product_row(weighted, edges, i, shared)
        for j in others:
            scores[j] *= paths[j] * (1 + shared[j])
        keep_best(lists[i], others, scores, scratch, keys[i - first])
