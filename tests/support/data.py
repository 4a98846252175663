"""Seeded series for tests."""

from itertools import product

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


def machine_signals(each, seed=0, length=8192, rate=12_000):
    """A shaft's tones and noise, with impacts that ring alike and repeat by the fault."""
    random, times = np.random.default_rng(seed), np.arange(length) / rate
    faults, series = {"none": 0, "cage": 47, "ball": 71, "outer": 107, "inner": 162}, []
    for (fault, frequency), n in product(faults.items(), range(each)):
        speed, phases = random.uniform(0.99, 1.01), random.random(4)
        tones = sum(np.sin(2 * np.pi * (30 * h * speed * times + phases[h])) / h for h in (1, 2, 3))
        values = tones + random.normal(0, 0.5, length)
        if frequency:
            since = (times + phases[0]) % (1 / (frequency * speed))
            values += (
                random.uniform(1.5, 2.5) * np.exp(-900 * since) * np.sin(2 * np.pi * 3000 * since)
            )
        series.append(
            {"id": f"{fault}-{seed}-{n}", "label": fault, "values": values.round(3).tolist()}
        )
    return series
