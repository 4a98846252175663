"""Divides a large collection into cells, and finds how many of them a search must open."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.methods.arrays import Arrays, Floats, Ints
from app.methods.frame import Frame
from app.methods.parallel import parallel_map, slices

TRAINING_ROWS_PER_CELL = 48
TARGET_RECALL = 0.995
CALIBRATION_QUERIES, CALIBRATION_DEPTH = 400, 10
PART = 4096

# Many identical series leave cells empty, which does no harm.
warnings.filterwarnings("ignore", "Number of distinct clusters")


@dataclass(frozen=True)
class Cells:
    """An inverted-file layout as plain arrays, from which an index is filled without a search."""

    centroids: Floats
    assignment: Ints
    probes: Ints

    @classmethod
    def fit(cls, frame: Frame, vectors: Floats) -> Self:
        # FAISS has k-means too, but its wheel's old BLAS is several times slower on new processors.
        from sklearn.cluster import KMeans

        random, count = np.random.default_rng(0), int(2 * np.sqrt(len(vectors)))
        training = vectors[random.permutation(len(vectors))[: count * TRAINING_ROWS_PER_CELL]]
        means = KMeans(count, init="random", n_init=1, max_iter=8, random_state=0)
        centroids = means.fit(frame.place(training)).cluster_centers_

        def assign(part: slice) -> Ints:
            cells: Ints = _remoteness(frame.place(vectors[part]), centroids).argmin(axis=1)
            return cells.astype(np.int32)

        assignment = np.concatenate(parallel_map(assign, slices(len(vectors), PART)))
        queries = frame.place(vectors[random.permutation(len(vectors))[:CALIBRATION_QUERIES]])
        # The probes needed are the ranks of the cells in which true neighbours lie.
        cell_ranks = _remoteness(queries, centroids).argsort().argsort()
        truth = assignment[_true_neighbours(frame, vectors, queries)]
        needed = np.quantile(np.take_along_axis(cell_ranks, truth, axis=1), TARGET_RECALL)
        return cls(centroids, assignment, np.array([int(needed) + 2]))

    def arrays(self) -> Arrays:
        return dict(vars(self))


def _remoteness(queries: Floats, points: Floats) -> Floats:
    """Orders each query's points as their distances do."""
    products: Floats = queries @ (-2 * points.T)
    products += np.einsum("ij,ij->i", points, points)
    return products


def _true_neighbours(frame: Frame, vectors: Floats, queries: Floats) -> Ints:
    """Each query is one of the vectors, and is left out."""

    def nearest_in(part: slice) -> tuple[Ints, Floats]:
        remoteness = _remoteness(queries, frame.place(vectors[part]))
        last = min(CALIBRATION_DEPTH, remoteness.shape[1] - 1)
        best = remoteness.argpartition(last)[:, : last + 1]
        return best + part.start, np.take_along_axis(remoteness, best, axis=1)

    found = parallel_map(nearest_in, slices(len(vectors), PART))
    rows, remoteness = map(np.hstack, zip(*found, strict=True))
    return np.take_along_axis(rows, remoteness.argsort()[:, 1 : CALIBRATION_DEPTH + 1], axis=1)
