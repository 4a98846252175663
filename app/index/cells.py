"""Divides a large collection into cells, and finds how many of them a search must open."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.index.axes import choose_axes, shortened
from app.index.neighbours import Points
from app.methods.arrays import Arrays, Floats, Ints, Mask
from app.methods.frame import Frame
from app.methods.parallel import parallel_map, slices

TRAINING_ROWS_PER_CELL = 48
# At 10, for searches and for the lists that are re-ranked.
RECALLS = 0.993, 0.98
# However few probes recall needs, enough cells are opened to hold this many rows per one wanted.
ROWS_PER_RESULT = 12
CALIBRATION_QUERIES, CALIBRATION_HITS, CALIBRATION_DEPTH = 1000, 10, 100
AXES_QUERIES = 300
PART = 2048

# Many identical series leave cells empty, which does no harm.
warnings.filterwarnings("ignore", "Number of distinct clusters")


@dataclass(frozen=True)
class Cells:
    """An inverted-file layout as plain arrays, from which an index is filled without a search."""

    axes: Floats
    centroids: Floats
    assignment: Ints
    # For each of the recalls.
    probes: Ints

    @classmethod
    def fit(cls, frame: Frame, vectors: Floats) -> Self:
        # FAISS has k-means too, but its wheel's old BLAS is several times slower on new processors.
        from sklearn.cluster import KMeans

        random, count = np.random.default_rng(0), int(2 * np.sqrt(len(vectors)))
        queries = frame.place(vectors[random.permutation(len(vectors))[:CALIBRATION_QUERIES]])
        # Each query is one of the vectors, and so its own nearest.
        nearest = Points.of(frame, vectors).nearest(queries, CALIBRATION_DEPTH + 1)
        axes = choose_axes(frame, vectors, queries[:AXES_QUERIES], nearest[:AXES_QUERIES])

        def placed(rows: Ints | slice) -> Floats:
            return shortened(frame.place(vectors[rows]), axes)

        training = random.permutation(len(vectors))[: count * TRAINING_ROWS_PER_CELL]
        means = KMeans(count, init="random", n_init=1, max_iter=8, random_state=0)
        centroids = means.fit(placed(training)).cluster_centers_
        parts = slices(len(vectors), PART)
        assignment = np.concatenate(parallel_map(lambda p: cells_of(placed(p), centroids), parts))
        # The probes needed are the ranks of the cells in which true neighbours lie.
        cell_ranks = _remoteness(shortened(queries, axes), centroids).argsort().argsort()
        truth = assignment[nearest[:, 1 : CALIBRATION_HITS + 1]]
        needed = np.quantile(np.take_along_axis(cell_ranks, truth, axis=1), RECALLS)
        return cls(axes, centroids, assignment, needed.astype(np.int64) + 2)

    def to_open(self, count: int, for_lists: bool = False) -> int:
        total = len(self.centroids)
        filling = ROWS_PER_RESULT * count * total // len(self.assignment)
        return min(total, max(int(self.probes[int(for_lists)]), filling))

    def opened(self, framed: Floats, depth: int) -> Mask:
        """The cells that each vector's list is sought in."""
        remoteness = _remoteness(shortened(framed, self.axes), self.centroids)
        last = self.to_open(depth, for_lists=True) - 1
        return remoteness <= np.partition(remoteness, last)[:, last, None]

    def arrays(self) -> Arrays:
        return dict(vars(self))


def cells_of(placed: Floats, centroids: Floats) -> Ints:
    cells: Ints = _remoteness(placed, centroids).argmin(axis=1)
    return cells.astype(np.int32)


def _remoteness(queries: Floats, points: Floats) -> Floats:
    """Orders each query's points as their distances do."""
    products: Floats = (-2 * queries) @ points.T
    products += np.einsum("ij,ij->i", points, points)
    return products
