"""Sample entropy: how unpredictable a series is."""

import numpy as np

from app.methods.arrays import Floats
from app.methods.parallel import exact_kernel

WINDOW, TOLERANCE = 2, 0.2
# The work is quadratic, so only the start of a longer series is used.
MAX_POINTS = 10_000


@exact_kernel
def sample_entropy(values: Floats) -> float:
    """NaN if no windows are alike."""
    values = values[:MAX_POINTS]
    radius, alike, still_alike = TOLERANCE * values.std(), 0, 0
    for i in range(len(values) - WINDOW):
        for j in range(i):
            length = 0
            while length <= WINDOW and abs(values[i + length] - values[j + length]) < radius:
                length += 1
            alike += length >= WINDOW
            still_alike += length > WINDOW
    return float(np.log(alike / still_alike)) if still_alike else np.nan
