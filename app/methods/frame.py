"""Where a collection's vectors lie, and how widely they are spread."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.methods.arrays import Arrays, Floats, distinct_rows, ordinary, root_mean_square
from app.methods.parallel import exact_kernel

# Drift is judged on at most this many vectors.
MEASURED = 16_384
# In spreads. A new group of about a twelfth of the collection moves its centre this far.
DRIFT_SHIFT = 0.06
DRIFT_STRETCH = 1.25
# In spreads. Fits float16, in which an approximate index holds its vectors.
COORDINATE_LIMIT = 6e4


@dataclass(frozen=True)
class Frame:
    centre: Floats
    spread: float

    @classmethod
    def of(cls, vectors: Floats) -> Self:
        if len(vectors) > MEASURED:
            vectors = vectors[np.random.default_rng(0).choice(len(vectors), MEASURED, False)]
        distinct = vectors[distinct_rows(vectors)[0]].astype(np.float64)
        distinct = distinct[ordinary(np.abs(distinct - np.median(distinct, axis=0)).max(axis=1))]
        centre = distinct.mean(axis=0)
        deviation = root_mean_square(distinct - centre, axis=(0, 1)).item()
        return cls(centre, deviation * len(centre) ** 0.5 or 1.0)

    @classmethod
    def restore(cls, arrays: Arrays) -> Self:
        return cls(arrays["centre"], float(arrays["spread"][0]))

    def arrays(self) -> Arrays:
        return {"centre": self.centre, "spread": np.array([self.spread])}

    def place(self, vectors: Floats) -> Floats:
        """In spreads from the centre, as float32: an offset or a tiny scale costs no precision."""
        return _placed(vectors, self.centre, self.spread)

    def drifted_to(self, other: "Frame") -> bool:
        shift = np.linalg.norm(other.centre - self.centre) / self.spread
        stretch = max(other.spread / self.spread, self.spread / other.spread)
        return bool(shift > DRIFT_SHIFT or stretch > DRIFT_STRETCH)


@exact_kernel
def _placed(vectors: Floats, centre: Floats, spread: float) -> Floats:
    placed = np.empty(vectors.shape, np.float32)
    for row in range(len(vectors)):
        for column in range(len(centre)):
            offset = (vectors[row, column] - centre[column]) / spread
            placed[row, column] = min(max(offset, -COORDINATE_LIMIT), COORDINATE_LIMIT)
    return placed
