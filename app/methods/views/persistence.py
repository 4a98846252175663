"""Persistence curves (Chung and Lawson): a summary of a series' valleys and their depths."""

from functools import cache
from typing import Any, Literal

import numpy as np

from app.methods.arrays import Arrays, Floats, Ints
from app.methods.parallel import kernel
from app.methods.views.base import View
from app.methods.views.signal import smooth_slopes

# Values are quantised to 1..LEVELS, and curves are sampled at 0..LEVELS - 1.
LEVELS = 101


class Persistence(View):
    """The stabilized life curve and the Betti curve, of a series and of its slope."""

    kind: Literal["persistence"]

    def prepare(self) -> None:
        _on_a_line()

    def features(self, panel: Floats, state: Arrays) -> Floats:
        signals = (panel, smooth_slopes(panel))
        rows = [row for signal in signals for row in quantised(signal).reshape(-1, signal.shape[2])]
        life, betti = curves(rows)
        both = np.hstack([life, np.sqrt(betti)]).reshape(len(signals), len(panel), -1)
        return np.hstack(list(both))


def quantised(values: Floats) -> Floats:
    low = values.min(axis=-1, keepdims=True)
    extent = values.max(axis=-1, keepdims=True) - low
    levels: Floats = np.round(1 + (LEVELS - 1) * (values - low) / np.where(extent > 0, extent, 1))
    return levels


def curves(rows: list[Floats]) -> tuple[Floats, Floats]:
    """Stabilized life and Betti curves of quantised rows, from their sublevel-set diagrams."""
    diagrams = _on_a_line().transform(rows)
    sizes = np.array([len(diagram) for diagram in diagrams])
    tops = np.array([row.max() for row in rows]).repeat(sizes)
    # The bar that never dies ends at the maximum, so a flat series has only an empty bar.
    bars = np.minimum(np.concatenate(diagrams), tops[:, None]).astype(np.int64)
    return _sum_bars(bars, sizes)


@cache
def _on_a_line() -> Any:
    # It imports scikit-learn, which a start need not wait for.
    from gudhi.sklearn.cubical_persistence import CubicalPersistence

    return CubicalPersistence(homology_dimensions=0).fit([])


@kernel
def _sum_bars(bars: Ints, sizes: Ints) -> tuple[Floats, Floats]:
    life = np.zeros((len(sizes), LEVELS), np.float32)
    betti = np.zeros((len(sizes), LEVELS), np.float32)
    first = 0
    for i in range(len(sizes)):
        total = 0
        for b in range(first, first + sizes[i]):
            birth, death = bars[b, 0], bars[b, 1]
            total += death - birth
            for level in range(birth, death):
                life[i, level] += death - birth
                betti[i, level] += 1
        for level in range(LEVELS):
            life[i, level] /= max(total, 1)
        first += sizes[i]
    return life, betti
