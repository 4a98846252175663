"""The stretch of values that is searched for."""

from typing import NamedTuple, Self

import numpy as np

from app.methods.arrays import Floats, root_mean_square
from app.methods.layout import z_normalised


class Pattern(NamedTuple):
    """Arrays have a row or an entry per channel. A flat channel's shape is all zeros."""

    values: Floats
    shapes: Floats
    means: Floats
    deviations: Floats
    by_shape: bool

    @classmethod
    def of(cls, values: Floats, by_shape: bool) -> Self:
        values = np.array(values, order="C")
        steps = values - values[:, :1]
        means = steps.mean(axis=1, keepdims=True)
        deviations = root_mean_square(steps - means, axis=1)[:, 0]
        return cls(values, z_normalised(values), values[:, 0] + means[:, 0], deviations, by_shape)

    @property
    def length(self) -> int:
        return int(self.values.shape[1])
