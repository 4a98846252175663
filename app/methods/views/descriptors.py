"""Classic descriptors of a series' outline: beam angles, and Fourier and wavelet coefficients."""

from typing import ClassVar, Literal

import numpy as np
import pywt
from pydantic import Field, field_validator

from app.methods.arrays import Arrays, Floats
from app.methods.views.base import View

# The default reach, as a share of the length times the usual deviation.
REACH_SHARE = 0.09


class BeamAngles(View):
    """At each point, the angle between the chords to the points before and after it."""

    kind: Literal["beam_angles"]
    reach: int | None = Field(
        None, ge=1, le=512, description="Steps to each chord's end. By default 9% of the length."
    )

    standardise: ClassVar[bool] = False

    def fit(self, sample: Floats) -> Arrays:
        length = sample.shape[2]
        reach = self.reach or int(round(REACH_SHARE * length * float(sample.std(axis=2).mean()), 1))
        return {"reach": np.clip([reach], 1, (length - 1) // 2)}

    def features(self, panel: Floats, state: Arrays) -> Floats:
        reach = int(state["reach"][0])
        slopes = (panel[..., reach:] - panel[..., :-reach]) / reach
        before, after = slopes[..., :-reach], slopes[..., reach:]
        angles = np.arctan2(np.abs(after - before), np.abs(1 + before * after))
        degrees: Floats = np.degrees(angles).reshape(len(panel), -1)
        return degrees


class Dft(View):
    """The leading Fourier coefficients."""

    kind: Literal["dft"]
    values: int = Field(32, ge=1, le=1024, description="How many real numbers are kept.")
    phase: bool = Field(True, description="Without it, magnitudes, which ignore a shift in time.")

    standardise: ClassVar[bool] = False

    def features(self, panel: Floats, state: Arrays) -> Floats:
        spectra = np.fft.rfft(panel, norm="ortho")
        # The first coefficient has no imaginary part.
        parts = np.delete(spectra.view(np.float32), 1, axis=2) if self.phase else np.abs(spectra)
        return parts[..., : min(self.values, panel.shape[2])].reshape(len(panel), -1)


class Dwt(View):
    """The coefficients of a discrete wavelet transform."""

    kind: Literal["dwt"]
    wavelet: str = Field("haar", max_length=16, description="A discrete wavelet of PyWavelets.")
    levels: int = Field(1, ge=1, le=10)
    part: Literal["approximation", "detail"] = Field(
        "approximation", description="Of the last level."
    )

    standardise: ClassVar[bool] = False

    @field_validator("wavelet")
    @classmethod
    def _check(cls, name: str) -> str:
        if name not in pywt.wavelist(kind="discrete"):
            raise ValueError("it is not a discrete wavelet such as haar, db4, sym5 or coif1")
        return name

    def features(self, panel: Floats, state: Arrays) -> Floats:
        for _ in range(self.levels):
            panel, detail = pywt.dwt(panel, self.wavelet, mode="symmetric")
        chosen: Floats = detail if self.part == "detail" else panel
        return chosen.reshape(len(chosen), -1)
