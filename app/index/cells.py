"""Divides a large collection into cells, and measures how far a search must look among them."""

import warnings
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from app.index import opening
from app.index.axes import SPARE, USUAL_HITS, choose_axes, shortened
from app.index.neighbours import Points
from app.methods.arrays import Arrays, Floats, Ints
from app.methods.frame import Frame
from app.methods.parallel import parallel_map, slices

TRAINING_ROWS_PER_CELL = 48
# At 10, for searches and for the lists that are re-ranked.
RECALLS = 0.993, 0.99
# However little recall needs, a search compares this many rows per one wanted.
ROWS_PER_RESULT = 12
# And at most this many times the rows that would give the recall if all searches compared as many.
MOST_EFFORT = 8
# A cell counts as at most this many usual ones, since a crowd of copies widens no search.
CROWDED = 3
CALIBRATION_QUERIES, CALIBRATION_DEPTH = 1000, 100
AXES_QUERIES = 300
# Rows that meet all centroids in one product.
PART = 256

# Many identical series leave cells empty, which does no harm.
warnings.filterwarnings("ignore", "Number of distinct clusters")


@dataclass(frozen=True)
class Cells:
    """An inverted-file layout as plain arrays, from which an index is filled without a search."""

    axes: Floats
    # One number: the rows that a search takes for each one wanted.
    surplus: Ints
    centroids: Floats
    assignment: Ints
    # For each of the recalls: the rows to compare if all searches compared as many, and the reach.
    usual_rows: Ints
    reaches: Floats

    @classmethod
    def fit(cls, frame: Frame, vectors: Floats) -> Self:
        # FAISS has k-means too, but its wheel's old BLAS is several times slower on new processors.
        from scipy.spatial import KDTree
        from sklearn.cluster import KMeans

        count = int(2 * np.sqrt(len(vectors)))
        shuffled = np.random.default_rng(0).permutation(len(vectors))
        queries = frame.place(vectors[shuffled[-CALIBRATION_QUERIES:]])
        # Each query is one of the vectors, and so its own nearest.
        nearest = Points.of(frame, vectors).nearest(queries, CALIBRATION_DEPTH + 1)
        axes, surplus = choose_axes(frame, vectors, queries[:AXES_QUERIES], nearest[:AXES_QUERIES])

        def placed(rows: Ints | slice) -> Floats:
            return shortened(frame.place(vectors[rows]), axes)

        means = KMeans(count, init="random", n_init=1, max_iter=8, random_state=0)
        centroids = means.fit(placed(shuffled[: count * TRAINING_ROWS_PER_CELL])).cluster_centers_
        # Cells that are near one another get near numbers.
        centroids = centroids[KDTree(centroids, leafsize=1).indices]
        parts = slices(len(vectors), 8 * PART)
        assignment = np.concatenate(parallel_map(lambda p: cells_of(placed(p), centroids), parts))
        rows, reaches = opening.needs(
            opening.squared_distances(shortened(queries, axes), centroids, _lengths(centroids)),
            counted(np.bincount(assignment, minlength=count), len(vectors)),
            assignment[nearest[:, 1 : USUAL_HITS + 1]],
        )
        reaches[rows < ROWS_PER_RESULT * (USUAL_HITS + SPARE)] = 0
        usual_rows = np.quantile(rows, RECALLS).astype(np.int64) + len(vectors) // count
        reaches = np.quantile(reaches, RECALLS)
        return cls(axes, np.array([surplus]), centroids, assignment, usual_rows, reaches)

    def opened(
        self, placed: Floats, count: int, sizes: Ints, for_lists: bool = False, effort: float = 1
    ) -> Ints:
        """Each query's cells, padded with -1. `sizes` are of the allowed rows, and `counted`."""
        reach, usual = self.reaches.item(int(for_lists)), self.usual_rows.item(int(for_lists))
        most = int(effort * MOST_EFFORT * usual)
        rule = opening.Rule(effort * reach, ROWS_PER_RESULT * count, most)
        return opening.opened(placed, self.centroids, self._lengths, sizes, rule)

    def arrays(self) -> Arrays:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _lengths(self) -> Floats:
        return _lengths(self.centroids)


def cells_of(placed: Floats, centroids: Floats) -> Ints:
    def nearest(part: slice) -> Ints:
        remoteness = (-2 * placed[part]) @ centroids.T
        remoteness += lengths
        cells: Ints = remoteness.argmin(axis=1)
        return cells

    lengths = _lengths(centroids)
    return np.concatenate(list(map(nearest, slices(len(placed), PART))), dtype=np.int32)


def counted(sizes: Ints, built: int) -> Ints:
    """What cells of these sizes count for, in an index that was built on so many rows."""
    limited: Ints = np.minimum(sizes, CROWDED * built // len(sizes), dtype=np.int32)
    return limited


def _lengths(points: Floats) -> Floats:
    """Squared."""
    lengths: Floats = np.einsum("ij,ij->i", points, points)
    return lengths
