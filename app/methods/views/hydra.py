"""Hydra (Dempster, Schmidt and Webb, 2023): random kernels compete at every time step."""

from typing import Literal

import numpy as np
from pydantic import Field

from app.methods.arrays import Arrays, Floats, Ints
from app.methods.parallel import kernel
from app.methods.views.base import View
from app.methods.views.convolution import TAPS, convolve, draw_mixtures, mix, widest_dilation

RIVALS = 8


class Hydra(View):
    """How much each kernel wins, and how often it loses, in groups of eight random kernels."""

    kind: Literal["hydra"]
    groups: int = Field(64, ge=2, le=128, description="Groups per dilation; half see the slope.")

    def fit(self, sample: Floats) -> Arrays:
        random = np.random.default_rng(0)
        _, channels, length = sample.shape
        dilations = (2 ** np.arange(int(np.log2(widest_dilation(length))) + 1)).repeat(self.groups)
        weights = random.normal(size=(len(dilations), RIVALS, TAPS))
        weights -= weights.mean(axis=2, keepdims=True)
        weights /= np.abs(weights).sum(axis=2, keepdims=True)
        return {
            "dilations": dilations,
            "mixtures": draw_mixtures(random, len(dilations), channels),
            "weights": weights.astype(np.float32),
        }

    def features(self, panel: Floats, state: Arrays) -> Floats:
        slopes = np.zeros_like(panel)
        slopes[..., 1:] = panel[..., 1:] - panel[..., :-1]
        counts = _compete(panel, slopes, state["dilations"], state["mixtures"], state["weights"])
        return counts.reshape(len(panel), -1)


@kernel
def _compete(
    panel: Floats, slopes: Floats, dilations: Ints, mixtures: Ints, weights: Floats
) -> Floats:
    count, _, length = panel.shape
    padded, responses = np.zeros(3 * length, np.float32), np.empty((RIVALS, length), np.float32)
    highest, lowest = np.empty(length, np.float32), np.empty(length, np.float32)
    counts = np.empty((count, len(dilations), RIVALS, 2), np.float32)
    zero = np.float32(0)
    for i in range(count):
        for g in range(len(dilations)):
            mix(slopes[i] if g % 2 else panel[i], mixtures[g], padded)
            highest[:], lowest[:] = -np.inf, np.inf
            for r in range(RIVALS):
                response = responses[r]
                convolve(padded, weights[g, r], dilations[g], response)
                for t in range(length):
                    value, high, low = response[t], highest[t], lowest[t]
                    highest[t] = value if value > high else high
                    lowest[t] = value if value < low else low
            for r in range(RIVALS):
                response, won, lost = responses[r], zero, zero
                for t in range(length):
                    value, high, low = response[t], highest[t], lowest[t]
                    won += value if value == high else zero
                    # On a flat stretch all respond with rounding noise, and nobody loses.
                    lost += np.float32((value == low) & (high - low > np.float32(1e-5)))
                counts[i, g, r, 0], counts[i, g, r, 1] = np.sqrt(max(won, zero)), np.sqrt(lost)
    return counts
