"""RDPAC: Pedronette, Valem and Latecki, Journal of Imaging 7(3):49, 2021."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from app.methods.arrays import Floats, Ints
from app.methods.parallel import kernel, parallel_rows
from app.methods.prefetch import prefetch
from app.methods.rerank.base import Reranker
from app.methods.rerank.lists import Mentions, column_sums, mentions, pin_sort, reciprocal_scores
from app.methods.rerank.sparse import AHEAD, clear
from app.methods.rerank.widening import merge

ALPHA = 0.95
# Smaller values are dropped, because products of them would be denormal and very slow.
NEGLIGIBLE = 1e-15


class Rdpac(Reranker):
    """Diffuses similarity along the neighbour graph."""

    method: Literal["rdpac"]
    decay: float = Field(0.6, ge=0.1, lt=1, description="A link's weight falls so with each rank.")
    reciprocal_decay: float = Field(
        0.99, ge=0.5, lt=1, description="The same for the first sort, by a pair's two ranks."
    )
    iterations: int = Field(15, ge=1, le=100)

    neighbours_per_root: ClassVar[float] = 2
    keeps_two_hops: ClassVar[bool] = False

    @property
    def least_depth(self) -> int:
        return 2 * (self.neighbours or 0)

    def _rerank(self, lists: Ints, k: int) -> Ints:
        return self._diffused(self._normalised(lists), k)

    def _fuse(self, inputs: Sequence[Ints], k: int) -> Ints:
        weights = self._rank_weights(inputs[0])
        lists, fused = merge((self._normalised(lists), 1 + weights) for lists in inputs)
        reciprocal = reciprocal_scores(lists, weights)
        return self._diffused(pin_sort(lists, lambda part: fused[part] + reciprocal(part)), k)

    def _normalised(self, lists: Ints) -> Ints:
        return pin_sort(lists, reciprocal_scores(lists, self._rank_weights(lists)))

    def _rank_weights(self, lists: Ints) -> Floats:
        ranks = np.arange(1, lists.shape[1] + 1)
        return np.where(ranks <= _reach(lists), self.reciprocal_decay**ranks, 0)

    def _diffused(self, lists: Ints, k: int) -> Ints:
        count, near = len(lists), np.ascontiguousarray(lists[:, : _reach(lists)])
        linked = np.ascontiguousarray(near[:, :k])
        strengths = (self.decay ** np.arange(1, linked.shape[1] + 1)).astype(np.float32)
        walks = np.zeros(near.shape, np.float32)
        walks[:, : linked.shape[1]] = strengths
        scales = link_scales = _column_scales(near, walks)
        for _ in range(self.iterations):
            parallel_rows(_step, count, near, linked, strengths, scales * link_scales, walks)
            scales = _column_scales(near, walks)
        parallel_rows(_scale_columns, count, near, scales, walks)
        scores = np.empty(lists.shape, np.float32)
        parallel_rows(_square, count, lists, near, walks, scores)
        parallel_rows(_multiply_in_place, count, near, walks, mentions(lists), scores)
        return pin_sort(lists, scores.__getitem__)


def _reach(lists: Ints) -> int:
    """Diffusion is confined to the first half of each list, and orders the whole of it."""
    return int(lists.shape[1] // 2)


def _column_scales(lists: Ints, values: Floats) -> Floats:
    # No sum is 0, since every item lists itself.
    return (1 / column_sums(lists, values)).astype(np.float32)


@kernel
def _scale_columns(start: int, stop: int, lists: Ints, scales: Floats, values: Floats) -> None:
    for i in range(start, stop):
        for rank in range(values.shape[1]):
            values[i, rank] *= scales[np.uint32(lists[i, rank])]


@kernel
def _step(
    start: int,
    stop: int,
    near: Ints,
    linked: Ints,
    strengths: Floats,
    scales: Floats,
    walks: Floats,
) -> None:
    """X <- alpha X W' + (1 - alpha) I, with the column scales of both in `scales`."""
    dense, k = np.zeros(len(near), np.float32), linked.shape[1]
    for i in range(start, stop):
        for rank in range(near.shape[1]):
            j = np.uint32(near[i, rank])
            prefetch(linked, j * k, k + 15)
            dense[j] = walks[i, rank] * scales[j]
        for rank in range(near.shape[1]):
            j, total = np.uint32(near[i, rank]), np.float32(0)
            for link in range(k):
                total += strengths[link] * dense[np.uint32(linked[j, link])]
            walks[i, rank] = ALPHA * total if total > NEGLIGIBLE else 0
        walks[i, 0] += 1 - ALPHA
        clear(dense, near[i])


@kernel
def _square(start: int, stop: int, lists: Ints, near: Ints, walks: Floats, scores: Floats) -> None:
    """Q = X X on the listed entries. Sums outside a list are never read, so are never cleared."""
    dense = np.zeros(len(lists), np.float32)
    for i in range(start, stop):
        clear(dense, lists[i])
        for rank in range(near.shape[1]):
            weight, m = walks[i, rank], np.uint32(near[i, rank])
            _expect(near, walks, near[i, min(rank + AHEAD, near.shape[1] - 1)])
            if weight > 0:
                for onward in range(near.shape[1]):
                    dense[np.uint32(near[m, onward])] += weight * walks[m, onward]
        for rank in range(lists.shape[1]):
            total = dense[lists[i, rank]]
            scores[i, rank] = total if total > NEGLIGIBLE else 0


@kernel
def _multiply_in_place(
    start: int, stop: int, near: Ints, walks: Floats, listing: Mentions, scores: Floats
) -> None:
    """Q <- X Q, a column at a time. Each rank already sees the new values of the better ranks."""
    column = np.zeros(len(near), np.float32)
    by_rank, ends = np.empty(len(near) + AHEAD, np.uint32), np.empty(scores.shape[1] + 1, np.int64)
    for j in range(start, stop):
        entries = range(listing.starts[j], listing.starts[j + 1])
        ends[:] = 0
        for entry in entries:
            column[listing.rows[entry]] = scores[listing.rows[entry], listing.ranks[entry]]
            ends[listing.ranks[entry] + 1] += 1
        for rank in range(scores.shape[1]):
            ends[rank + 1] += ends[rank]
        for entry in entries:
            by_rank[ends[listing.ranks[entry]]] = listing.rows[entry]
            ends[listing.ranks[entry]] += 1
        first = 0
        for rank in range(scores.shape[1]):
            for position in range(first, ends[rank]):
                _expect(near, walks, by_rank[position + AHEAD])
                i, total = by_rank[position], np.float32(0)
                for step in range(near.shape[1]):
                    total += walks[i, step] * column[np.uint32(near[i, step])]
                scores[i, rank] = total if total > NEGLIGIBLE else 0
            for position in range(first, ends[rank]):
                column[by_rank[position]] = scores[by_rank[position], rank]
            first = ends[rank]
        for entry in entries:
            column[listing.rows[entry]] = 0


@kernel
def _expect(near: Ints, walks: Floats, i: int) -> None:
    prefetch(near, i * near.shape[1], near.shape[1])
    prefetch(walks, i * near.shape[1], near.shape[1])
