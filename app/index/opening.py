"""Chooses the cells that a query opens: few if its own stands out, many if several are as near.

Cells are opened nearest first. A cell's excess is how much its squared distance exceeds the nearest
cell's, as a share of that. It is opened if its excess, times the root of the number of rows in
nearer cells, is within a reach that the build measures.
"""

import math
from typing import NamedTuple

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.ordering import ascending_key
from app.methods.parallel import kernel

# Of a float's bits, those that choose no cell.
NEGLIGIBLE_BITS = 12


class Rule(NamedTuple):
    reach: float
    # In rows. These two overrule the reach.
    least: int
    most: int


def needs(squares: Floats, sizes: Ints, wanted: Ints) -> tuple[Ints, Floats]:
    """For each query's `wanted` cells: the rows in nearer cells, and the reach that opens them."""
    order = squares.argsort()
    nearer = np.take_along_axis(sizes[order].cumsum(axis=1), order.argsort(), axis=1) - sizes
    rows = np.take_along_axis(nearer, wanted, axis=1)
    nearest = squares.min(axis=1, keepdims=True, where=sizes > 0, initial=np.inf)
    own = np.take_along_axis(squares, wanted, axis=1).astype(np.float64)
    return rows, (own - nearest) / np.maximum(nearest, np.finfo(np.float32).tiny) * np.sqrt(rows)


@kernel
def squared_distances(queries: Floats, centroids: Floats, lengths: Floats) -> Floats:
    """`lengths` are the centroids' squared ones."""
    squares: Floats = queries @ centroids.T
    for n, query in enumerate(queries):
        own = (query * query).sum()
        for cell in range(len(lengths)):
            squares[n, cell] = abs(own + lengths[cell] - np.float32(2) * squares[n, cell])
    return squares


@kernel
def opened(queries: Floats, centroids: Floats, lengths: Floats, sizes: Ints, rule: Rule) -> Ints:
    """Each query's cells, nearest first and padded with -1. A cell of size 0 stays shut."""
    squares, keys, lists = squared_distances(queries, centroids, lengths), sizes.astype("u8"), []
    for n in range(len(squares)):
        limit, count = _limit(squares[n].view(np.int32), sizes, rule), 0
        for cell in range(len(sizes)):
            if squares[n, cell] <= limit and sizes[cell]:
                keys[count] = ascending_key(squares[n, cell], cell)
                count += 1
        lists.append(np.sort(keys[:count]))
    cells = np.full((len(lists), max([len(own) for own in lists])), -1)
    for n, own in enumerate(lists):
        for rank in range(len(own)):
            cells[n, rank] = own[rank] & np.uint64(0xFFFFFFFF)
    return cells


@kernel
def _limit(bits: Ints, sizes: Ints, rule: Rule) -> float:
    """The squared distance up to which cells are opened, by bisecting the bits of the squares.

    Counting uses vector instructions, so twenty counts are quicker than one sort.
    """
    low, high = np.int32(0x7F800000), np.int32(0)
    for cell in range(len(bits)):
        low, high = min(low, bits[cell] if sizes[cell] else low), max(high, bits[cell])
    nearest = np.int32(low).view(np.float32)
    while high - low > 1 << NEGLIGIBLE_BITS:
        middle, rows = np.int32(low + (high - low) // 2), np.int32(0)
        for cell in range(len(bits)):
            rows = np.int32(rows + sizes[cell] * (bits[cell] <= middle))
        excess = np.int32(middle).view(np.float32) - nearest
        within = excess * math.sqrt(rows) <= rule.reach * nearest
        if rows < rule.least or (within and rows < rule.most):
            low = middle
        else:
            high = middle
    return float(np.int32(high).view(np.float32))
