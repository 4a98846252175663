"""Slow, obvious twins of the fast kernels. They share no code with them."""

import numpy as np


def convolve(signal, weights, dilation):
    padded = np.pad(signal.astype(float), 4 * dilation)
    return np.array([weights @ padded[t : t + 9 * dilation : dilation] for t in range(len(signal))])


def bars(levels):
    """Sublevel-set persistence, by flooding the samples from the lowest up."""
    births, owner, found = {}, {}, []
    for i in np.argsort(levels, kind="stable"):
        sides = sorted({owner[j] for j in (i - 1, i + 1) if j in owner}, key=births.get)
        births[i] = levels[i]
        owner[i] = sides[0] if sides else i
        if len(sides) == 2:
            found.append((births[sides[1]], levels[i]))
            owner = {j: sides[0] if root == sides[1] else root for j, root in owner.items()}
    return [(b, d) for b, d in [*found, (min(levels), max(levels))] if b < d]
