"""Euclidean distance from differences, which stays exact for near and identical vectors."""

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.parallel import kernel


@kernel
def euclidean(query: Floats, vectors: Floats, rows: Ints, unit: float) -> Floats:
    """The distances from `query` to the given rows. Counting in `unit`s avoids underflow."""
    distances = np.empty(len(rows), np.float64)
    for position in range(len(rows)):
        vector, total = vectors[rows[position]], 0.0
        for column in range(len(query)):
            difference = np.float64(vector[column] - query[column]) / unit
            total += difference * difference
        distances[position] = np.sqrt(total) * unit
    return distances
