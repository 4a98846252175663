"""A generation's vectors, and exact distances to the nearest of them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from app.index.candidates import FLAT_LIMIT, CandidateIndex
from app.index.cells import Cells
from app.methods.arrays import Floats, Ints, Mask
from app.methods.frame import Frame
from app.methods.growing import Growing
from app.methods.metrics.euclidean import euclidean
from app.methods.parallel import parallel_map, slices

# When fewer than this share of the rows is allowed, scanning them beats searching among all.
SELECTIVE = 0.05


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

    def extend(self, vectors: Floats) -> None:
        self._vectors.extend(vectors)
        self._index.add(vectors)

    def distances(self, query: Floats, rows: Ints) -> Floats:
        return euclidean(query, self._vectors.array, rows, 0)

    def nearest(self, queries: Floats, count: int, among: Subset, exact: bool) -> list[Nearest]:
        """At least `count` rows for each query, or all that there are."""
        share = among.size / max(len(self), 1)
        few = among.size <= 2 * count or share < SELECTIVE
        if few or (self._index.approximate and (exact or among.size <= FLAT_LIMIT // 4)):
            rows = np.flatnonzero(among.mask)
            return parallel_map(lambda n: self._scan(queries[n], count, rows), range(len(queries)))
        mask = None if share == 1 else among.mask

        def search(part: slice) -> list[Nearest]:
            found, bounds = self._index.search(queries[part], count, mask, effort=1 / share)
            return [
                Nearest(rows, self.distances(query, rows), bound)
                if rows[-1] >= 0
                else self._scan(query, count, np.flatnonzero(among.mask))
                for query, rows, bound in zip(queries[part], found, bounds.tolist(), strict=True)
            ]

        return [one for part in parallel_map(search, slices(len(queries), 128)) for one in part]

    def _scan(self, query: Floats, count: int, rows: Ints) -> Nearest:
        return Nearest.among(rows, self.distances(query, rows), count)
