"""Builds what a generation needs besides its vectors: index cells and context rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from app.index.axes import shortened
from app.index.candidates import FLAT_LIMIT, neighbours_on_gpu
from app.index.cells import Cells, counted
from app.index.neighbours import Points
from app.methods.arrays import Arrays, Floats, Ints, Mask, distinct_rows, nested, root_mean_square
from app.methods.frame import Frame
from app.methods.metrics.euclidean import euclidean
from app.methods.parallel import slices
from app.methods.rerank import AnyReranker, NoReranker
from app.methods.rerank.context import RADIUS_RANK
from app.methods.rerank.lists import with_self_first

# Fewer distinct series than this have no neighbourhood structure to speak of.
MIN_NODES = 12
# A trace of the whole vector tells apart series that are equal in one part, as in a flat channel.
TRACE_DIMENSIONS, TRACE_WEIGHT = 8, 0.02


def build_graph(
    frame: Frame, vectors: Floats, fused_columns: Sequence[slice], reranker: AnyReranker
) -> Arrays:
    graph = Graph(frame, vectors, fused_columns)
    return graph.cell_arrays() | nested("context", graph.context(reranker))


class Graph:
    """Keeps its neighbour lists, so several re-rankers cost one search."""

    def __init__(self, frame: Frame, vectors: Floats, fused_columns: Sequence[slice] = ()) -> None:
        self._frame, self._vectors = frame, vectors
        self._fused_columns = fused_columns if len(fused_columns) > 1 else ()
        self._found: list[Ints] = []

    @cached_property
    def cells(self) -> Cells | None:
        return _cells(self._frame, self._vectors)

    def cell_arrays(self) -> Arrays:
        return nested("cells", self.cells.arrays()) if self.cells else {}

    def context(self, reranker: AnyReranker) -> Arrays:
        if isinstance(reranker, NoReranker) or len(self.distinct) < MIN_NODES:
            return {}
        sizes = len(self.distinct), len(self._fused_columns) or 1
        reranker.check_size(*sizes)
        inputs = self._lists(reranker.list_depth(*sizes))
        lists = reranker.rerank(*inputs)
        nearest = lists if self._fused_columns else inputs[0]
        rim, vectors = nearest[:, min(RADIUS_RANK, lists.shape[1] - 1)], self.distinct
        radii = [
            root_mean_square(vectors[part] - vectors[rim[part]], axis=1)[:, 0]
            for part in slices(len(vectors), 8192)
        ]
        return {
            "lists": lists,
            "radii": np.concatenate(radii) * vectors.shape[1] ** 0.5,
            "nodes": self.nodes.astype(np.int32),
        }

    def direct(self, depth: int) -> tuple[Ints, Floats]:
        """The distinct vectors' nearest, and the distances to them."""
        vectors, lists = self.distinct, self.direct_lists(depth)
        return lists, np.array(
            [euclidean(v, vectors, row, 0) for v, row in zip(vectors, lists, strict=True)]
        )

    def direct_lists(self, depth: int) -> Ints:
        depth = min(depth, len(self.distinct))
        return self._whole(depth) if self._fused_columns else self._lists(depth)[0]

    @property
    def nodes(self) -> Ints:
        """Each vector's number among the distinct ones."""
        return self._nodes[1]

    @cached_property
    def distinct(self) -> Floats:
        first = self._nodes[0]
        return self._vectors if len(first) == len(self._vectors) else self._vectors[first]

    @cached_property
    def _nodes(self) -> tuple[Ints, Ints]:
        """Copies of one series would fill each other's lists, so a distinct vector counts once."""
        return distinct_rows(self._vectors)

    def _lists(self, depth: int) -> list[Ints]:
        if not self._found or self._found[0].shape[1] < depth:
            self._found = self._part_lists(depth) if self._fused_columns else [self._whole(depth)]
        return [np.ascontiguousarray(lists[:, :depth]) for lists in self._found]

    def _whole(self, depth: int) -> Ints:
        cells = self.cells if len(self.distinct) > FLAT_LIMIT else None
        cells = cells and replace(cells, assignment=cells.assignment[self._nodes[0]])
        return _ranked_lists(self._frame, cells, self.distinct, depth)

    def _part_lists(self, depth: int) -> list[Ints]:
        axes = np.random.default_rng(0).normal(size=(self.distinct.shape[1], TRACE_DIMENSIONS))
        trace = self._frame.place(self.distinct) @ (TRACE_WEIGHT * axes).astype(np.float32)
        found, parts = [], (self.distinct[:, columns] for columns in self._fused_columns)
        for part in (part for part in parts if (part != part[0]).any()):
            placed = np.hstack([Frame.of(part).place(part), trace / TRACE_DIMENSIONS**0.5])
            frame = Frame(np.zeros(placed.shape[1]), 1.0)
            found.append(_ranked_lists(frame, _cells(frame, placed), placed, depth))
        return found


def _cells(frame: Frame, vectors: Floats) -> Cells | None:
    return Cells.fit(frame, vectors) if len(vectors) > FLAT_LIMIT else None


def _ranked_lists(frame: Frame, cells: Cells | None, vectors: Floats, depth: int) -> Ints:
    if cells and (on_gpu := neighbours_on_gpu(frame, vectors, depth)) is not None:
        return with_self_first(on_gpu)
    if cells:
        points = Points.of(frame, vectors, cells.assignment, len(cells.centroids))
        opened = partial(_opened, cells, counted(np.diff(points.cell_starts), len(vectors)), depth)
    else:
        points, opened = Points.of(frame, vectors), None
    lists = np.empty((len(vectors), depth), np.int32)
    # In order of cell, so that the queries of one batch open the same cells.
    lists[points.rows] = points.nearest(points.placed, depth, opened)
    return with_self_first(lists)


def _opened(cells: Cells, sizes: Ints, depth: int, framed: Floats) -> Mask:
    listed = cells.opened(shortened(framed, cells.axes), depth, sizes, for_lists=True)
    # The padding falls in a spare column.
    mask = np.zeros((len(framed), len(cells.centroids) + 1), bool)
    np.put_along_axis(mask, listed, True, axis=1)
    return mask[:, :-1]
