"""A series as it was sent, and its values on an even grid."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.methods.arrays import Floats

# The name of the one channel of a series that was sent as plain `values`.
UNNAMED = ""
# With more points per step than this, a step is the plain mean of its own, which saves memory.
LONG = 256
# A step in time this many times the usual one is a gap.
GAP_STEPS, STEP_SAMPLE = 10, 100_000


class Channel(NamedTuple):
    """Float64 values, NaN where missing. `timestamps` keeps the spelling that `times` came from."""

    name: str
    values: Floats
    times: Floats | None = None
    timestamps: Sequence[str] | None = None

    def part(self, span: slice) -> "Channel":
        times, stamps = self.times, self.timestamps
        return Channel(
            self.name,
            self.values[span],
            None if times is None else times[span],
            stamps and stamps[span],
        )


class Series(NamedTuple):
    """`vector` is the user's own description of it. With one, there may be no channels."""

    channels: tuple[Channel, ...]
    vector: Floats | None = None


def time_span(series: Series) -> tuple[float, float] | None:
    """The earliest and latest time over all channels that have times."""
    timed = [channel.times for channel in series.channels if channel.times is not None]
    if not timed:
        return None
    return min(float(times.min()) for times in timed), max(float(times.max()) for times in timed)


def gap_limit(times: Floats) -> float:
    """The longest step in time that is not a gap."""
    steps = np.abs(np.diff(times))
    moving = steps[steps > 0]
    sample = moving[:: 1 + len(moving) // STEP_SAMPLE]
    return GAP_STEPS * float(np.median(sample)) if len(sample) else np.inf


def observations(channel: Channel, span: tuple[float, float] | None) -> tuple[Floats, Floats]:
    """The times since the series' start, in order, and the values then. Without times, steps."""
    seen = np.flatnonzero(~np.isnan(channel.values))
    if span is None:
        return seen.astype(np.float64), channel.values[seen]
    if channel.times is None:
        return seen * (span[1] - span[0]) / max(len(channel.values) - 1, 1), channel.values[seen]
    seen = seen[channel.times[seen].argsort(kind="stable")]
    return channel.times[seen] - span[0], channel.values[seen]


def on_grid(channel: Channel, span: tuple[float, float] | None, length: int) -> Floats:
    """The channel at `length` even steps across `span`, or all NaN if it was never observed.

    Gaps are bridged by straight lines, values at one time are averaged, and a longer channel is
    averaged down so that nothing aliases.
    """
    observed = ~np.isnan(channel.values)
    if not observed.any():
        return np.full(length, np.nan)
    # Working on differences from one value keeps a flat channel exactly flat.
    level = channel.values[observed.argmax()]
    if channel.times is None and len(observed) > LONG * length and observed.all():
        parts = np.array_split(channel.values, length)
        means: Floats = np.array([(part - level).mean() for part in parts]) + level
        return means
    values = channel.values[observed] - level
    if channel.times is None or span is None or span[0] == span[1]:
        positions = np.flatnonzero(observed) / max(len(observed) - 1, 1)
    else:
        moments = (channel.times[observed] - span[0]) / (span[1] - span[0])
        positions, groups = np.unique(moments, return_inverse=True)
        values = np.bincount(groups, values) / np.bincount(groups)
    fineness = -(-len(observed) // length)
    fine = np.interp(np.linspace(0, 1, length * fineness), positions, values)
    result: Floats = fine.reshape(length, fineness).mean(axis=1) + level
    return result
