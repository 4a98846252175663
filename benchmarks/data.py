"""Series to time with."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.methods.arrays import Floats, Ints


def walks(count: int, length: int, seed: int) -> Floats:
    return np.random.default_rng(seed).normal(size=(count, length)).cumsum(axis=1)


def warped_shapes(count: int, length: int, seed: int, classes: int = 1000) -> tuple[Floats, Ints]:
    """Noisy, warped copies of one curve per class, and their classes. Any seed has the same."""
    curves = walks(classes, 16, 0) / 3
    random = np.random.default_rng(seed)
    labels, pace = random.integers(classes, size=count), np.exp(walks(count, length, seed) / 30)
    places = pace.cumsum(axis=1) / pace.sum(axis=1, keepdims=True) * 15
    rows = [np.interp(p, np.arange(16), curves[n]) for p, n in zip(places, labels, strict=True)]
    return np.array(rows) + random.normal(0, 0.15, places.shape), labels


def windows(folder: Path, count: int, length: int) -> Floats:
    """Distinct stretches that are not flat, from the numeric columns of a folder's CSV files."""
    import polars as pl

    tables = (pl.read_csv(file, infer_schema_length=None) for file in sorted(folder.glob("*.csv")))
    signals = (c.to_numpy() for table in tables for c in table if c.dtype.is_numeric())
    rows = np.vstack([sliding_window_view(s, length) for s in signals if len(s) >= length])
    rows = np.unique(rows[np.ptp(rows, axis=1) > 0], axis=0)
    return rows[np.random.default_rng(0).permutation(len(rows))[:count]]


def read_ucr(folder: Path) -> Floats:
    """The train and test series of an equal-length set in the UCR archive's layout."""
    return np.vstack([np.loadtxt(file)[:, 1:] for file in sorted(folder.glob("*.tsv"))])
