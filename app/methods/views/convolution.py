"""Dilated nine-tap convolution over mixtures of channels, shared by the kernel views."""

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.parallel import kernel

TAPS = 9
MAX_MIXED_CHANNELS = 8


def widest_dilation(length: int) -> float:
    """The dilation at which a kernel spans the whole series."""
    return max((length - 1) / (TAPS - 1), 1)


def draw_mixtures(random: np.random.Generator, count: int, channels: int) -> Ints:
    """Rows of channel numbers to add up, padded with -1. Small mixtures are the likeliest."""
    width = min(channels, MAX_MIXED_CHANNELS)
    sizes = (2 ** random.uniform(0, np.log2(width + 1), count)).astype(np.int64)
    chosen = random.random((count, channels)).argsort(axis=1)[:, :width]
    return np.where(np.arange(width) < sizes[:, None], chosen, -1)


@kernel
def mix(series: Floats, mixture: Ints, padded: Floats) -> None:
    """Sum the mixture's channels into the middle third of `padded`. The rest stays zero."""
    length = series.shape[1]
    middle = padded[length : 2 * length]
    middle[:] = 0
    for channel in mixture:
        if channel >= 0:
            values = series[channel]
            for t in range(length):
                middle[t] += values[t]


@kernel
def convolve(padded: Floats, weights: Floats, dilation: int, response: Floats) -> None:
    # Slices, rather than offset indices, let the compiler drop its checks and vectorise.
    start = len(response) - 4 * dilation
    x0, x1, x2 = padded[start:], padded[start + dilation :], padded[start + 2 * dilation :]
    start += 3 * dilation
    x3, x4, x5 = padded[start:], padded[start + dilation :], padded[start + 2 * dilation :]
    start += 3 * dilation
    x6, x7, x8 = padded[start:], padded[start + dilation :], padded[start + 2 * dilation :]
    w0, w1, w2, w3, w4 = weights[0], weights[1], weights[2], weights[3], weights[4]
    w5, w6, w7, w8 = weights[5], weights[6], weights[7], weights[8]
    for t in range(len(response)):
        first = w0 * x0[t] + w1 * x1[t] + w2 * x2[t] + w3 * x3[t]
        response[t] = first + w4 * x4[t] + w5 * x5[t] + w6 * x6[t] + w7 * x7[t] + w8 * x8[t]
