"""Exact searches by other distances than the one that the index holds."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, Protocol

import numpy as np

from app.index.nearest import Near, nearest_among
from app.index.vectors import Vectors
from app.methods.arrays import Floats, Ints
from app.methods.metrics.euclidean import euclidean


class Scan(Protocol):
    def nearest(self, query: Any, count: int, rows: Ints) -> Near: ...


class Columns:
    """Euclidean distance over some stretches of the vectors."""

    def __init__(self, vectors: Vectors, columns: Sequence[slice]) -> None:
        self._vectors, self._columns = vectors, columns

    def nearest(self, query: Floats, count: int, rows: Ints) -> Near:
        parts = (euclidean(query[c], self._vectors.array, rows, c.start) for c in self._columns)
        return nearest_among(rows, reduce(np.hypot, parts), count)
