"""Persistence diagrams of series, and the curves that Chung and Lawson derive from them."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from app.methods.arrays import Floats, Ints, Mask
from app.methods.parallel import exact_kernel, kernel

# Values are quantised to 1..LEVELS, and curves are sampled at 0..LEVELS - 1.
LEVELS = 101

Curve = Literal[
    "betti",
    "life",
    "midlife",
    "multiplicative_life",
    "normalized_betti",
    "stabilized_life",
    "normalized_midlife",
    "normalized_multiplicative_life",
    "betti_entropy",
    "life_entropy",
    "midlife_entropy",
    "multiplicative_life_entropy",
    "landscapes",
]
COUNT, LIFE, MIDLIFE, RATIO = range(4)
PLAIN, NORMALIZED, ENTROPY = range(3)
# Each curve's weight for a bar, and the form in which the weights are added up.
CURVES: dict[Curve, tuple[int, int]] = {
    "betti": (COUNT, PLAIN),
    "life": (LIFE, PLAIN),
    "midlife": (MIDLIFE, PLAIN),
    "multiplicative_life": (RATIO, PLAIN),
    "normalized_betti": (COUNT, NORMALIZED),
    "stabilized_life": (LIFE, NORMALIZED),
    "normalized_midlife": (MIDLIFE, NORMALIZED),
    "normalized_multiplicative_life": (RATIO, NORMALIZED),
    "betti_entropy": (COUNT, ENTROPY),
    "life_entropy": (LIFE, ENTROPY),
    "midlife_entropy": (MIDLIFE, ENTROPY),
    "multiplicative_life_entropy": (RATIO, ENTROPY),
}


class Diagrams(NamedTuple):
    """Series i has the (birth, death) rows `bars[starts[i]:starts[i + 1]]`."""

    bars: Ints
    starts: Ints

    @classmethod
    def of(cls, blocks: Sequence[Floats], infinite_bar: bool = True) -> Self:
        """Of the sublevel sets of each block's rows."""
        levels = list(map(quantised, blocks))
        found = on_a_line().transform([row for block in levels for row in block])
        kept = np.concatenate([block.max(axis=1) > 1 for block in levels]) & infinite_bar
        return cls(*_whole_bars(np.concatenate(found), np.array(list(map(len, found))), kept))

    def curve(self, name: Curve, landscapes: int = 1) -> Floats:
        """A row per series. Landscapes stand side by side in it."""
        if name == "landscapes":
            return _landscapes(self.bars, self.starts, landscapes).reshape(-1, landscapes * LEVELS)
        return _curve(self.bars, self.starts, *CURVES[name])


@cache
def on_a_line() -> Any:
    # It imports scikit-learn, which a start need not wait for.
    from gudhi.sklearn.cubical_persistence import CubicalPersistence

    return CubicalPersistence(homology_dimensions=0).fit([])


@exact_kernel
def quantised(rows: Floats) -> Floats:
    levels = np.ones(rows.shape, np.float32)
    for i in range(len(rows)):
        low, high = np.float64(rows[i].min()), np.float64(rows[i].max())
        for t in range(rows.shape[1] if high > low else 0):
            levels[i, t] = np.rint(1 + (LEVELS - 1) * (rows[i, t] - low) / (high - low))
    return levels


@kernel
def _whole_bars(found: Floats, sizes: Ints, infinite_bars: Mask) -> tuple[Ints, Ints]:
    """The bar that never dies ends at the top level, or is dropped, as it is in a flat series."""
    bars, starts = np.empty((len(found), 2), np.int64), np.zeros(len(sizes) + 1, np.int64)
    first = count = 0
    for i in range(len(sizes)):
        for b in range(first, first + sizes[i]):
            bars[count, 0], bars[count, 1] = found[b, 0], min(found[b, 1], LEVELS)
            count += infinite_bars[i] or found[b, 1] <= LEVELS
        first, starts[i + 1] = first + sizes[i], count
    return bars[:count], starts


@kernel
def _weight(birth: int, death: int, kind: int) -> float:
    return (1.0, float(death - birth), (birth + death) / 2, death / birth)[kind]


@kernel
def _curve(bars: Ints, starts: Ints, kind: int, form: int) -> Floats:
    curves, sums = np.empty((len(starts) - 1, LEVELS), np.float32), np.empty(LEVELS)
    # The Betti curve is normalised by the bars' total life, not by their number.
    divisor = LIFE if kind == COUNT and form == NORMALIZED else kind
    for i in range(len(curves)):
        total, sums[:] = 0.0, 0
        for b in range(starts[i], starts[i + 1]):
            total += _weight(bars[b, 0], bars[b, 1], divisor)
        for b in range(starts[i], starts[i + 1]):
            weight = _weight(bars[b, 0], bars[b, 1], kind) / (1 if form == PLAIN else total)
            weight = -weight * np.log(weight) if form == ENTROPY else weight
            for level in range(np.uint64(bars[b, 0]), np.uint64(bars[b, 1])):
                sums[level] += weight
        for level in range(LEVELS):
            curves[i, level] = sums[level]
    return curves


@kernel
def _landscapes(bars: Ints, starts: Ints, count: int) -> Floats:
    tops = np.zeros((len(starts) - 1, count, LEVELS), np.float32)
    for i in range(len(tops)):
        for b in range(starts[i], starts[i + 1]):
            for level in range(bars[b, 0], bars[b, 1]):
                height = np.float32(min(level - bars[b, 0], bars[b, 1] - level))
                for place in range(count):
                    held = tops[i, place, level]
                    tops[i, place, level], height = max(held, height), min(held, height)
    return tops
