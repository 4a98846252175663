"""MiniRocket (Dempster, Schmidt and Webb, 2021): how often fixed kernels exceed learned biases."""

from itertools import combinations
from typing import Literal

import numpy as np
from pydantic import Field

from app.methods.arrays import Arrays, Floats, Ints
from app.methods.parallel import kernel
from app.methods.prefetch import CACHE_LINE
from app.methods.views.base import View
from app.methods.views.convolution import TAPS, convolve, draw_mixtures, mix, widest_dilation

RAISED = np.array(list(combinations(range(TAPS), 3)))
WEIGHTS = (3 * np.eye(TAPS)[RAISED].sum(axis=1) - 1).astype(np.float32)
# Rows are padded to whole turns of a vectorised loop.
VECTOR_STEP = 64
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
    """A response is three times the sum of three shifted copies, less the sum of all nine."""
    count, channels, length = panel.shape
    turns = -(-length // VECTOR_STEP)
    width = turns * VECTOR_STEP
    copies = _aligned(channels * (TAPS + 2) * width).reshape(channels, TAPS + 2, width)
    response = _aligned(width)
    features = np.empty((count, len(biases)), np.float32)
    for i in range(count):
        column = np.uint64(0)
        for k in range(len(dilations)):
            number, margin = k % len(RAISED), 4 * dilations[k]
            if number == 0:
                _shift(panel[i], dilations[k], copies)
            # Every other kernel ignores the positions where it overhangs the series.
            inner, (a, b, d) = (k + k // len(RAISED)) % 2, RAISED[number]
            c = mixtures[k, 0]
            for t in range(width):
                raised = copies[c, a, t] + copies[c, b, t] + copies[c, d, t]
                response[t] = raised - copies[c, TAPS + inner, t]
            for place in range(1, mixtures.shape[1]):
                c = mixtures[k, place]
                for t in range(width if c >= 0 else 0):
                    raised = copies[c, a, t] + copies[c, b, t] + copies[c, d, t]
                    response[t] += raised - copies[c, TAPS + inner, t]
            share = np.float32(1 / (length - 2 * margin * inner))
            for _ in range(shares[k]):
                bias, above = biases[column], np.int32(0)
                for t in range(turns * VECTOR_STEP):
                    above = np.int32(above + np.int32(response[t] > bias))
                features[i, column] = np.float32(above) * share
                column += np.uint64(1)
    return features


@kernel
def _shift(series: Floats, dilation: int, copies: Floats) -> None:
    """Nine copies, and their sum with and without the edges: infinite where nothing counts."""
    length = series.shape[1]
    for c in range(len(series)):
        total, inner = copies[c, TAPS], copies[c, TAPS + 1]
        total[:] = 0
        for tap in range(TAPS):
            step = (tap - TAPS // 2) * dilation
            source, ahead = series[c, max(step, 0) :], max(-step, 0)
            copies[c, tap] = 0
            copy, summed = copies[c, tap, ahead:], total[ahead:]
            for t in range(length - abs(step)):
                copy[t] = np.float32(3) * source[t]
                summed[t] += source[t]
        total[length:], inner[:] = np.inf, np.inf
        for t in range(4 * dilation, length - 4 * dilation):
            inner[t] = total[t]


@kernel
def _aligned(size: int) -> Floats:
    """Starts on a cache line, so that no vector load straddles two."""
    spare = np.empty(size + CACHE_LINE // 4, np.float32)
    start = -np.int64(spare.ctypes.data) % CACHE_LINE // 4
    return spare[start : start + size]
