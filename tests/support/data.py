"""Seeded series for tests."""

import numpy as np
from scipy.spatial.distance import cdist

SHAPES = {
    "sine": lambda t: np.sin(6 * np.pi * t),
    "square": lambda t: np.sign(np.sin(4 * np.pi * t)),
    "spike": lambda t: 3 * np.exp(-(((t % 1 - 0.5) * 20) ** 2)),
    "saw": lambda t: 2 * (5 * t % 1),
}


def walks(count, length=32, seed=0):
    return np.random.default_rng(seed).normal(size=(count, length)).cumsum(axis=1)


def records(rows, prefix="s", **fields):
    return [
        {"id": f"{prefix}{n}", "values": np.asarray(row).tolist(), **fields}
        for n, row in enumerate(rows)
    ]


def shapes(each, kinds=tuple(SHAPES), seed=0, noise=0.2, length=64):
    """Labelled shapes at random phases, which Euclidean distance finds hard."""
    random, t = np.random.default_rng(seed), np.linspace(0, 1, length)
    return [
        {
            "id": f"{kind}-{seed}-{n}",
            "label": kind,
            "values": (
                SHAPES[kind](t + random.random()) + random.normal(0, noise, length)
            ).tolist(),
        }
        for kind in kinds
        for n in range(each)
    ]


def z_normalised(rows):
    rows = np.asarray(rows)
    return (rows - rows.mean(axis=-1, keepdims=True)) / rows.std(axis=-1, keepdims=True)


def with_channels(series_id, label=None, **channels):
    named = [{"name": name, "values": np.asarray(row).tolist()} for name, row in channels.items()]
    return {"id": series_id, "label": label, "channels": named}


def clustered_lists(count, depth, seed=0):
    """Ranked lists of points around four centres, and each point's centre."""
    classes = np.random.default_rng(count).integers(2, size=(count, 2))
    points = np.random.default_rng(seed).normal(size=(count, 6)) + 2 * classes.repeat(3, 1)
    return cdist(points, points).argsort()[:, :depth].astype(np.int32), classes @ [1, 2]
