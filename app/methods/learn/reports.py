"""Figures that describe a classification or a clustering."""

from typing import Any

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.learn.clusterers import NOISE

SILHOUETTE_SAMPLE = 3000
# A medoid is sought among the members nearest to the mean, and judged by a sample of all.
MEDOID_CANDIDATES, MEDOID_JUDGES, TYPICAL = 256, 1024, 5


def estimate(held_out: Floats, targets: Ints) -> dict[str, Any] | None:
    tested = ~np.isnan(held_out[:, 0])
    if not tested.any():
        return None
    confusion = np.zeros((held_out.shape[1],) * 2, int)
    np.add.at(confusion, (targets[tested], held_out[tested].argmax(axis=1)), 1)
    totals = confusion.sum(axis=1)
    return {
        "series": int(tested.sum()),
        "accuracy": float(confusion.trace() / tested.sum()),
        "balanced_accuracy": float((confusion.diagonal()[totals > 0] / totals[totals > 0]).mean()),
        "confusion": confusion.tolist(),
    }


def by_size(clusters: Ints) -> Ints:
    """Numbered from the largest, without gaps."""
    member = clusters != NOISE
    _, numbers, sizes = np.unique(clusters[member], return_inverse=True, return_counts=True)
    renumbered = np.full(len(clusters), NOISE)
    renumbered[member] = np.argsort(-sizes, kind="stable").argsort()[numbers]
    return renumbered


def typical_members(points: Floats, members: Ints) -> Ints:
    """By their summed distances to the others, so the first is the medoid."""
    from sklearn.metrics import pairwise_distances

    own = points[members]
    candidates = np.square(own - own.mean(axis=0)).sum(axis=1).argsort()[:MEDOID_CANDIDATES]
    judges = own[:: 1 + len(own) // MEDOID_JUDGES]
    typical: Ints = members[
        candidates[pairwise_distances(own[candidates], judges).sum(axis=1).argsort()]
    ]
    return typical[:TYPICAL]


def cohesion(points: Floats, clusters: Ints, seed: int) -> dict[str, float | None]:
    """Without the noise. A score is None where it is not defined."""
    from sklearn import metrics

    members = np.flatnonzero(clusters != NOISE)
    sample = np.random.default_rng(seed).permutation(members)[:SILHOUETTE_SAMPLE]
    scores = {
        "silhouette": (metrics.silhouette_score, sample),
        "davies_bouldin": (metrics.davies_bouldin_score, members),
        "calinski_harabasz": (metrics.calinski_harabasz_score, members),
    }
    return {
        name: float(score(points[rows], clusters[rows]))
        if 1 < len(np.unique(clusters[rows])) < len(rows)
        else None
        for name, (score, rows) in scores.items()
    }


def agreement(classes: Ints, clusters: Ints) -> dict[str, float | None]:
    """Over the rows whose class is not -1. Noise counts as one cluster."""
    from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

    pair = classes[classes >= 0], clusters[classes >= 0]
    scores = {"ari": adjusted_rand_score, "ami": adjusted_mutual_info_score}
    return {
        name: float(score(*pair)) if len(pair[0]) > 1 else None for name, score in scores.items()
    }
