"""Persistence curves as a view."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.methods import topology
from app.methods.arrays import Arrays, Floats
from app.methods.topology import CURVES, Curve, Diagrams
from app.methods.views.base import View
from app.methods.views.signal import smooth_slopes


class Persistence(View):
    """Curves that summarise a series' valleys and their depths. They ignore order and speed."""

    kind: Literal["persistence"]
    curves: Annotated[list[Curve], Field(min_length=1, max_length=len(CURVES) + 1)] = Field(
        ["stabilized_life", "betti"]
    )
    landscapes: int = Field(5, ge=1, le=20, description="How many, if `curves` has them.")
    slope: bool = Field(True, description="Also describe the series' smoothed slope.")
    infinite_bar: bool = Field(True, description="Keep the lowest valley, ending at the maximum.")

    def prepare(self) -> None:
        topology.on_a_line()

    def features(self, panel: Floats, state: Arrays) -> Floats:
        signals = (panel, smooth_slopes(panel)) if self.slope else (panel,)
        diagrams = Diagrams.of([s.reshape(-1, s.shape[2]) for s in signals], self.infinite_bar)
        curves = [diagrams.curve(name, self.landscapes) for name in self.curves]
        # Counts of valleys vary more the larger they are, which a root evens out.
        evened = [
            np.sqrt(c) if n == "betti" else c for n, c in zip(self.curves, curves, strict=True)
        ]
        by_signal = np.concatenate(evened, axis=1).reshape(len(signals), len(panel), -1)
        return np.concatenate(list(by_signal), axis=1)
