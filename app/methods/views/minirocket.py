"""MiniRocket (Dempster, Schmidt and Webb, 2021): how often fixed kernels exceed learned biases."""

from itertools import combinations
from typing import Literal

import numpy as np
from pydantic import Field

from app.methods.arrays import Arrays, Floats, Ints
from app.methods.parallel import kernel
from app.methods.views.base import View
from app.methods.views.convolution import TAPS, convolve, draw_mixtures, mix, widest_dilation

WEIGHTS = np.array(
    [
        [2 if tap in raised else -1 for tap in range(TAPS)]
        for raised in combinations(range(TAPS), 3)
    ],
    np.float32,
)
MAX_DILATIONS = 32
# A kernel's biases are quantiles of its responses at this many places in this many series.
BIAS_EXAMPLES, BIAS_POSITIONS = 16, 32
GOLDEN_RATIO = (1 + 5**0.5) / 2


class MiniRocket(View):
    """The share of time that each of 84 dilated kernels responds above a bias."""

    kind: Literal["minirocket"]
    biases_per_kernel: int = Field(32, ge=1, le=240, description="Gives 84 times as many features.")

    def fit(self, sample: Floats) -> Arrays:
        random = np.random.default_rng(0)
        count, channels, length = sample.shape
        steps = min(self.biases_per_kernel, MAX_DILATIONS)
        spread = np.geomspace(1, widest_dilation(length), steps).astype(np.int64)
        dilations, shares = np.unique(np.resize(spread, self.biases_per_kernel), return_counts=True)
        dilations, shares = dilations.repeat(len(WEIGHTS)), shares.repeat(len(WEIGHTS))
        mixtures = draw_mixtures(random, len(dilations), channels)
        examples = random.integers(count, size=(len(dilations), BIAS_EXAMPLES))
        positions = random.integers(length, size=(BIAS_EXAMPLES, BIAS_POSITIONS))
        responses = np.sort(_sample_responses(sample, dilations, mixtures, examples, positions))
        levels = np.arange(1, shares.sum() + 1) * GOLDEN_RATIO % 1
        owners = np.arange(len(dilations)).repeat(shares)
        biases = responses[owners, (levels * responses.shape[1]).astype(np.int64)]
        # Quantised data repeats a response exactly, and rounding must not decide the comparison.
        biases += 1e-4 * responses.std(axis=1)[owners]
        return {"dilations": dilations, "mixtures": mixtures, "shares": shares, "biases": biases}

    def features(self, panel: Floats, state: Arrays) -> Floats:
        return _shares_above(
            panel, state["dilations"], state["mixtures"], state["shares"], state["biases"]
        )


@kernel
def _sample_responses(
    sample: Floats, dilations: Ints, mixtures: Ints, examples: Ints, positions: Ints
) -> Floats:
    length = sample.shape[2]
    padded, response = np.zeros(3 * length, np.float32), np.empty(length, np.float32)
    found = np.empty((len(dilations), positions.size), np.float32)
    for k in range(len(dilations)):
        for e in range(len(positions)):
            mix(sample[examples[k, e]], mixtures[k], padded)
            convolve(padded, WEIGHTS[k % len(WEIGHTS)], dilations[k], response)
            for p in range(positions.shape[1]):
                found[k, e * positions.shape[1] + p] = response[positions[e, p]]
    return found


@kernel
def _shares_above(
    panel: Floats, dilations: Ints, mixtures: Ints, shares: Ints, biases: Floats
) -> Floats:
    count, channels, length = panel.shape
    padded, response = np.zeros(3 * length, np.float32), np.empty(length, np.float32)
    features = np.empty((count, len(biases)), np.float32)
    for i in range(count):
        column = 0
        for k in range(len(dilations)):
            if k == 0 or channels > 1:
                mix(panel[i], mixtures[k], padded)
            convolve(padded, WEIGHTS[k % len(WEIGHTS)], dilations[k], response)
            # Every other kernel ignores the positions where it overhangs the series.
            margin = 4 * dilations[k] * ((k + k // len(WEIGHTS)) % 2)
            counted = response[margin : length - margin]
            for _ in range(shares[k]):
                bias, above = biases[column], np.float32(0)
                for t in range(len(counted)):
                    above += np.float32(counted[t] > bias)
                features[i, column] = above / len(counted)
                column += 1
    return features
