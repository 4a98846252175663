"""Thins a channel for plotting, keeping every peak and gap that a screen could show."""

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.parallel import exact_kernel


@exact_kernel
def outline(values: Floats, start: int, end: int, points: int) -> Ints:
    """At most so many offsets: of each run, the lowest and the highest value, or a missing one."""
    end = min(end, len(values))
    if end - start <= points:
        return np.arange(start, max(start, end))
    runs = points // 2
    offsets = np.empty(2 * runs, np.int64)
    for run in range(runs):
        low = high = first = start + run * (end - start) // runs
        least, most = np.inf, -np.inf
        for offset in range(first, start + (run + 1) * (end - start) // runs):
            if values[offset] < least:
                low, least = offset, values[offset]
            if values[offset] > most:
                high, most = offset, values[offset]
        offsets[2 * run], offsets[2 * run + 1] = min(low, high), max(low, high)
    return np.unique(offsets)
