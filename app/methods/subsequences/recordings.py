"""Recordings in memory, and the search for a pattern in many of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.series import Channel, gap_limit
from app.methods.stamps import UtcStamps
from app.methods.subsequences.matching import matches
from app.methods.subsequences.pattern import Pattern

# Shorter recordings are searched together, laid end to end on tapes of about this length.
OWN_TAPE, SHARED_TAPE = 1 << 16, 1 << 22
NO_STRETCHES = np.empty((0, 2), np.int64)


@dataclass(frozen=True)
class Recording:
    """Arrays of (channel, offset), NaN where nothing is known. Columns past `length` are spare."""

    names: tuple[str, ...]
    values: Floats
    times: Floats | None
    stamped: bool
    length: int

    @classmethod
    def of(cls, channels: Sequence[Channel]) -> Self:
        nothing = np.empty((len(channels), 0))
        times = nothing if any(channel.times is not None for channel in channels) else None
        stamped = any(channel.timestamps for channel in channels)
        return cls(tuple(c.name for c in channels), nothing, times, stamped, 0).with_piece(
            0, channels
        )

    def with_piece(self, offset: int, channels: Sequence[Channel]) -> Self:
        """Shares its arrays while they have room, which changes nothing that was known before."""
        length = max(self.length, *(offset + len(channel.values) for channel in channels))
        values = self._with_room(self.values, length)
        times = None if self.times is None else self._with_room(self.times, length)
        for channel in channels:
            place = self.names.index(channel.name), slice(offset, offset + len(channel.values))
            values[place] = channel.values
            if times is not None and channel.times is not None:
                times[place] = channel.times
        return type(self)(self.names, values, times, self.stamped, length)

    def channels(self) -> list[Channel]:
        """All as long as the longest."""
        found = []
        for row, name in enumerate(self.names):
            timed = self.times is not None and not np.isnan(self.times[row, 0])
            times = self.times[row, : self.length] if timed and self.times is not None else None
            stamps = UtcStamps(times) if self.stamped and times is not None else None
            found.append(Channel(name, self.values[row, : self.length], times, stamps))
        return found

    def breaks(self, row: int, max_step: float | None) -> Ints:
        """Empty stretches at the offsets that follow a jump in time."""
        if self.times is None:
            return NO_STRETCHES
        if max_step is not None:
            return _breaks(self.times[row, : self.length], max_step)
        if row not in self._usual_breaks:
            times = self.times[row, : self.length]
            self._usual_breaks[row] = _breaks(times, gap_limit(times))
        return self._usual_breaks[row]

    def in_step(self, names: Sequence[str]) -> bool:
        """Whether these channels have the same times, as far as they have any."""
        if self.times is None or len(names) < 2 or not set(names) <= set(self.names):
            return True
        first, *others = (self.times[self.names.index(name), : self.length] for name in names)
        return not any((first < times).any() or (first > times).any() for times in others)

    @cached_property
    def _usual_breaks(self) -> dict[int, Ints]:
        return {}

    def _with_room(self, array: Floats, length: int) -> Floats:
        if length <= array.shape[1]:
            return array
        wider = np.full((len(array), length + self.length // 4), np.nan)
        wider[:, : self.length] = array[:, : self.length]
        return wider


class Search(NamedTuple):
    pattern: Pattern
    names: tuple[str, ...]
    k: int
    limit: float
    max_step: float | None
    # The position of the recording that the pattern is from, and the pattern's start in it.
    own: tuple[int, int] | None


class Match(NamedTuple):
    distance: float
    position: int
    start: int


def find(recordings: Sequence[Recording], search: Search) -> list[Match]:
    """Matches never cross recordings, so the best of each tape hold the best of all."""
    found: list[Match] = []
    rows_of = {
        names: np.array([names.index(name) for name in search.names])
        for names in {recording.names for recording in recordings}
        if set(search.names) <= set(names)
    }
    usable = [
        position
        for position, recording in enumerate(recordings)
        if recording.length >= search.pattern.length and recording.names in rows_of
    ]
    for positions in _tapes(recordings, usable):
        members = [recordings[position] for position in positions]
        starts = np.cumsum([0, *(member.length for member in members)])
        avoided = [starts[1:-1].repeat(2).reshape(-1, 2)]
        for position, member, start in zip(positions, members, starts.tolist(), strict=False):
            if member.times is not None:
                breaks = (member.breaks(row, search.max_step) for row in rows_of[member.names])
                avoided += [stretches + start for stretches in breaks if len(stretches)]
            if search.own and search.own[0] == position:
                avoided.append(start + search.own[1] + np.array([[0, search.pattern.length]]))
        tape, rows = members[0].values, rows_of[members[0].names]
        if len(members) > 1:
            parts = [
                (m.values if m.names == search.names else m.values[rows_of[m.names]])[:, : m.length]
                for m in members
            ]
            tape, rows = np.concatenate(parts, axis=1), np.arange(len(rows))
        limit = found[-1].distance if len(found) == search.k else search.limit
        arguments = search.pattern, search.k, limit
        for distance, start in matches(tape, rows, int(starts[-1]), avoided, *arguments):
            member_number = int(starts.searchsorted(start, side="right")) - 1
            offset = start - int(starts[member_number])
            found.append(Match(distance, positions[member_number], offset))
        found = sorted(found)[: search.k]
    return found


def _tapes(recordings: Sequence[Recording], usable: Sequence[int]) -> Iterator[list[int]]:
    shared, total = list[int](), 0
    for position in usable:
        if recordings[position].length >= OWN_TAPE:
            yield [position]
            continue
        shared.append(position)
        total += recordings[position].length
        if total >= SHARED_TAPE:
            yield shared
            shared, total = [], 0
    if shared:
        yield shared


def _breaks(times: Floats, max_step: float) -> Ints:
    return (np.flatnonzero(np.abs(np.diff(times)) > max_step) + 1).repeat(2).reshape(-1, 2)
