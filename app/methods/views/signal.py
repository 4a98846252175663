"""Derived signals that more than one view describes."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from app.methods.arrays import Floats

SMOOTHING_WIDTH = 5


def smooth_slopes(panel: Floats) -> Floats:
    return np.diff(uniform_filter1d(panel, SMOOTHING_WIDTH, mode="nearest"))
