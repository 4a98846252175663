"""Sparse matrices over the items of ranked lists.

SciPy holds the small ones. Their large products are never stored: a row is spread into a dense
vector, used and dropped.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from app.methods.arrays import Floats, Ints
from app.methods.ordering import Keys, key, scores_of, select, tie_breaks
from app.methods.parallel import kernel, parallel_map, parallel_rows, slices
from app.methods.prefetch import prefetch

Matrix = Any
# Rows are asked for this many turns early.
AHEAD, EXPECTED_ENTRIES = 2, 128
PRODUCT_ROWS = 1024


class Rows(NamedTuple):
    """A matrix as kernels take it. Unsigned indices spare the check for negative ones."""

    starts: Any
    items: Any
    values: Floats

    @classmethod
    def of(cls, matrix: Matrix, dtype: type[np.floating[Any]] = np.float32) -> Self:
        rows = matrix.tocsr()
        items = rows.indices.astype(np.int32, copy=False).view(np.uint32)
        return cls(rows.indptr.astype(np.uint64), items, rows.data.astype(dtype, copy=False))

    def scaled(self, by_column: Floats) -> Self:
        return self._replace(values=self.values * by_column[self.items])


def listed_matrix(lists: Ints, values: Floats) -> Matrix:
    """The matrix of values that are aligned with the start of the lists, or one per rank."""
    count, width = len(lists), values.shape[-1]
    entries = np.broadcast_to(values.astype(np.float32, copy=False), (count, width))
    starts = np.arange(count + 1, dtype=np.int32) * width
    return csr_array((entries.flatten(), lists[:, :width].flatten(), starts), (count, count))


def log_weight_matrix(lists: Ints, neighbours: int) -> Matrix:
    """Falls from 1 at the first rank to 0 at the rank of the last neighbour."""
    return listed_matrix(lists, 1 - np.log(np.arange(1, neighbours)) / np.log(neighbours))


def product(left: Matrix, right: Matrix, mutual: bool = False) -> Matrix:
    """Of square matrices, faster than SciPy's. `mutual` multiplies each entry by its mirror."""
    count, factors = left.shape[0], (Rows.of(left), Rows.of(right))
    mirror = (Rows.of(right.T), Rows.of(left.T)) if mutual else factors

    def block(part: slice) -> Matrix:
        rows = _product(part.start, part.stop, *factors, *mirror, mutual)
        return csr_array(rows, (part.stop - part.start, count))

    return vstack(parallel_map(block, slices(count, PRODUCT_ROWS)), format="csr")


def listed_product(left: Matrix, right: Matrix, lists: Ints) -> Floats:
    """The entries of a product that the lists name."""
    found = np.empty(lists.shape, np.float32)
    parallel_rows(_listed_product, len(lists), Rows.of(left), Rows.of(right), lists, found)
    return found


def listed_dots(matrix: Matrix, owners: Ints, lists: Ints) -> Floats:
    """The dot product of each owner's row with the rows that it lists."""
    found = np.empty(lists.shape, np.float32)
    owners, lists = (np.ascontiguousarray(array, np.int32) for array in (owners, lists))
    parallel_rows(_listed_dots, len(lists), Rows.of(matrix), matrix.shape[1], owners, lists, found)
    return found


def row_tops(matrix: Matrix, count: int) -> tuple[Ints, Floats]:
    """Each row's largest entries in order, as columns and values. Zeros fill a short row."""
    keys = np.full((matrix.shape[0], count), key(0.0, 0), np.uint64)
    parallel_rows(_row_tops, len(keys), Rows.of(matrix), matrix.shape[1], keys)
    keys.sort()
    return tie_breaks(keys), scores_of(keys)


@kernel
def expect_row(rows: Rows, i: Any) -> None:
    """Beyond its start, the processor fetches a row ahead by itself."""
    prefetch(rows.items, rows.starts[i], EXPECTED_ENTRIES)
    prefetch(rows.values, rows.starts[i], EXPECTED_ENTRIES)


@kernel
def add_row(rows: Rows, i: Any, weight: Any, dense: Floats) -> None:
    for entry in range(rows.starts[i], rows.starts[i + 1]):
        dense[rows.items[entry]] += weight * rows.values[entry]


