"""Array types, and the small helpers that several methods share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]
# Fitted state is plain named arrays, so that it can be stored without pickling.
Arrays = dict[str, NDArray[Any]]

# A wild outlier deviates this many times more than is usual.
WILD = 100


def nested(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnested(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def distinct_rows(vectors: Floats) -> tuple[Ints, Ints]:
    """The first position of each distinct row, in order, and each row's number among those."""
    flat = np.ascontiguousarray(vectors).reshape(len(vectors), -1)
    whole_rows = flat.view(np.dtype((np.void, flat.shape[1] * flat.itemsize))).ravel()
    _, first, inverse = np.unique(whole_rows, return_index=True, return_inverse=True)
    return np.sort(first), np.argsort(np.argsort(first))[inverse]


def root_mean_square(values: Floats, axis: int | tuple[int, ...]) -> Floats:
    """Divides by the peak before squaring, so that tiny values do not underflow to zero."""
    peak = np.abs(values).max(axis=axis, keepdims=True)
    ratios = values / np.where(peak > 0, peak, 1)
    result: Floats = peak * np.sqrt(np.square(ratios).mean(axis=axis, keepdims=True))
    return result


def ordinary(deviations: Floats) -> Mask:
    """False for wild outliers, such as a sensor's error code, which would swamp any average."""
    moving = deviations[deviations > 0]
    kept: Mask = deviations <= (WILD * np.median(moving) if len(moving) else 0)
    return kept
