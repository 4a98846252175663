"""Replaces features by their ranks in the collection, so that no feature's outliers dominate."""

import numpy as np

from app.methods.arrays import Floats
from app.methods.parallel import kernel

RANK_STEPS = 32
# Some features are zero but for rounding, which ranking would blow up into noise.
ROUNDING_MARGIN = 2e-5


def rank_edges(sample: Floats) -> Floats:
    """Evenly spaced quantiles of each column, leaving out NaN."""
    levels = (np.arange(RANK_STEPS)[:, None] + 0.5) / RANK_STEPS
    places = (levels * np.isfinite(sample).sum(axis=0)).astype(np.int64)
    return np.take_along_axis(np.sort(sample, axis=0), places, axis=0) + ROUNDING_MARGIN


@kernel
def ranks(values: Floats, edges: Floats) -> Floats:
    found = np.zeros_like(values)
    for i in range(len(values)):
        for step in range(len(edges)):
            for j in range(values.shape[1]):
                found[i, j] += np.float32(values[i, j] > edges[step, j])
    return found
