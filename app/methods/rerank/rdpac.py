"""RDPAC: Pedronette, Valem and Latecki, Journal of Imaging 7(3):49, 2021.

Every matrix is stored aligned with the ranked lists: entry (i, r) is column `lists[i, r]`.
"""

from typing import Literal

import numpy as np
from pydantic import Field

from app.methods.arrays import Floats, Ints
from app.methods.parallel import kernel, parallel_rows
from app.methods.rerank.lists import default_depth, mentions, normalise_columns, pin_sort, row_dot
from app.methods.spec import Spec

ALPHA = 0.95
RECIPROCAL_DECAY = 0.99
# Smaller values are dropped, because products of them would be denormal and very slow.
NEGLIGIBLE = 1e-15


class Rdpac(Spec):
    """Diffuses similarity along the neighbour graph."""

    method: Literal["rdpac"]
    neighbours: int = Field(25, ge=2, le=100, description="Links per series in the graph.")
    decay: float = Field(0.75, ge=0.1, lt=1, description="A link's weight falls so with each rank.")
    iterations: int = Field(20, ge=1, le=100)
    depth: int | None = Field(
        None, ge=4, le=2000, description="Entries per list. By default fewer in larger collections."
    )

    def list_depth(self, count: int) -> int:
        return min(count, self.depth or default_depth(count))

    def rerank(self, lists: Ints) -> Ints:
        count, depth = lists.shape
        # Diffusion is confined to the first half of each list, and orders the whole of it.
        reach = max(1, depth // 2)
        lists = pin_sort(lists, _reciprocal_scores(lists, reach))
        near = np.ascontiguousarray(lists[:, :reach])
        walks = self._diffuse(near)
        scores = np.empty((count, depth), np.float32)
        parallel_rows(_square, count, lists, near, walks, scores)
        parallel_rows(_multiply_in_place, count, near, walks, *mentions(lists, depth), scores)
        return pin_sort(lists, scores)

    def _diffuse(self, near: Ints) -> Floats:
        count, reach = near.shape
        linked = np.ascontiguousarray(near[:, : self.neighbours])
        strengths = self.decay ** np.arange(1, linked.shape[1] + 1)
        links = np.tile(strengths.astype(np.float32), (count, 1))
        normalise_columns(linked, links)
        walks = np.zeros((count, reach), np.float32)
        walks[:, : linked.shape[1]] = links
        for _ in range(self.iterations):
            parallel_rows(_step, count, near, linked, links, walks)
            normalise_columns(near, walks)
        return walks


def _reciprocal_scores(lists: Ints, reach: int) -> Floats:
    weights = np.zeros(lists.shape[1], np.float32)
    weights[:reach] = RECIPROCAL_DECAY ** np.arange(1, reach + 1)
    scores = np.empty(lists.shape, np.float32)
    parallel_rows(_add_reverse, len(lists), lists, weights, *mentions(lists, reach), scores)
    return scores


@kernel
def _add_reverse(
    start: int,
    stop: int,
    lists: Ints,
    weights: Floats,
    starts: Ints,
    rows: Ints,
    ranks: Ints,
    scores: Floats,
) -> None:
    reverse = np.zeros(len(lists), np.float32)
    for i in range(start, stop):
        for entry in range(starts[i], starts[i + 1]):
            reverse[rows[entry]] = weights[ranks[entry]]
        for rank in range(lists.shape[1]):
            scores[i, rank] = weights[rank] + reverse[lists[i, rank]]
        for entry in range(starts[i], starts[i + 1]):
            reverse[rows[entry]] = 0


@kernel
def _step(start: int, stop: int, near: Ints, linked: Ints, links: Floats, walks: Floats) -> None:
    """X <- alpha X W' + (1 - alpha) I. A row needs only its own old values."""
    dense = np.zeros(len(near), np.float32)
    for i in range(start, stop):
        for rank in range(near.shape[1]):
            dense[near[i, rank]] = walks[i, rank]
        for rank in range(near.shape[1]):
            j, total = np.uint32(near[i, rank]), np.float32(0)
            for link in range(linked.shape[1]):
                total += links[j, link] * dense[np.uint32(linked[j, link])]
            walks[i, rank] = ALPHA * total if total > NEGLIGIBLE else 0
        walks[i, 0] += 1 - ALPHA
        for rank in range(near.shape[1]):
            dense[near[i, rank]] = 0


@kernel
def _square(start: int, stop: int, lists: Ints, near: Ints, walks: Floats, scores: Floats) -> None:
    """Q = X X on the listed entries. Sums outside a list are never read, so are never cleared."""
    dense = np.zeros(len(lists), np.float32)
    for i in range(start, stop):
        for rank in range(lists.shape[1]):
            dense[lists[i, rank]] = 0
        for rank in range(near.shape[1]):
            weight, m = walks[i, rank], np.uint32(near[i, rank])
            if weight > 0:
                for onward in range(near.shape[1]):
                    dense[np.uint32(near[m, onward])] += weight * walks[m, onward]
        for rank in range(lists.shape[1]):
            total = dense[lists[i, rank]]
            scores[i, rank] = total if total > NEGLIGIBLE else 0


@kernel
def _multiply_in_place(
    start: int,
    stop: int,
    near: Ints,
    walks: Floats,
    starts: Ints,
    rows: Ints,
    ranks: Ints,
    scores: Floats,
) -> None:
    """Q <- X Q, a column at a time. Each rank already sees the new values of the better ranks."""
    column = np.zeros(len(near), np.float32)
    for j in range(start, stop):
        first, last = starts[j], starts[j + 1]
        for entry in range(first, last):
            column[rows[entry]] = scores[rows[entry], ranks[entry]]
        settled = first
        for entry in range(first, last):
            while ranks[settled] < ranks[entry]:
                column[rows[settled]] = scores[rows[settled], ranks[settled]]
                settled += 1
            i = rows[entry]
            total = row_dot(near[i], walks[i], column)
            scores[i, ranks[entry]] = total if total > NEGLIGIBLE else 0
        for entry in range(first, last):
            column[rows[entry]] = 0
