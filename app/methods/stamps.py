"""Timestamps as text, and as seconds since 1970."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from app.methods.arrays import Floats

_LEAP_SECOND = re.compile(":59:60")


class UtcStamps(Sequence[str]):
    """Spelt like 2026-01-31T08:00:00Z on demand, which spares storing and holding the text."""

    def __init__(self, times: Floats) -> None:
        self._times = times

    def __len__(self) -> int:
        return len(self._times)

    def __getitem__(self, which: Any) -> Any:
        if isinstance(which, slice):
            return UtcStamps(self._times[which])
        return UtcStamps(self._times[[which]]).tolist()[0]

    def __iter__(self) -> Iterator[str]:
        return iter(self.tolist())

    def tolist(self) -> list[str]:
        micros = np.rint(self._times * 1e6).astype(np.int64)
        unit: Any = "us" if (micros % 1000).any() else "ms" if (micros % 10**6).any() else "s"
        spelt = np.datetime_as_string(micros.astype("M8[us]"), unit, "UTC").tolist()
        return list(spelt if unit == "s" else map(_shortest, spelt))


def stamps_of(times: Floats, spelt: list[str]) -> Sequence[str]:
    """Their own spelling is kept only where it is not the usual one."""
    usual = UtcStamps(times)
    return usual if usual[0] == spelt[0] and usual.tolist() == spelt else spelt


def seconds_of(timestamp: str) -> float:
    try:
        text, leap_seconds = _LEAP_SECOND.subn(":59:59", timestamp.upper())
        moment = datetime.fromisoformat(text)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() + leap_seconds
    except ValueError:
        raise ValueError(f"{timestamp[:40]!r} is not a time like 2026-01-31T08:00:00Z") from None


def _shortest(stamp: str) -> str:
    """So that a spelling does not depend on its neighbours."""
    return stamp[:-1].rstrip("0").rstrip(".") + "Z"
