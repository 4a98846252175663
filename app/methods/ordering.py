"""Stable ordering by decreasing score, for scores that are not negative.

A score and its tie-break are packed into one integer key. NumPy sorts plain integers with vector
instructions, many times faster than it does a stable argsort.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.methods.arrays import Floats, Ints
from app.methods.parallel import kernel

Keys = NDArray[np.uint64]


def descending(scores: Floats) -> Ints:
    """Positions along the last axis, best first."""
    rows = np.asarray(scores, np.float32, order="C").reshape(-1, scores.shape[-1] or 1)
    keys = _keys(rows)
    keys.sort()
    return tie_breaks(keys).reshape(scores.shape)


def ascending(distances: Floats) -> Ints:
    """Positions along the last axis, least first."""
    bits = np.minimum(distances, np.finfo(np.float32).max).astype(np.float32).view(np.uint32)
    return descending((0x7F7FFFFF - bits).view(np.float32))


def tie_breaks(keys: Keys) -> Ints:
    found: Ints = keys.view(np.int64) & 0xFFFFFFFF
    return found


def scores_of(keys: Keys) -> Floats:
    return (0x7FFFFFFF - (keys >> 32)).astype(np.uint32).view(np.float32)


@kernel
def ascending_key(distance: Any, tie_break: Any) -> Any:
    """The bits of floats that are not negative rise with their values."""
    bits = np.uint64(np.float32(distance).view(np.uint32)) & np.uint64(0x7FFFFFFF)
    return bits << np.uint64(32) | np.uint64(tie_break)


@kernel
def key(score: Any, tie_break: Any) -> Any:
    """Lower is better."""
    return ascending_key(score, tie_break) ^ np.uint64(0x7FFFFFFF << 32)


@kernel
def select(keys: Keys, count: int) -> None:
    """Move the `count` lowest of distinct keys to the front. Quickselect, without branches."""
    low, high = 0, len(keys)
    while low < count < high:
        middle = (low + high) // 2
        pivot, keys[middle] = keys[middle], keys[high - 1]
        split = low
        for position in range(low, high - 1):
            moved = keys[position]
            keys[position], keys[split] = keys[split], moved
            split += moved < pivot
        keys[high - 1] = keys[split]
        keys[split] = pivot
        low, high = (split + 1, high) if split < count else (low, split)


@kernel
def _keys(scores: Floats) -> Keys:
    keys = np.empty(scores.shape, np.uint64)
    for i in range(len(scores)):
        for position in range(scores.shape[1]):
            keys[i, position] = key(scores[i, position], position)
    return keys
