"""Kohonen's batch self-organising map, on a rectangular grid."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.parallel import kernel, parallel_map, slices

EPOCHS, PART = 30, 1024
# In cells. Wider keeps more of the map's order, and narrower fits the points more closely.
LAST_RADIUS = 0.3
SETTLING_ROUNDS, REACH = 8, 1


class Placement(NamedTuple):
    cells: Ints
    distances: Floats
    # The share of points whose two nearest prototypes do not touch, even at a corner.
    topographic_error: float


def fit_map(points: Floats, shape: tuple[int, int], progress: Callable[[float], None]) -> Floats:
    """The prototypes, row by row. The points' first two axes are their principal ones."""
    grid = np.stack(np.meshgrid(*(np.linspace(-2, 2, n) for n in shape), indexing="ij"), axis=-1)
    axes = min(2, points.shape[1])
    longer_first = grid[..., :: 1 if shape[0] > shape[1] else -1].reshape(-1, 2)[:, :axes]
    prototypes = np.zeros((len(longer_first), points.shape[1]), np.float32)
    prototypes[:, :axes] = longer_first * points[:, :axes].std(axis=0)
    counted = np.vstack([points.T, np.ones(len(points))])
    for epoch, radius in enumerate(np.geomspace(max(shape) / 2, LAST_RADIUS, EPOCHS)):
        progress(epoch / EPOCHS)
        cells = _nearest(points, prototypes, 1)[:, 0]
        sums = np.array([np.bincount(cells, row, len(prototypes)) for row in counted])
        down, across = (_neighbourhood(side, radius) for side in shape)
        smoothed = (down @ sums.reshape(-1, *shape) @ across).reshape(len(sums), -1)
        reached = smoothed[-1] > 1e-9
        prototypes[reached] = (smoothed[:-1, reached] / smoothed[-1, reached]).T
    _settle(points, _nearest(points, prototypes, 1)[:, 0], prototypes, *shape)
    return prototypes


@kernel
def _settle(points: Floats, cells: Ints, prototypes: Floats, rows: int, columns: int) -> None:
    """Hartigan's moves, between nearby cells only. Batch epochs alone leave cells idle."""
    sizes = np.zeros(len(prototypes))
    for point in range(len(points)):
        sizes[cells[point]] += 1
        prototypes[cells[point]] += (points[point] - prototypes[cells[point]]) / sizes[cells[point]]
    for _ in range(SETTLING_ROUNDS):
        for point in range(len(points)):
            own = best = cells[point]
            if sizes[own] < 2:
                continue
            least = _square(points[point], prototypes[own]) * sizes[own] / (sizes[own] - 1)
            row, column = divmod(own, columns)
            for r in range(max(row - REACH, 0), min(row + REACH + 1, rows)):
                for c in range(max(column - REACH, 0), min(column + REACH + 1, columns)):
                    cell = r * columns + c
                    cost = (
                        _square(points[point], prototypes[cell]) * sizes[cell] / (sizes[cell] + 1)
                    )
                    if cost < least and cell != own:
                        best, least = cell, cost
            if best != own:
                sizes[own], sizes[best], cells[point] = sizes[own] - 1, sizes[best] + 1, best
                prototypes[own] -= (points[point] - prototypes[own]) / sizes[own]
                prototypes[best] += (points[point] - prototypes[best]) / sizes[best]


@kernel
def _square(first: Floats, second: Floats) -> float:
    total = 0.0
    for n in range(len(first)):
        total += (first[n] - second[n]) ** 2
    return total


def placed(points: Floats, prototypes: Floats, columns: int) -> Placement:
    best = _nearest(points, prototypes, 2)
    apart = np.maximum(*(np.ptp(side, axis=1) for side in np.divmod(best, columns))) > 1
    distances = np.linalg.norm(points - prototypes[best[:, 0]], axis=1)
    return Placement(best[:, 0], distances, float(apart.mean()))


def nearest_points(points: Floats, prototypes: Floats, count: int) -> Ints:
    return _nearest(prototypes, points, min(count, len(points)), max(1, 2**22 // len(points)))


def _nearest(queries: Floats, among: Floats, count: int, at_once: int = PART) -> Ints:
    doubled, squares = -2 * among.T, np.einsum("ij,ij->i", among, among)

    def search(part: slice) -> Ints:
        remoteness, found = queries[part] @ doubled, []
        remoteness += squares
        for _ in range(count):
            found.append(remoteness.argmin(axis=1))
            remoteness[np.arange(len(remoteness)), found[-1]] = np.inf
        return np.array(found).T

    return np.concatenate(parallel_map(search, slices(len(queries), at_once)))


def _neighbourhood(side: int, radius: float) -> Floats:
    steps = np.arange(side)
    weights: Floats = np.exp(-np.minimum(np.square((steps[:, None] - steps) / radius) / 2, 100))
    return weights
