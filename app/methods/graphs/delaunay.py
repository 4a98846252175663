"""The Delaunay graph of a few points, for which Qhull's set-up would take far longer."""

import numpy as np

from app.methods.arrays import Floats, Mask
from app.methods.parallel import exact_kernel

# Relative. Points this nearly on one line or circle count as on it, so rounding decides nothing.
TOLERANCE = 1e-9


@exact_kernel
def delaunay(x: Floats, y: Floats) -> Mask:
    """Two points are joined if some circle through both has all others outside.

    So collinear points form a path, four on a circle get no diagonal, and points that coincide are
    joined and share their neighbours.
    """
    count = len(x)
    joined = np.zeros((count, count), np.bool_)
    for i in range(count):
        for j in range(i):
            # The circle's centre lies on the bisector, and each other point bounds how far along.
            low, high, dx, dy = -np.inf, np.inf, x[j] - x[i], y[j] - y[i]
            for k in range(count if dx or dy else 0):
                ax, ay, bx, by = x[k] - x[i], y[k] - y[i], x[k] - x[j], y[k] - y[j]
                side, power = dx * ay - dy * ax, ax * bx + ay * by
                if abs(side) <= TOLERANCE * (abs(dx * ay) + abs(dy * ax)):
                    high = -np.inf if power < 0 else high
                elif side > 0:
                    high = min(high, power / side)
                else:
                    low = max(low, power / side)
                if high <= low + TOLERANCE:
                    break
            joined[i, j] = joined[j, i] = high > low + TOLERANCE
    return joined
