"""Divides a large collection into cells, and finds how many of them a search must open."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.index.axes import choose_axes, shortened
from app.methods.arrays import Arrays, Floats, Ints
from app.methods.frame import Frame
from app.methods.parallel import CORES, kernel, parallel_map, slices

TRAINING_ROWS_PER_CELL = 48
TARGET_RECALL = 0.99
CALIBRATION_QUERIES, CALIBRATION_HITS, CALIBRATION_DEPTH = 400, 10, 100
PART = 2048

# Many identical series leave cells empty, which does no harm.
warnings.filterwarnings("ignore", "Number of distinct clusters")


@dataclass(frozen=True)
class Cells:
    """An inverted-file layout as plain arrays, from which an index is filled without a search."""

    axes: Floats
    centroids: Floats
    assignment: Ints
    probes: Ints

    @classmethod
    def fit(cls, frame: Frame, vectors: Floats) -> Self:
        # FAISS has k-means too, but its wheel's old BLAS is several times slower on new processors.
        from sklearn.cluster import KMeans

        random, count = np.random.default_rng(0), int(2 * np.sqrt(len(vectors)))
        queries = frame.place(vectors[random.permutation(len(vectors))[:CALIBRATION_QUERIES]])
        nearest = _true_neighbours(frame, vectors, queries)
        axes = choose_axes(frame, vectors, queries, nearest)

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
        needed = np.quantile(np.take_along_axis(cell_ranks, truth, axis=1), TARGET_RECALL)
        return cls(axes, centroids, assignment, np.array([int(needed) + 2]))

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


def _true_neighbours(frame: Frame, vectors: Floats, queries: Floats) -> Ints:
    """Nearest first. Each query is one of the vectors, so that comes first of all."""

    def nearest_to(some: Floats) -> Ints:
        rows = np.zeros((len(some), min(CALIBRATION_DEPTH + 1, len(vectors))), np.int64)
        least = np.full(rows.shape, np.inf, np.float32)
        for part in slices(len(vectors), PART):
            _keep_least(_remoteness(some, frame.place(vectors[part])), part.start, rows, least)
        return rows

    return np.vstack(parallel_map(nearest_to, np.array_split(queries, min(CORES, 4))))


@kernel
def _keep_least(remoteness: Floats, first_row: int, rows: Ints, least: Floats) -> None:
    for query in range(len(rows)):
        own_rows, own = rows[query], least[query]
        for row, value in enumerate(remoteness[query]):
            if value < own[-1]:
                place = len(own) - 1
                while place and own[place - 1] > value:
                    own[place], own_rows[place] = own[place - 1], own_rows[place - 1]
                    place -= 1
                own[place], own_rows[place] = value, first_row + row
