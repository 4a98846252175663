"""Derived signals that more than one view describes."""

from scipy.ndimage import uniform_filter1d

from app.methods.arrays import Floats

SMOOTHING_WIDTH = 5


def smooth_slopes(panel: Floats) -> Floats:
    smooth: Floats = uniform_filter1d(panel, SMOOTHING_WIDTH, mode="nearest")
    return smooth[..., 1:] - smooth[..., :-1]
