"""The nearest points of very many queries at once.

An index takes queries one by one. Here all that open a cell meet its points in one matrix product,
which is several times quicker.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from app.methods.arrays import Floats, Ints, Mask
from app.methods.frame import Frame
from app.methods.ordering import Keys, ascending_key, select, tie_breaks
from app.methods.parallel import CORES, kernel, parallel_map, slices

# One product's sides, which keep it in the processor's cache.
QUERIES_AT_ONCE, POINTS_AT_ONCE = 256, 512
# One thread's share of the queries, and of their list entries.
MOST_QUERIES, MOST_ENTRIES = 4096, 1_000_000
UNFILLED = np.iinfo(np.uint64).max


class Points(NamedTuple):
    """Framed vectors in order of cell, with their squared lengths and their rows."""

    placed: Floats
    squares: Floats
    rows: Ints
    cell_starts: Ints

    @classmethod
    def of(cls, frame: Frame, vectors: Floats, cells: Ints | None = None, count: int = 1) -> Self:
        cells = np.zeros(len(vectors), np.int32) if cells is None else cells
        rows, placed = cells.argsort(kind="stable"), np.empty(vectors.shape, np.float32)
        for part in slices(len(rows), 8192):
            placed[part] = frame.place(vectors[rows[part]])
        starts = cells[rows].searchsorted(np.arange(count + 1))
        return cls(placed, np.einsum("ij,ij->i", placed, placed), rows, starts)

    def nearest(
        self, queries: Floats, depth: int, opened: Callable[[Floats], Mask] | None = None
    ) -> Ints:
        """Rows in order, for framed queries. `opened` gives the cells to search, as (query, cell).

        A query's cells must hold `depth` points.
        """
        lists = np.empty((len(queries), depth), np.int32)

        def search(part: slice) -> None:
            some = queries[part]
            cells = opened(some) if opened else np.ones((len(some), 1), bool)
            keys = _nearest_keys(some, np.ascontiguousarray(cells.T), self, depth)
            keys.sort()
            lists[part] = tie_breaks(keys[:, :depth])

        share = min(MOST_QUERIES, MOST_ENTRIES // depth, -(-len(queries) // CORES))
        parallel_map(search, slices(len(queries), share))
        return lists


@kernel
def _nearest_keys(queries: Floats, opened: Mask, points: Points, depth: int) -> Keys:
    """A squared distance's bits above a row. Each query's list is halved whenever it is full."""
    keys = np.full((len(queries), 2 * depth), UNFILLED, np.uint64)
    counts, limits = np.zeros(len(queries), np.int64), np.full(len(queries), np.inf, np.float32)
    own = (queries * queries).sum(axis=1)
    for cell in range(len(opened)):
        every, end = np.flatnonzero(opened[cell]), points.cell_starts[cell + 1]
        for first in range(0, len(every), QUERIES_AT_ONCE):
            asking = every[first : first + QUERIES_AT_ONCE]
            doubled = np.empty((len(asking), queries.shape[1]), np.float32)
            for n, query in enumerate(asking):
                for column in range(queries.shape[1]):
                    doubled[n, column] = -2 * queries[query, column]
            for start in range(points.cell_starts[cell], end, POINTS_AT_ONCE):
                part = slice(start, min(start + POINTS_AT_ONCE, end))
                products = doubled @ points.placed[part].T
                squares, rows = points.squares[part], points.rows[part]
                _offer(products, squares, rows, asking, own, keys, counts, limits)
    return keys


@kernel
def _offer(
    products: Floats,
    squares: Floats,
    rows: Ints,
    asking: Ints,
    own: Floats,
    keys: Keys,
    counts: Ints,
    limits: Floats,
) -> None:
    depth, limit_bits = keys.shape[1] // 2, limits.view(np.uint32)
    for i, query in enumerate(asking):
        near, length, limit = 0, own[query], limits[query]
        # Most cells have nothing for a query, which this loop finds with vector instructions.
        for n in range(len(rows)):
            near += products[i, n] + squares[n] + length < limit
        if not near:
            continue
        for n in range(len(rows)):
            square = products[i, n] + squares[n] + length
            if square < limits[query]:
                keys[query, counts[query]] = ascending_key(max(square, 0.0), rows[n])
                counts[query] += 1
                if counts[query] == 2 * depth:
                    select(keys[query], depth)
                    keys[query, depth:], counts[query] = UNFILLED, depth
                    limit_bits[query] = keys[query, :depth].max() >> np.uint64(32)
