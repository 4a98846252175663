"""A generation's vectors, and exact distances to the nearest of them."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from app.index.candidates import FLAT_LIMIT, Bits, CandidateIndex
from app.index.cells import Cells
from app.methods.arrays import Floats, Ints, Mask
from app.methods.frame import Frame
from app.methods.growing import Growing
from app.methods.metrics.euclidean import euclidean
from app.methods.parallel import parallel_map, slices

# When fewer than this share of the rows is allowed, scanning them beats searching among all.
SELECTIVE = 0.05
QUERIES_AT_ONCE = 128


class Nearest(NamedTuple):
    """Rows in no order, their exact distances, and a distance that no other row is below."""

    rows: Ints
    distances: Floats
    bound: float

    @classmethod
    def among(cls, rows: Ints, distances: Floats, count: int) -> Self:
        if len(rows) <= count:
            return cls(rows, distances, np.inf)
        # Rows tied with the last are all kept, so one scan is enough however many there are.
        kept = distances <= np.partition(distances, count)[count]
        return cls(rows[kept], distances[kept], distances.min(where=~kept, initial=np.inf))


class Subset:
    """The rows that a search may return."""

    def __init__(self, mask: Mask) -> None:
        self.mask, self.size = mask, int(np.count_nonzero(mask))

    @cached_property
    def rows(self) -> Ints:
        return np.flatnonzero(self.mask)

    @cached_property
    def bits(self) -> Bits:
        return np.packbits(self.mask, bitorder="little")


class Vectors:
    def __init__(self, frame: Frame, cells: Cells | None, dtype: DTypeLike, capacity: int) -> None:
        self.frame = frame
        self._vectors = Growing(dtype, len(frame.centre), capacity=capacity)
        self._index = CandidateIndex(frame, cells)

    def __len__(self) -> int:
        return len(self._vectors)

    def __getitem__(self, row: int) -> Floats:
        vector: Floats = self._vectors.array[row]
        return vector

    @property
    def array(self) -> Floats:
        return self._vectors.array

    @property
    def usual_work(self) -> int:
        return self._index.usual_work

    def extend(self, vectors: Floats) -> None:
        self._vectors.extend(vectors)
        self._index.add(vectors)

    def distances(self, query: Floats, rows: Ints) -> Floats:
        return euclidean(query, self._vectors.array, rows, 0)

    def nearest(
        self, queries: Floats, count: int, among: Subset, exact: bool, effort: float = 1
    ) -> list[Nearest]:
        """At least `count` rows for each query, or all that there are."""
        share = among.size / max(len(self), 1)
        few = among.size <= 2 * count or share < SELECTIVE
        if few or (self._index.approximate and (exact or among.size <= FLAT_LIMIT // 4)):
            return parallel_map(lambda n: self._scan(queries[n], count, among), range(len(queries)))
        bits = None if share == 1 else among.bits

        def search(part: slice) -> list[Nearest]:
            found, distances, bounds = self._index.search(
                queries[part], count, self.array, bits, effort / share
            )
            nearest = list(map(Nearest, found, distances, bounds.tolist()))
            for short in (found[:, -1] < 0).nonzero()[0]:
                nearest[short] = self._scan(queries[part][short], count, among)
            return nearest

        parts = slices(len(queries), QUERIES_AT_ONCE)
        return [one for part in parallel_map(search, parts) for one in part]

    def _scan(self, query: Floats, count: int, among: Subset) -> Nearest:
        return Nearest.among(among.rows, self.distances(query, among.rows), count)
