"""A few plain numbers per channel, from its observations as they were sent."""

from typing import Literal

import numpy as np

from app.methods.arrays import Arrays, Floats
from app.methods.parallel import kernel
from app.methods.series import Series, observations, time_span
from app.methods.views.base import Reader
from app.methods.views.ranks import RANK_STEPS, rank_edges, ranks

NAMES = ("count", "min", "max", "mean", "first", "last", "trend")


class Summaries(Reader):
    """Each channel's count, extremes, mean, first and last value, and trend, as ranks."""

    kind: Literal["summaries"]

    def read(self, series: Series) -> Floats:
        span = time_span(series)
        return np.array([_summary(*observations(channel, span)) for channel in series.channels])

    def fit(self, sample: Floats) -> Arrays:
        return {"edges": rank_edges(sample.reshape(len(sample), -1))}

    def features(self, panel: Floats, state: Arrays) -> Floats:
        values = panel.reshape(len(panel), -1)
        return np.where(np.isnan(values), np.float32(RANK_STEPS / 2), ranks(values, state["edges"]))


@kernel
def _summary(times: Floats, values: Floats) -> Floats:
    """The trend is the rise of the least-squares line from the first observation to the last."""
    summary = np.full(len(NAMES), np.nan, np.float32)
    summary[0] = count = len(values)
    if count:
        mean, middle, moment, spread = values.mean(), times.mean(), 0.0, 0.0
        for n in range(count):
            moment += (times[n] - middle) * (values[n] - mean)
            spread += (times[n] - middle) ** 2
        summary[1], summary[2], summary[3] = values.min(), values.max(), mean
        summary[4], summary[5] = values[0], values[-1]
        summary[6] = moment / spread * (times[-1] - times[0]) if spread > 0 else 0
    return summary
