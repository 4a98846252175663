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


def rdpac(lists, neighbours, decay, iterations):
    count, depth = lists.shape
    reach, rows = depth // 2, np.arange(count)[:, None]

    def matrix(first, weigh):
        dense = np.zeros((count, count))
        dense[rows, lists[:, :first]] = weigh(np.arange(1, min(first, depth) + 1))
        return dense

    def resorted(scores):
        return np.array(
            [[i, *sorted(row[1:], key=lambda j: -scores[i, j])] for i, row in enumerate(lists)]
        )

    def by_column(dense):
        return dense / dense.sum(axis=0)

    reciprocal = matrix(reach, lambda rank: 0.99**rank).astype(np.float32)
    lists = resorted(reciprocal + reciprocal.T)
    walks = links = by_column(matrix(min(neighbours, reach), lambda rank: decay**rank))
    for _ in range(iterations):
        walks = by_column(0.95 * (walks @ links.T) * matrix(reach, np.sign) + 0.05 * np.eye(count))
    scores = walks @ walks * matrix(depth, np.sign)
    for rank in range(depth):
        scores[rows[:, 0], lists[:, rank]] = [
            walks[i] @ scores[:, lists[i, rank]] for i in range(count)
        ]
    return resorted(scores), scores