@kernel
def add_product_row(left: Rows, right: Rows, i: int, dense: Floats) -> None:
    """Callers clear the columns that they will read beforehand, and ignore the others."""
    for entry in range(left.starts[i], left.starts[i + 1]):
        expect_row(right, left.items[min(np.int64(entry) + AHEAD, len(left.items) - 1)])
        add_row(right, left.items[entry], left.values[entry], dense)


@kernel
def add_noted_product_row(left: Rows, right: Rows, i: int, dense: Floats, noted: Ints) -> Ints:
    """Into a vector of zeros. Returns the columns that are no longer zero."""
    count = 0
    for entry in range(left.starts[i], left.starts[i + 1]):
        expect_row(right, left.items[min(np.int64(entry) + AHEAD, len(left.items) - 1)])
        m, weight = left.items[entry], left.values[entry]
        for onward in range(right.starts[m], right.starts[m + 1]):
            j = right.items[onward]
            before = dense[j]
            dense[j] = after = before + weight * right.values[onward]
            noted[np.uint64(count)] = j
            count += (before == 0) & (after != 0)
    return noted[:count]


@kernel
def row_dot(rows: Rows, i: Any, dense: Floats) -> Any:
    total = np.float32(0)
    for entry in range(rows.starts[i], rows.starts[i + 1]):
        total += rows.values[entry] * dense[rows.items[entry]]
    return total


@kernel
def clear(dense: Floats, columns: Ints) -> None:
    for j in columns:
        dense[np.uint32(j)] = 0


@kernel
def clear_row(rows: Rows, i: Any, dense: Floats) -> None:
    for entry in range(rows.starts[i], rows.starts[i + 1]):
        dense[rows.items[entry]] = 0


@kernel
def _product(
    start: int, stop: int, left: Rows, right: Rows, back_left: Rows, back_right: Rows, mutual: bool
) -> tuple[Floats, Ints, Ints]:
    count, terms = len(left.starts) - 1, np.int64(0)
    for entry in range(left.starts[start], left.starts[stop]):
        terms += np.int64(right.starts[left.items[entry] + 1] - right.starts[left.items[entry]])
    values, items = np.empty(terms + 1, np.float32), np.empty(terms + 1, np.int32)
    dense, mirror = np.zeros(count, np.float32), np.ones(count, np.float32)
    starts, noted, size = np.zeros(stop - start + 1, np.int32), np.empty(count + 1, np.int32), 0
    for i in range(start, stop):
        columns = add_noted_product_row(left, right, i, dense, noted)
        if mutual:
            clear(mirror, columns)
            add_product_row(back_left, back_right, i, mirror)
        for j in columns:
            values[size], items[size], dense[j] = dense[j] * mirror[j], j, 0
            size += mirror[j] > 0
        starts[i - start + 1] = size
    return values[:size].copy(), items[:size].copy(), starts


@kernel
def _listed_product(
    start: int, stop: int, left: Rows, right: Rows, lists: Ints, found: Floats
) -> None:
    dense = np.zeros(len(lists), np.float32)
    for i in range(start, stop):
        clear(dense, lists[i])
        add_product_row(left, right, i, dense)
        for rank in range(lists.shape[1]):
            found[i, rank] = dense[np.uint32(lists[i, rank])]


@kernel
def _listed_dots(
    start: int, stop: int, rows: Rows, width: int, owners: Ints, lists: Ints, found: Floats
) -> None:
    dense = np.zeros(width, np.float32)
    for i in range(start, stop):
        add_row(rows, owners[i], np.float32(1), dense)
        for rank in range(lists.shape[1]):
            found[i, rank] = row_dot(rows, lists[i, rank], dense)
        clear_row(rows, owners[i], dense)


@kernel
def _row_tops(start: int, stop: int, rows: Rows, width: int, tops: Keys) -> None:
    keys = np.empty(width, np.uint64)
    for i in range(start, stop):
        size = 0
        for entry in range(rows.starts[i], rows.starts[i + 1]):
            keys[size] = key(rows.values[entry], rows.items[entry])
            size += 1
        select(keys[:size], tops.shape[1])
        for position in range(min(size, tops.shape[1])):
            tops[i, position] = keys[position]
