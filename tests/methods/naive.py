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


def curve(found, name):
    """A persistence curve of the bars `found`, at the levels 0 to 100."""
    base = name.removeprefix("normalized_").removesuffix("_entropy").removeprefix("stabilized_")
    weigh = {
        "betti": lambda b, d: 1,
        "life": lambda b, d: d - b,
        "midlife": lambda b, d: (b + d) / 2,
        "multiplicative_life": lambda b, d: d / b,
    }[base]
    weights = np.array([weigh(b, d) for b, d in found], float)
    if name != base:
        weights /= sum(d - b for b, d in found) if name == "normalized_betti" else weights.sum()
    if name.endswith("entropy"):
        weights = -weights * np.log(weights)
    return [
        sum(w for w, (b, d) in zip(weights, found, strict=True) if b <= x < d) for x in range(101)
    ]


def absolute_dtw(first, second):
    """Of (channel, time) arrays, without a window."""
    costs = np.abs(first[:, :, None] - second[:, None]).sum(axis=0).tolist()
    above = [0] + [np.inf] * second.shape[1]
    for row in costs:
        current = [np.inf]
        for j, cost in enumerate(row):
            current.append(cost + min(above[j], above[j + 1], current[j]))
        above = current
    return above[-1]


def profile(values, pattern, by_shape=True):
    """A pattern's distance to each window, which is infinite across a gap."""

    def shape(rows):
        steps = rows - rows[..., :1]
        steps = steps / np.abs(steps).max(axis=-1, keepdims=True).clip(1e-300)
        steps = steps - steps.mean(axis=-1, keepdims=True)
        return steps / steps.std(axis=-1, keepdims=True).clip(1e-300)

    windows = np.lib.stride_tricks.sliding_window_view(values, len(pattern))
    differences = shape(windows) - shape(pattern) if by_shape else windows - pattern
    return np.nan_to_num(np.linalg.norm(differences, axis=1), nan=np.inf, posinf=np.inf)


def best_apart(distances, length, k):
    """Greedily, the (distance, start) of the best windows that do not overlap."""
    distances, found = distances.copy(), []
    while len(found) < k and distances.min() < np.inf:
        start = int(distances.argmin())
        found.append((distances[start], start))
        distances[max(0, start - length + 1) : start + length] = np.inf
    return found
