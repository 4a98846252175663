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
        life, betti = curves([quantised(s.reshape(-1, s.shape[2])) for s in signals])
        both = np.concatenate([life, np.sqrt(betti)], axis=1).reshape(len(signals), len(panel), -1)
        return np.concatenate(list(both), axis=1)


@kernel
def quantised(rows: Floats) -> Floats:
    levels = np.ones_like(rows)
    for i in range(len(rows)):
        low, high = np.float64(rows[i].min()), np.float64(rows[i].max())
        for t in range(rows.shape[1] if high > low else 0):
            levels[i, t] = np.rint(1 + (LEVELS - 1) * (rows[i, t] - low) / (high - low))
    return levels


def curves(blocks: list[Floats]) -> tuple[Floats, Floats]:
    """Stabilized life and Betti curves of each quantised row, from its sublevel-set diagram."""
    diagrams = _on_a_line().transform([row for block in blocks for row in block])
    tops = np.concatenate([block.max(axis=1) for block in blocks])
    return _sum_bars(np.concatenate(diagrams), np.array(list(map(len, diagrams))), tops)


@cache
def _on_a_line() -> Any:
    # It imports scikit-learn, which a start need not wait for.
    from gudhi.sklearn.cubical_persistence import CubicalPersistence

    return CubicalPersistence(homology_dimensions=0).fit([])


@kernel
def _sum_bars(bars: Floats, sizes: Ints, tops: Floats) -> tuple[Floats, Floats]:
    life = np.zeros((len(sizes), LEVELS), np.float32)
    betti = np.zeros((len(sizes), LEVELS), np.float32)
    first = 0
    for i in range(len(sizes)):
        total = 0
        for b in range(first, first + sizes[i]):
            # The bar that never dies ends at the maximum, so a flat series has only an empty bar.
            birth, death = int(bars[b, 0]), int(min(bars[b, 1], tops[i]))
            total += death - birth
            for level in range(birth, death):
                life[i, level] += death - birth
                betti[i, level] += 1
        for level in range(LEVELS):
            life[i, level] /= max(total, 1)
        first += sizes[i]
    return life, betti
