"""ROCKET (Dempster, Petitjean and Webb, 2020): random kernels, each pooled in two ways."""

from typing import Literal

import numpy as np
from pydantic import Field

from app.methods.arrays import Arrays, Floats, Ints
from app.methods.parallel import kernel
from app.methods.views.base import View
from app.methods.views.convolution import draw_mixtures, mix

SIZES = (7, 9, 11)


class Rocket(View):
    """The maximum of each random kernel's response, and the share of it that is positive."""

    kind: Literal["rocket"]
    kernels: int = Field(10_000, ge=10, le=20_000)
    pooling: Literal["both", "maximum", "positives"] = "both"

    def fit(self, sample: Floats) -> Arrays:
        random, (_, channels, length) = np.random.default_rng(0), sample.shape
        sizes = random.choice(SIZES, self.kernels)
        used = np.arange(max(SIZES)) < sizes[:, None]
        weights = random.normal(size=used.shape)
        weights = (weights - weights.mean(axis=1, keepdims=True, where=used)) * used
        dilations = (((length - 1) / (sizes - 1)) ** random.random(self.kernels)).astype(np.int64)
        paddings = (sizes - 1) * dilations // 2 * random.integers(2, size=self.kernels)
        return {
            "shapes": np.column_stack([sizes, dilations, paddings]),
            "weights": weights.astype(np.float32),
            "biases": random.uniform(-1, 1, self.kernels).astype(np.float32),
            "mixtures": draw_mixtures(random, self.kernels, channels),
        }

    def features(self, panel: Floats, state: Arrays) -> Floats:
        pooled = _pool(panel, state["shapes"], state["weights"], state["biases"], state["mixtures"])
        if self.pooling == "both":
            return pooled.reshape(len(panel), -1)
        return pooled[:, int(self.pooling == "positives")].copy()


@kernel
def _pool(panel: Floats, shapes: Ints, weights: Floats, biases: Floats, mixtures: Ints) -> Floats:
    count, channels, length = panel.shape
    padded, response = np.zeros(3 * length, np.float32), np.empty(length, np.float32)
    pooled = np.empty((count, 2, len(biases)), np.float32)
    for i in range(count):
        for k in range(len(biases)):
            if k == 0 or channels > 1:
                mix(panel[i], mixtures[k], padded)
            size, dilation, padding = shapes[k, 0], shapes[k, 1], shapes[k, 2]
            steps = length + 2 * padding - (size - 1) * dilation
            response[:] = biases[k]
            for tap in range(size):
                weight, values = weights[k, tap], padded[length - padding + tap * dilation :]
                for t in range(steps):
                    response[t] += weight * values[t]
            highest, positives = response[0], 0
            for t in range(steps):
                highest = max(highest, response[t])
                positives += response[t] > 0
            pooled[i, 0, k], pooled[i, 1, k] = highest, positives / steps
    return pooled
