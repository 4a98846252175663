"""What reading a file gives: series, an account of how it was read, or a refusal."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from app.errors import Invalid
from app.formats.options import Options
from app.limits import MAX_CHANNELS, MAX_FILE_NUMBERS, MAX_MAGNITUDE, MAX_TEXT
from app.methods.arrays import Floats, Ints
from app.methods.series import Series

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Entry(NamedTuple):
    """Without `series`, it gives the label and metadata of one that is stored."""

    id: str
    series: Series | None
    label: str | None
    metadata: dict[str, Any]
    # Where it starts, such as "line 12".
    place: str
    predicted: bool = False


@dataclass
class Report:
    # The options that would read the file this way, and that were given or recognised.
    read_as: dict[str, Any] = field(default_factory=dict)
    rows: int = 0
    unordered_times: int = 0
    repeated_times: int = 0
    # Points after a recording's last whole window, in empty windows, or in no segment.
    points_left_out: int = 0
    skipped_totals: int = 0

    def order_of(self, times: Floats) -> Ints | slice:
        """What sorts a channel by time. Counts what was amiss."""
        backwards = int(np.count_nonzero(np.diff(times) < 0))
        order = times.argsort(kind="stable") if backwards else slice(None)
        self.unordered_times += backwards
        self.repeated_times += int(np.count_nonzero(np.diff(times[order]) == 0))
        return order


@dataclass
class Source:
    """A file on this machine. `name` is what its sender called it."""

    path: Path
    name: str
    options: Options
    max_bytes: int
    # Takes the share that has been read, and may raise to stop.
    progress: Callable[[float], None]
    report: Report = field(default_factory=Report)
    _numbers: int = 0

    @property
    def suffix(self) -> str:
        return PureWindowsPath(self.name.lower().removesuffix(".gz")).suffix

    @property
    def stem(self) -> str:
        own = PureWindowsPath(re.sub(r"(?i)\.gz$", "", self.name)).stem
        return self.options.name or _CONTROL.sub("", own).strip(".")[: MAX_TEXT // 2] or "series"

    def note(self, **settled: Any) -> None:
        self.report.read_as |= {k: v for k, v in settled.items() if v is not None and v != []}

    def count_numbers(self, count: int) -> None:
        """Packed columns and overlapping windows can make far more of a file than its size."""
        self._numbers += count
        if self._numbers > (most := min(MAX_FILE_NUMBERS, self.max_bytes)):
            raise too_large(f"It comes to more than {most} values.")


def bad(place: str, cause: str) -> Invalid:
    return Invalid("invalid_file", f"{place[:1].upper()}{place[1:]}: {cause}")


def unclear(cause: str, option: str) -> Invalid:
    return Invalid("ambiguous_file", cause, field=option)


def too_large(cause: str) -> Invalid:
    return Invalid("limit_exceeded", f"The file is too large. {cause}")


def shown(cell: object) -> str:
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:40] + "…")


def check_text(place: str, what: str, text: str) -> None:
    if not 0 < len(text) <= MAX_TEXT or _CONTROL.search(text):
        cause = f"must have 1 to {MAX_TEXT} characters, none of them a control character."
        raise bad(place, f"the {what} {shown(text)} {cause}")


def check(entry: Entry) -> None:
    """What the API's models require of a series that is sent as JSON, apart from its length."""
    place, series = entry.place, entry.series
    check_text(place, "id", entry.id)
    if entry.id in (".", ".."):
        raise bad(place, "'.' and '..' cannot stand in a URL, so they cannot be ids.")
    if entry.label is not None:
        check_text(place, "label", entry.label)
    if series is None:
        return
    names = [channel.name for channel in series.channels]
    if len(names) > MAX_CHANNELS:
        cause = "Set `apart` to make each a series of its own, or choose `signals`."
        raise bad(place, f"a series has at most {MAX_CHANNELS} channels. {cause}")
    if len(set(names)) < len(names):
        raise bad(place, f"series {entry.id!r} has two channels of the same name.")
    for name in names if names != [""] else ():
        check_text(place, "channel name", name)
    peaks = [np.fmax.reduce(np.abs(c.values), initial=-1) for c in series.channels]
    if max(peaks, default=-1 if series.vector is None else 0) < 0:
        raise bad(place, f"series {entry.id!r} has no values.")
    others = [series.vector, *(channel.times for channel in series.channels)]
    peaks += [np.abs(array).max(initial=0) for array in others if array is not None]
    if not all(peak <= MAX_MAGNITUDE for peak in peaks):
        raise bad(place, f"series {entry.id!r} has a number that is not within ±{MAX_MAGNITUDE}.")
