"""Series in the forms that distances compare, packed into one array."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from app.methods.arrays import Floats, Ints
from app.methods.growing import Growing
from app.methods.intake import RAW_MAX_NUMBERS, Layout
from app.methods.layout import VALUE_LIMIT
from app.methods.series import Series
from app.methods.topology import Diagrams

# Normalised at the collection's length or at their own, their stabilized life curves, or the
# vectors of the collection's views.
Form = Literal["even", "own", "curve", "vector"]


class Shapes(NamedTuple):
    """Row i is a (channel, time) array at `starts[i]`. A length of 0 marks one that is gone."""

    values: Floats
    starts: Ints
    lengths: Ints

    @classmethod
    def of_vectors(cls, vectors: Floats) -> "Shapes":
        count, width = vectors.shape
        return cls(vectors.ravel(), np.arange(count) * width, np.full(count, width))

    def row(self, row: int, channels: int) -> Floats:
        start = self.starts[row]
        return self.values[start : start + channels * self.lengths[row]].reshape(channels, -1)


def shape_of(layout: Layout, form: Form, series: Series) -> Floats:
    grid = layout.grid
    own = max(len(channel.values) for channel in series.channels)
    length = min(own, RAW_MAX_NUMBERS // len(grid.channels))
    grid = replace(grid, length=grid.full_length if form == "even" else length)
    if form == "curve":
        return Diagrams.of([np.nan_to_num(grid([series])[0])]).curve("stabilized_life")
    scaled: Floats = layout.scaling(grid([series]))[0]
    return scaled.clip(-VALUE_LIMIT, VALUE_LIMIT).astype(_dtype(layout, form))


def _dtype(layout: Layout, form: Form) -> DTypeLike:
    # Where raw levels count, float32 would lose small differences beside a large offset.
    return np.float32 if form == "curve" or layout.scaling.normalize == "series" else np.float64


class ShapeList:
    """Only ever appended to, so `shapes` stays valid while it grows."""

    def __init__(self, layout: Layout, form: Form) -> None:
        self._values, self._starts = Growing(_dtype(layout, form)), Growing(np.int64)
        self._lengths = Growing(np.int64)
        self.shapes = Shapes(self._values.array, self._starts.array, self._lengths.array)

    def extend(self, shapes: Iterable[Floats | None]) -> None:
        """None stands for a series that is gone."""
        absent = np.empty((1, 0), self._values.array.dtype)
        rows = [absent if shape is None else shape for shape in shapes]
        sizes = np.array([row.size for row in rows], np.int64)
        self._starts.extend(len(self._values) + sizes.cumsum() - sizes)
        self._values.extend(np.concatenate([absent, *rows], axis=None))
        self._lengths.extend([row.shape[1] for row in rows])
        self.shapes = Shapes(self._values.array, self._starts.array, self._lengths.array)
