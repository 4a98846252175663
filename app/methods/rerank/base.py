"""What every re-ranker provides."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.spatial import KDTree

from app.errors import Invalid
from app.limits import MAX_DEPTH, MAX_LIST_ENTRIES
from app.methods.arrays import Ints
from app.methods.parallel import parallel_map, slices
from app.methods.rerank.lists import BLOCK_ROWS
from app.methods.rerank.sparse import Matrix, listed_matrix
from app.methods.spec import Spec

# Re-ranking costs about n * depth^2, so depth shrinks to hold that near this budget.
WORK_BUDGET = 1_000_000_000
DEPTH_RANGE, NEIGHBOUR_RANGE = (48, 800), (3, 25)
# Bounds the memory of all the lists that are fused, down to the least depth.
FUSED_ENTRIES = 100_000_000
# Bounds the memory of the neighbours' neighbours of all items.
MAX_TWO_HOP_LINKS = 1_000_000_000
# Beyond this many lists, what a row needs of other rows no longer fits the processor's cache.
CACHED_LISTS = 4096
ORDERING_LINKS, ORDERING_DIMENSIONS, ORDERING_ROUNDS = 8, 16, 8


class Reranker(Spec):
    neighbours: int | None = Field(
        None, ge=2, le=100, description="A neighbourhood's size. By default it suits the count."
    )
    depth: int | None = Field(
        None, ge=2, le=MAX_DEPTH, description="Entries per list. By default fewer in a large count."
    )

    # The default neighbourhood is this multiple of the root of the count, within the range above.
    neighbours_per_root: ClassVar[float] = 1.5
    keeps_two_hops: ClassVar[bool] = True

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.neighbours and self.depth and self.least_depth > self.depth:
            raise ValueError(f"so many neighbours need a depth of {self.least_depth}")
        return self

    @property
    def least_depth(self) -> int:
        return self.neighbours or 0

    def list_depth(self, count: int, inputs: int = 1) -> int:
        affordable = min(np.sqrt(WORK_BUDGET / count), FUSED_ENTRIES / (count * inputs))
        suited = max(int(np.clip(affordable, *DEPTH_RANGE)), self.least_depth)
        return min(count, self.depth or suited)

    def check_size(self, count: int, inputs: int = 1) -> None:
        if self.keeps_two_hops and count * (self.neighbours or 0) ** 2 > MAX_TWO_HOP_LINKS:
            most = int(np.sqrt(MAX_TWO_HOP_LINKS / count))
            detail = f"For {count} lists, this re-ranker takes at most {most} neighbours."
            raise Invalid("limit_exceeded", detail, field="reranker.neighbours")
        if (lists := count * inputs) * min(count, self.depth or 0) > MAX_LIST_ENTRIES:
            detail = f"For {lists} lists, the depth is at most {MAX_LIST_ENTRIES // lists}."
            raise Invalid("limit_exceeded", detail, field="reranker.depth")

    def neighbours_for(self, lists: Ints) -> int:
        suited = np.clip(self.neighbours_per_root * len(lists) ** 0.5, *NEIGHBOUR_RANGE)
        return int(min(self.neighbours or round(suited), lists.shape[1]))

    def rerank(self, *inputs: Ints) -> Ints:
        """Re-rank one set of lists, or fuse several of one shape."""
        count, depth = inputs[0].shape
        if depth < 2:
            return inputs[0]
        k = self.neighbours_for(inputs[0])
        if count <= CACHED_LISTS:
            return self._fuse(inputs, k) if len(inputs) > 1 else self._rerank(inputs[0], k)
        order = _neighbourly_order(inputs)
        local = [_renumbered(lists, order) for lists in inputs]
        result = self._fuse(local, k) if len(local) > 1 else self._rerank(local.pop(), k)
        return _renumbered(result, order.argsort())

    @abstractmethod
    def _rerank(self, lists: Ints, k: int) -> Ints: ...

    @abstractmethod
    def _fuse(self, inputs: Sequence[Ints], k: int) -> Ints: ...


def _neighbourly_order(inputs: Sequence[Ints]) -> Ints:
    """Puts neighbours close in memory: random points, averaged along links, gather into groups."""
    links = np.ones(min(ORDERING_LINKS, inputs[0].shape[1]))
    graph: Matrix = sum(listed_matrix(lists, links) for lists in inputs)
    points = np.random.default_rng(0).random((graph.shape[0], ORDERING_DIMENSIONS), np.float32)
    for _ in range(ORDERING_ROUNDS):
        points = graph @ points / (len(links) * len(inputs))
    order: Ints = KDTree(points, balanced_tree=False).indices
    return order


def _renumbered(lists: Ints, order: Ints) -> Ints:
    result, numbers = np.empty_like(lists), order.argsort().astype(np.int32)

    def copy(part: slice) -> None:
        result[part] = numbers.take(lists[order[part]])

    parallel_map(copy, slices(len(lists), BLOCK_ROWS))
    return result
