"""The archives' own formats: UCR's tables, and the .ts files of aeon and sktime."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from app.formats import text
from app.formats.arrays import numbered_channels
from app.formats.delimited import Delimited
from app.formats.entries import Entry, Source, bad
from app.formats.plans import Plan
from app.formats.rows import series_in_rows
from app.formats.vocabulary import kind_of
from app.methods.series import Channel, Series
from app.methods.stamps import UtcStamps, seconds_of

# Timestamps hold colons too, within their brackets.
_BETWEEN_DIMENSIONS = re.compile(r":(?![^()]*\))")
_POINT = re.compile(r"\(([^()]*),([^(),]*)\)")


def series_in_ucr(source: Source) -> Iterator[Entry]:
    table = Delimited(source, headless=True)
    if len(table.names) < 2:
        raise bad("the UCR file", "each line needs a label and then values.")
    source.note(layout="series", label="1")
    for entry in series_in_rows(Plan(table, "series", {"label": 0}, [*range(1, len(table.names))])):
        # Older files write the label 1 as 1.0000000e+00.
        with suppress(ValueError):
            if entry.label and "." in entry.label and float(entry.label).is_integer():
                entry = entry._replace(label=str(int(float(entry.label))))
        yield entry


def series_in_ts(source: Source) -> Iterator[Entry]:
    lines, tags = text.lines(source), dict[str, str]()
    for number, line in lines:
        if line.startswith("@"):
            tag, *words = line.lower().split()
            tags[tag] = words[0] if words else ""
            if tag == "@data":
                break
        elif not line.startswith(("#", "%")):
            raise bad(f"line {number}", "data must come after the line @data.")
    labelled, targeted = (tags.get(tag) == "true" for tag in ("@classlabel", "@targetlabel"))
    timed, width = tags.get("@timestamps") == "true", 0
    for number, line in lines:
        if line.startswith(("#", "%")):
            continue
        source.report.rows += 1
        parts, place = (
            _BETWEEN_DIMENSIONS.split(line) if timed else line.split(":"),
            f"line {number}",
        )
        last = parts.pop().strip() if labelled or targeted else ""
        if len(parts) != (width := width or len(parts)) or not parts:
            raise bad(place, f"it has {len(parts)} dimensions, but should have {width or 'some'}.")
        try:
            named = zip(numbered_channels(width), parts, strict=True)
            channels = tuple(
                _channel(source, name, part, timed) for name, part in named if part.strip()
            )
            metadata = {"target": float(last)} if targeted else {}
        except ValueError as error:
            raise bad(place, f"{str(error)[:100]}.") from None
        label = last if labelled and last != "?" else None
        yield Entry(f"{source.stem}-{source.report.rows}", Series(channels), label, metadata, place)


def _channel(source: Source, name: str, part: str, timed: bool) -> Channel:
    part = part.replace("?", "nan")
    if not timed:
        return Channel(name, np.array(part.split(","), np.float64))
    if _POINT.sub("", part).strip(", "):
        raise ValueError("its points must be written (time,value)")
    moments, values = zip(*_POINT.findall(part), strict=True)
    dated = kind_of(moments[0]) != "number"
    times = np.array([seconds_of(one.strip()) if dated else float(one) for one in moments])
    times = times[order := source.report.order_of(times)]
    return Channel(name, np.array(values, float)[order], times, UtcStamps(times) if dated else None)
