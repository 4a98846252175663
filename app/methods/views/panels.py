"""Irregular series as ViTST draws them (Li, Li and Yan, 2023): a small line graph per channel."""

import colorsys
import math
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from app.methods.arrays import Arrays, Floats, Ints, ordinary
from app.methods.parallel import kernel
from app.methods.series import Series, observations, time_span
from app.methods.views.base import Reader
from app.methods.views.device import on_device
from app.methods.views.image import POOLING_GRID, Image

if TYPE_CHECKING:
    from torch import Tensor

# In pixels of a 64-pixel panel.
LINE_RADIUS, MARKER_RADIUS = 0.7, 1.6
# The panels of more channels than fit are drawn smaller.
MAX_SIDE = 512
TYPICAL_PANELS = 16


class Panels(Image, Reader):
    """A panel per channel, with a marker at each observation, on the collection's scales."""

    kind: Literal["panels"]
    size: int = Field(64, ge=32, le=128, description="A panel's side in pixels.")
    outliers: float = Field(
        0.005, ge=0, le=0.25, description="The share of values beyond each end of a panel's scale."
    )

    def batch_size(self) -> int:
        return max(1, super().batch_size() // TYPICAL_PANELS)

    def geometry(self, channels: int) -> tuple[tuple[int, int], tuple[int, int]]:
        columns = math.ceil(math.sqrt(channels))
        rows = columns - 1 if channels <= columns * (columns - 1) else columns
        side, cells = min(self.size, MAX_SIDE // columns), POOLING_GRID if columns < 3 else 1
        return (rows * side, columns * side), (rows * cells, columns * cells)

    def read(self, series: Series) -> Floats:
        """(channel, time or value, observation), padded with NaN."""
        points = np.full((len(series.channels), 2, 2 * self.size), np.nan, np.float32)
        span = time_span(series)
        for row, channel in zip(points, series.channels, strict=True):
            _thin(*observations(channel, span), row)
        return points

    def fit(self, sample: Floats) -> Arrays:
        counts = np.isfinite(sample[:, :, 0]).sum(axis=(0, 2))
        limits = np.zeros((len(counts), 2))
        for channel in counts.nonzero()[0]:
            limits[channel] = np.nanquantile(
                sample[:, channel, 1], [self.outliers, 1 - self.outliers]
            )
        limits[limits[:, 0] == limits[:, 1]] += (-0.5, 0.5)
        durations = np.nan_to_num(sample[:, :, 0]).max(axis=(1, 2))
        window = durations[ordinary(durations)].max(keepdims=True).astype(np.float64)
        return {"order": np.argsort(-counts, kind="stable"), "limits": limits, "window": window}

    def pixels(self, panel: Floats, state: Arrays) -> NDArray[np.uint8]:
        """(series, height, width, colour)."""
        channels = panel.shape[1]
        (height, width), _ = self.geometry(channels)
        images = np.full((len(panel), height, width, 3), 255, np.uint8)
        side, window = width // math.ceil(math.sqrt(channels)), state["window"][0] or 1.0
        _draw(panel, state["order"], state["limits"], window, _palette(channels), side, images)
        return images

    def draw(self, panel: Floats, state: Arrays) -> "Tensor":
        return on_device(self.pixels(panel, state)).permute(0, 3, 1, 2) / 255


@cache
def _palette(count: int) -> Floats:
    """Hues a golden angle apart, none of them near white."""
    shades = [(n * 0.381966 % 1, 0.9, (0.8, 0.6, 0.4)[n % 3]) for n in range(count)]
    return 255 * np.array([colorsys.hsv_to_rgb(*shade) for shade in shades], np.float32)


@kernel
def _thin(times: Floats, values: Floats, points: Floats) -> None:
    """Of too many observations, each run keeps its lowest and its highest."""
    count, runs = len(values), points.shape[1] // 2
    for n in range(min(count, 2 * runs)):
        chosen = n
        if count > 2 * runs:
            low = high = start = n // 2 * count // runs
            for other in range(start, (n // 2 + 1) * count // runs):
                low = other if values[other] < values[low] else low
                high = other if values[other] > values[high] else high
            chosen = max(low, high) if n % 2 else min(low, high)
        points[0, n], points[1, n] = times[chosen], values[chosen]


@kernel
def _draw(
    panel: Floats,
    order: Ints,
    limits: Floats,
    window: float,
    colours: Floats,
    side: int,
    images: Any,
) -> None:
    ink, columns = np.zeros((side, side), np.float32), images.shape[2] // side
    line, marker = max(0.5, LINE_RADIUS * side / 64), max(1.0, MARKER_RADIUS * side / 64)
    for i in range(len(panel)):
        for place in range(len(order)):
            points, (low, high) = panel[i, order[place]], limits[order[place]]
            x = y = 0.0
            for n in range(points.shape[1]):
                if np.isnan(points[0, n]):
                    break
                last_x, last_y = x, y
                x = 1 + (side - 3) * min(points[0, n] / window, 1.0)
                y = 1 + (side - 3) * min(max((high - points[1, n]) / (high - low), 0.0), 1.0)
                _stroke(ink, x, y, x, y, marker)
                if n:
                    _stroke(ink, last_x, last_y, x, y, line)
            top, left = place // columns * side, place % columns * side
            for row in range(side):
                for column in range(side):
                    if ink[row, column] > 0:
                        for c in range(3):
                            shade = 255 - min(ink[row, column], 1) * (255 - colours[place, c])
                            images[i, top + row, left + column, c] = shade
                        ink[row, column] = 0


@kernel
def _stroke(ink: Floats, x0: float, y0: float, x1: float, y1: float, radius: float) -> None:
    """A smooth line with round ends, from left to right."""
    dx, dy, reach, last = x1 - x0, y1 - y0, radius + 0.5, len(ink) - 1
    inverse = 1 / max(dx * dx + dy * dy, 1e-9)
    for x in range(max(0, math.ceil(x0 - reach)), min(last, int(x1 + reach)) + 1):
        # Only the part of the line that passes this column can ink it.
        enter = y0 + dy * min(max((x - reach - x0) / max(dx, 1e-9), 0.0), 1.0)
        leave = y0 + dy * min(max((x + reach - x0) / max(dx, 1e-9), 0.0), 1.0)
        top, bottom = min(enter, leave) - reach, max(enter, leave) + reach
        for y in range(max(0, math.ceil(top)), min(last, int(bottom)) + 1):
            along = min(max(((x - x0) * dx + (y - y0) * dy) * inverse, 0.0), 1.0)
            away = math.sqrt((x - x0 - along * dx) ** 2 + (y - y0 - along * dy) ** 2)
            ink[y, x] = max(ink[y, x], reach - away)
