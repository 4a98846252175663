"""The visual rhythm: a row per channel, a column per moment."""

from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from app.methods.arrays import Arrays, Floats, ordinary
from app.methods.series import Channel, Series, gap_limit, time_span
from app.methods.views.base import Reader
from app.methods.views.device import on_device
from app.methods.views.image import POOLING_GRID, Image

if TYPE_CHECKING:
    from torch import Tensor

ROWS_PER_POOL, OUTLIERS = 32, 0.005
# What is absent is black, and the lowest value is this much lighter.
LOWEST_GREY = 0.15


class Rhythm(Image, Reader):
    """Values as grey levels. Channels whose names agree up to a slash share one scale."""

    kind: Literal["rhythm"]

    scaled: ClassVar[bool] = False

    def geometry(self, channels: int) -> tuple[tuple[int, int], tuple[int, int]]:
        pools = max(POOLING_GRID, -(-channels // ROWS_PER_POOL))
        return (pools * ROWS_PER_POOL, self.size), (pools, POOLING_GRID)

    def read(self, series: Series) -> Floats:
        """Each row starts with the number of its scale."""
        scales = np.unique([measure_of(c.name) for c in series.channels], return_inverse=True)[1]
        return np.column_stack([scales, nearest_samples(series, self.size)]).astype(np.float32)

    def fit(self, sample: Floats) -> Arrays:
        scales, limits = sample[0, :, 0], np.tile([0.0, 1.0], (sample.shape[1], 1))
        for scale in np.unique(scales):
            values = sample[:, scales == scale, 1:].astype(float)
            if (seen := ~np.isnan(values)).any():
                strays = np.abs(values - np.median(values[seen])).max((1, 2), where=seen, initial=0)
                seen[~ordinary(strays)] = False
                low, high = np.quantile(values[seen], [OUTLIERS, 1 - OUTLIERS])
                limits[scales == scale] = low, high if high > low else low + abs(low) + 1
        return {"limits": limits}

    def draw(self, panel: Floats, state: Arrays) -> "Tensor":
        (height, _), _ = self.geometry(panel.shape[1])
        low, high = state["limits"].T[..., None]
        levels = ((panel[..., 1:] - low) / (high - low)).clip(0, 1)
        greys = np.nan_to_num(LOWEST_GREY + (1 - LOWEST_GREY) * levels).astype(np.float32)
        return on_device(greys[:, None, np.arange(height) * panel.shape[1] // height])


def measure_of(channel_name: str) -> str:
    return channel_name.partition("/")[0]


def nearest_samples(series: Series, count: int) -> Floats:
    """At even steps. Nothing is averaged, and a gap in values or in time stays one."""
    steps, span = (np.arange(count) + 0.5) / count, time_span(series)

    def sampled(channel: Channel) -> Floats:
        if channel.times is None or span is None:
            return np.asarray(channel.values[(steps * len(channel.values)).astype(int)])
        order = channel.times.argsort(kind="stable")
        between = (channel.times[order[1:]] + channel.times[order[:-1]]) / 2
        moments = span[0] + steps * (span[1] - span[0])
        rows = order[between.searchsorted(moments)]
        absent = np.abs(channel.times[rows] - moments) > gap_limit(channel.times[order]) / 2
        return np.where(absent, np.nan, channel.values[rows])

    return np.array(list(map(sampled, series.channels)))
