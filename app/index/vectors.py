"""A generation's vectors, and exact distances to the nearest of them."""

from numpy.typing import DTypeLike

from app.index.candidates import FLAT_LIMIT, CandidateIndex
from app.index.cells import Cells
from app.index.nearest import Near, Nearest, nearest_among
from app.index.subset import Subset
from app.methods.arrays import Floats, Ints
from app.methods.frame import Frame
from app.methods.growing import Growing
from app.methods.metrics.euclidean import euclidean
from app.methods.parallel import parallel_map

# When fewer than this share of the rows is allowed, scanning them beats searching among all.
SELECTIVE = 0.05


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
    ) -> Nearest:
        """At least `count` rows for each query, or all that there are."""

        def scan(n: int) -> Near:
            return nearest_among(among.rows, self.distances(queries[n], among.rows), count)

        share = among.size / max(len(self), 1)
        few = among.size <= 2 * count or share < SELECTIVE
        if few or (self._index.approximate and (exact or among.size <= FLAT_LIMIT // 4)):
            return Nearest.joined(parallel_map(scan, range(len(queries))))
        # The fewer rows are allowed, the further away the nearest of them are.
        return self._index.search(queries, count, self.array, among, effort / share**0.5)
