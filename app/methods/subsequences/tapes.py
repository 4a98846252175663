"""The search for a pattern in many recordings, which are laid end to end on tapes."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.subsequences.matching import matches
from app.methods.subsequences.pattern import Pattern
from app.methods.subsequences.recording import Recording

# A recording this long is searched where it lies. Shorter ones share tapes of so many numbers.
OWN_TAPE, SHARED_TAPE = 1 << 16, 1 << 22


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


class _Tape:
    """Holds only the compared channels of its recordings."""

    def __init__(self, search: Search) -> None:
        self._search, self.length = search, 0
        self._positions, self._starts, self._avoided = list[int](), list[int](), list[Ints]()
        # The compared channels of the first recording, then those of the second, and so on.
        self._parts: list[Floats] = []

    def add(self, position: int, recording: Recording, length: int) -> None:
        search, start = self._search, self.length
        for name in search.names:
            _, values, times, _ = recording.channels[name]
            self._parts.append(values if len(values) == length else values[:length])
            if times is not None and len(breaks := recording.breaks(name, search.max_step)):
                self._avoided.append(_empty_stretches(start + breaks[breaks < length]))
        if search.own and search.own[0] == position:
            self._avoided.append(start + search.own[1] + np.array([[0, search.pattern.length]]))
        self._positions.append(position)
        self._starts.append(start)
        self.length += length

    def best(self, limit: float) -> Iterator[Match]:
        tracks, width = self._parts, len(self._search.names)
        if len(self._starts) > 1:
            tracks = [np.concatenate(self._parts[n::width]) for n in range(width)]
        avoided = [_empty_stretches(np.array(self._starts)[1:]), *self._avoided]
        for distance, start in matches(
            tracks, avoided, self._search.pattern, self._search.k, limit
        ):
            n = bisect(self._starts, start) - 1
            yield Match(distance, self._positions[n], start - self._starts[n])


def find(recordings: Iterable[Recording], search: Search) -> list[Match]:
    """Matches never cross recordings, so the best of each tape hold the best of all."""
    found: list[Match] = []
    for tape in _tapes(recordings, search):
        limit = found[-1].distance if len(found) == search.k else search.limit
        found = sorted([*found, *tape.best(limit)])[: search.k]
    return found


def _tapes(recordings: Iterable[Recording], search: Search) -> Iterator[_Tape]:
    shared, shortest, full = _Tape(search), search.pattern.length, SHARED_TAPE / len(search.names)
    for position, recording in enumerate(recordings):
        if (length := recording.common_length(search.names)) >= shortest:
            tape = _Tape(search) if length >= OWN_TAPE else shared
            tape.add(position, recording, length)
            if tape is not shared:
                yield tape
            elif shared.length >= full:
                yield shared
                shared = _Tape(search)
    if shared.length:
        yield shared


def _empty_stretches(offsets: Ints) -> Ints:
    return offsets.repeat(2).reshape(-1, 2)
