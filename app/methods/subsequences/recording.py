"""A series in memory, which takes appends without being copied each time."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.series import Channel, gap_limit
from app.methods.stamps import UtcStamps

# Roughly what the Python objects around an array take, in bytes.
ARRAY_OVERHEAD = 600


@dataclass(frozen=True, slots=True)
class Recording:
    """Its channels by name. Each array is the start of a buffer of its own."""

    channels: dict[str, Channel]
    _usual_breaks: dict[str, Ints] = field(default_factory=dict)
    _in_step: dict[tuple[str, ...], bool] = field(default_factory=dict)

    def with_piece(self, offset: int, channels: Iterable[Channel]) -> Self:
        """Shares its buffers while they have room, which changes nothing that was known before."""
        grown = dict(self.channels)
        for name, values, times, stamps in channels:
            held = grown.get(name)
            values = _continued(held and held.values, offset, values)
            if times is not None:
                times = _continued(held and held.times, offset, times)
                stamps = stamps and UtcStamps(times)
            grown[name] = Channel(name, values, times, stamps)
        return type(self)(grown)

    @property
    def nbytes(self) -> int:
        arrays = (a for c in self.channels.values() for a in (c.values, c.times) if a is not None)
        return sum(_buffer(array).nbytes + ARRAY_OVERHEAD for array in arrays)

    def common_length(self, names: Iterable[str]) -> int:
        """How many points all these channels have. 0 if it lacks one."""
        shortest = None
        for name in names:
            length = len(channel.values) if (channel := self.channels.get(name)) else 0
            if shortest is None or length < shortest:
                shortest = length
        return shortest or 0

    def breaks(self, name: str, max_step: float | None) -> Ints:
        """Of a channel with times, the offsets that follow a jump in them."""
        times = self.channels[name].times
        assert times is not None
        if max_step is not None:
            return _breaks(times, max_step)
        if name not in self._usual_breaks:
            self._usual_breaks[name] = _breaks(times, gap_limit(times))
        return self._usual_breaks[name]

    def in_step(self, names: tuple[str, ...]) -> bool:
        """Whether these channels have the same times, as far as they have any."""
        if len(names) < 2:
            return True
        if (answer := self._in_step.get(names)) is None:
            length = self.common_length(names)
            each = [self.channels[name].times for name in names] if length else []
            timed = [times[:length] for times in each if times is not None]
            answer = all(np.array_equal(timed[0], times) for times in timed[1:])
            # Only the latest is remembered, since channels can be chosen in countless ways.
            self._in_step.clear()
            self._in_step[names] = answer
        return answer


def _buffer(array: Floats) -> Floats:
    assert isinstance(array.base, np.ndarray)
    return array.base


def _continued(held: Floats | None, offset: int, more: Floats) -> Floats:
    length = offset + len(more)
    buffer = np.empty(length) if held is None else _buffer(held)
    if held is not None and length > len(buffer):
        buffer = np.empty(length + len(held) // 4)
        buffer[: len(held)] = held
    buffer[offset:length] = more
    return buffer[:length]


def _breaks(times: Floats, max_step: float) -> Ints:
    return np.flatnonzero(np.abs(np.diff(times)) > max_step) + 1
