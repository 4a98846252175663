"""Euclidean distance from differences, which stays exact for near and identical vectors."""

import math

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.parallel import exact_kernel, kernel

# Sums of squares outside this range have lost precision, or overflowed.
SAFE_SUMS = (1e-280, 1e280)


@kernel
def euclidean(query: Floats, vectors: Floats, rows: Ints, start: int) -> Floats:
    """The distances from `query` to the given rows, from their column `start` on."""
    distances = np.empty(len(rows), np.float64)
    for position in range(len(rows)):
        vector, total = vectors[rows[position], start:], 0.0
        for column in range(len(query)):
            difference = np.float64(vector[column] - query[column])
            total += difference * difference
        safe = SAFE_SUMS[0] < total < SAFE_SUMS[1]
        distances[position] = np.sqrt(total) if safe else _rescaled(query, vector)
    return distances


@exact_kernel
def _rescaled(query: Floats, vector: Floats) -> float:
    peak = total = 0.0
    for column in range(len(query)):
        peak = max(peak, abs(vector[column] - query[column]))
    for column in range(len(query) if peak else 0):
        total += ((vector[column] - query[column]) / peak) ** 2
    return peak * math.sqrt(total)
