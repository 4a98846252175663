"""Shortens vectors to their leading principal axes, where that loses none of their neighbours.

A distance between shortened vectors is at most the true one. A search therefore takes more rows
than it wants, and what those had lost tells how much further the others must be.
"""

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.frame import COORDINATE_LIMIT, Frame
from app.methods.parallel import kernel

WIDTHS = (16, 32, 48, 64, 96, 128, 192, 256)
SAMPLE = 2048
# Rows wanted beyond k, so that a tie or a rounding error seldom needs a second search.
SPARE = 4
# Rows taken for each one that is wanted.
SURPLUSES = (2, 3)
# A width and a surplus must settle this share of the usual searches at the first try.
SETTLED_SHARE, USUAL_HITS = 0.95, 10


def choose_axes(
    frame: Frame, vectors: Floats, queries: Floats, nearest: Ints
) -> tuple[Floats, int]:
    """The fewest that do, as columns, and their surplus. With none, vectors are kept whole.

    `nearest` has the framed queries' neighbours.
    """
    from sklearn.utils.extmath import randomized_svd

    whole = np.empty((vectors.shape[1], 0), np.float32), 1
    if not (widths := [width for width in WIDTHS if 2 * width <= vectors.shape[1]]):
        return whole
    sample = frame.place(vectors[np.random.default_rng(0).permutation(len(vectors))[:SAMPLE]])
    # At one length, so that a few outliers cannot claim the axes.
    sample /= np.maximum(np.linalg.norm(sample, axis=1, keepdims=True), 1)
    axes = randomized_svd(sample, widths[-1], n_iter=3, random_state=0)[2].T
    settled = np.zeros((len(widths), len(SURPLUSES)))
    for query, rows in zip(queries, nearest, strict=True):
        differences = frame.place(vectors[rows]) - query
        true, kept = np.square(differences).sum(axis=1), np.square(differences @ axes).cumsum(1)
        for position, squares in enumerate(kept[:, np.minimum(widths, kept.shape[1]) - 1].T):
            order = squares.argsort()
            losses = (true - squares)[order].astype(np.float64)
            for column, surplus in enumerate(SURPLUSES):
                taken = surplus * (USUAL_HITS + SPARE)
                bound = squares[order[taken - 1]] + least_loss(losses[:taken])
                settled[position, column] += true[USUAL_HITS] <= bound
    for position, column in np.argwhere(settled >= SETTLED_SHARE * len(queries)):
        return np.ascontiguousarray(axes[:, : widths[position]]), SURPLUSES[column]
    return whole


@kernel
def shortened(framed: Floats, axes: Floats) -> Floats:
    if not axes.size:
        return framed
    short: Floats = framed @ axes
    return short.clip(-COORDINATE_LIMIT, COORDINATE_LIMIT, short)


@kernel
def least_loss(losses: Floats) -> float:
    """Of squared distance. The very least is passed over, since it may be the query's own."""
    least = second = np.inf
    for loss in losses:
        least, second = min(least, loss), min(second, max(least, loss))
    return max(second, 0.0) if len(losses) > 1 else 0.0
