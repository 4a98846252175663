"""Spectra of long oscillating signals, from their samples as sent and not from the common grid."""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import fft
from scipy.ndimage import map_coordinates, uniform_filter1d

from app.methods.arrays import Arrays, Floats
from app.methods.series import Channel, Series, gap_limit, on_grid
from app.methods.views.base import Reader
from app.methods.views.device import on_device
from app.methods.views.image import Image

if TYPE_CHECKING:
    from torch import Tensor

# A long recording is judged by this many segments, spread evenly over it.
MAX_SEGMENTS = 128
# Bounds on a series' rate as a multiple of the view's, and the difference that counts as none.
STRIDES, SAME_RATE = (1e-9, 1e6), 1e-6
# Power this far below a spectrum's mean is rounding noise.
DYNAMIC_RANGE, SILENCE = 1e-8, 1e-20
# In cycles per sample. Impacts ring high, above the tones of shafts, and repeat slowly.
CARRIER_FLOOR, ENVELOPE_CEILING = 0.1, 0.05


class Signal(NamedTuple):
    """Even samples, of which `stride` pass for each one at the view's rate."""

    values: Floats
    stride: float = 1.0

    @property
    def length(self) -> int:
        return int((len(self.values) - 1) / self.stride) + 1

    def segments(self, size: int, count: int | None = None) -> Floats:
        """Spread evenly from its start to its end. By default they overlap by half."""
        size = min(size, self.length)
        count = count or min(2 * (self.length - size) // size + 1, MAX_SEGMENTS)
        starts = np.linspace(0, self.length - size, count).astype(np.int64)
        if self.stride == 1:
            return np.lib.stride_tricks.sliding_window_view(self.values, size)[starts]
        # Averaging over a stride damps what the lower rate would alias.
        smooth = uniform_filter1d(self.values, max(1, round(self.stride)))
        places = (starts[:, None] + np.arange(size)) * self.stride
        parts: Floats = map_coordinates(smooth, places[None], order=1, mode="nearest")
        return parts


class Spectral(Reader):
    sample_rate: float | None = Field(
        None,
        gt=0,
        le=1e12,
        description="In hertz. Series with times are resampled to it. Without it, times are "
        "ignored and frequencies are in cycles per sample.",
    )
    max_frequency: float | None = Field(None, gt=0, description="The highest that is compared.")

    standardise: ClassVar[bool] = False

    @model_validator(mode="after")
    def _check_ceiling(self) -> Self:
        if not 1e-6 <= self.cycles(self.max_frequency, 0.5) <= 0.5:
            raise ValueError("max_frequency lies between a millionth and half of sample_rate")
        return self

    def read(self, series: Series) -> Floats:
        return np.array([self.spectrum(self._even(c)) for c in series.channels], np.float32)

    @abstractmethod
    def spectrum(self, signal: Signal) -> Floats: ...

    def features(self, panel: Floats, state: Arrays) -> Floats:
        return panel.reshape(len(panel), -1)

    def cycles(self, frequency: float | None, default: float) -> float:
        return default if frequency is None else frequency / (self.sample_rate or 1)

    def decibels(self, power: Floats, ceiling: float) -> Floats:
        """Up to the highest frequency, which by default is `ceiling`."""
        kept = int(2 * self.cycles(self.max_frequency, ceiling) * (power.shape[-1] - 1)) + 1
        floored: Floats = power[..., : max(kept, 2)] + DYNAMIC_RANGE * power.mean() + SILENCE
        return 10 * np.log10(floored)

    def _even(self, channel: Channel) -> Signal:
        """Pauses in its times are closed, and missing values bridged."""
        values, stride = channel.values, 1.0
        if self.sample_rate and channel.times is not None:
            order = channel.times.argsort(kind="stable")
            values, times = values[order], channel.times[order]
            steps = np.diff(times)
            if (steady := steps[steps <= gap_limit(times)]).any():
                stride = float(np.clip(1 / (self.sample_rate * steady.mean()), *STRIDES))
        if np.isnan(values).any():
            values = np.nan_to_num(on_grid(Channel("", values), None, len(values)))
        return Signal(values, 1.0 if abs(stride - 1) < SAME_RATE else stride)


class Welch(Spectral):
    """The power at each frequency, averaged over half-overlapping segments."""

    kind: Literal["welch"]
    segment: int = Field(1024, ge=16, le=16_384, description="Samples. Longer resolves finer.")

    def spectrum(self, signal: Signal) -> Floats:
        return self.decibels(power(signal.segments(self.segment), self.segment).mean(axis=0), 0.5)


class Envelope(Spectral):
    """The spectrum of the loudness of a frequency band, which shows how often impacts repeat."""

    kind: Literal["envelope"]
    segment: int = Field(2048, ge=16, le=16_384, description="Samples. Longer resolves finer.")
    band_low: float | None = Field(None, ge=0, description="By default a tenth of the rate.")
    band_high: float | None = Field(None, gt=0, description="By default half the rate.")

    @model_validator(mode="after")
    def _check_band(self) -> Self:
        if not self.cycles(self.band_low, CARRIER_FLOOR) < self.cycles(self.band_high, 0.5) <= 0.5:
            raise ValueError("band_low must lie below band_high, and that at most half the rate")
        return self

    def spectrum(self, signal: Signal) -> Floats:
        parts = signal.segments(self.segment)
        cycles = fft.fftfreq(parts.shape[1])
        low, high = self.cycles(self.band_low, CARRIER_FLOOR), self.cycles(self.band_high, 0.5)
        loudness = np.abs(fft.ifft(fft.fft(parts) * (2 * ((cycles > low) & (cycles <= high)))))
        return self.decibels(power(loudness, self.segment).mean(axis=0), ENVELOPE_CEILING)


class Spectrogram(Image, Spectral):
    """Power by time and frequency as an image, scaled to its own range."""

    kind: Literal["spectrogram"]

    standardise: ClassVar[bool] = True

    def spectrum(self, signal: Signal) -> Floats:
        bins = min(int(self.size / self.cycles(self.max_frequency, 0.5)), 16_384)
        # In a short series, short segments still show change over time.
        parts = signal.segments(min(bins, max(signal.length // 4, 2)), 4 * self.size)
        columns = power(parts, bins).reshape(self.size, 4, -1).mean(axis=1)
        levels = self.decibels(columns, 0.5)
        return levels[:, np.linspace(levels.shape[1] - 1, 1, self.size).round().astype(int)].T

    def draw(self, panel: Floats, state: Arrays) -> "Tensor":
        from app.methods.views import plots

        return plots.own_range(on_device(panel))


def power(parts: Floats, size: int) -> Floats:
    """The spectral density of each part, without its mean and through a Hann window."""
    window = np.hanning(parts.shape[1] + 1)[:-1]
    spectra = fft.rfft((parts - parts.mean(axis=1, keepdims=True)) * window, size)
    density: Floats = (spectra.real**2 + spectra.imag**2) * (2 / (window @ window or 1))
    return density
