"""Derived signals that more than one view describes."""

import numpy as np

from app.methods.arrays import Floats
from app.methods.parallel import kernel


@kernel
def smooth_slopes(panel: Floats) -> Floats:
    """The steps of a five-point moving average, whose ends repeat the first and last value."""
    count, channels, length = panel.shape
    slopes = np.empty((count, channels, length - 1), np.float32)
    for i in range(count):
        for c in range(channels):
            for t in range(length - 1):
                slopes[i, c, t] = (
                    panel[i, c, min(t + 3, length - 1)] - panel[i, c, max(t - 2, 0)]
                ) / 5
    return slopes
