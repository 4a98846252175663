"""Vectors that users have computed themselves."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from app.limits import MAX_DIMENSIONS
from app.methods.arrays import Arrays, Floats, root_mean_square
from app.methods.series import Series
from app.methods.views.base import Reader


class Vector(Reader):
    """The `vector` sent with each series. Alone, it is compared as it is."""

    kind: Literal["vector"]
    dimensions: int = Field(ge=1, le=MAX_DIMENSIONS)
    unit_length: bool = Field(False, description="Scale to length 1, which ranks by cosine.")

    standardise: ClassVar[bool] = False

    def read(self, series: Series) -> Floats:
        assert series.vector is not None
        if not self.unit_length:
            return series.vector
        length = root_mean_square(series.vector, axis=0).item() * self.dimensions**0.5
        unit: Floats = series.vector / (length or 1)
        return unit

    def fit(self, sample: Floats) -> Arrays:
        centre = np.median(sample, axis=0)
        return {"centre": centre, "scale": root_mean_square(sample - centre, axis=(0, 1))}

    def features(self, panel: Floats, state: Arrays) -> Floats:
        scaled = (panel - state["centre"]) / (state["scale"].item() or 1)
        features: Floats = scaled.clip(-1e12, 1e12).astype(np.float32)
        return features
