"""Reads any file that can be imported."""

import re
from collections.abc import Iterator
from typing import get_args

from app.errors import Invalid
from app.formats import archives, arrays, points, text
from app.formats.delimited import Delimited
from app.formats.documents import series_in_documents
from app.formats.entries import Entry, Source, bad, check
from app.formats.observations import series_over_rows
from app.formats.options import Format
from app.formats.plans import plan_of
from app.formats.positions import series_of_positions
from app.formats.rows import attributes_in_rows, series_in_rows
from app.formats.tables import empty_file
from app.formats.typed import JsonLines, Parquet
from app.formats.vocabulary import kind_of
from app.formats.windows import windows_of
from app.limits import MAX_DIMENSIONS, MAX_POINTS, MAX_SERIES_NUMBERS

_SIGNATURES: dict[bytes, Format] = {b"PAR1": "parquet", b"\x93NUM": "npy"}
_SIGNATURES |= dict.fromkeys((b"RIFF", b"RIFX", b"RF64"), "wav")
_OFFICE = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_READERS = {
    "ucr": archives.series_in_ucr,
    "ts": archives.series_in_ts,
    "npy": arrays.series_in_npy,
    "wav": arrays.series_in_wav,
}
_LAYOUTS = {
    "series": series_in_rows,
    "attributes": attributes_in_rows,
    "observations": series_over_rows,
    "signals": series_over_rows,
    "positions": series_of_positions,
}
# These say how to read what may be absent, so they cannot go unheeded.
_IF_NEEDED = {"decimal", "date_order", "name", "apart", "encoding", "totals"}


def read(source: Source) -> Iterator[Entry]:
    """Valid entries, at least one. The source's report is complete once all are taken."""
    count, window = 0, source.options.window
    for whole in _entries(source):
        check(whole)
        cut = window if source.report.read_as.get("layout") != "positions" else None
        for entry in windows_of(source, whole, cut) if cut else [whole]:
            if cut:
                check(entry)
            _check_size(source, entry)
            if not count:
                _check_heeded(source)
            count += 1
            yield entry
    if not count:
        if source.report.points_left_out:
            raise Invalid(
                "invalid_file", "No recording or segment is as long as a window.", field="window"
            )
        raise empty_file()


def _entries(source: Source) -> Iterator[Entry]:
    form = source.options.format or _format_of(source)
    source.note(format=form)
    if form in _READERS:
        return _READERS[form](source)
    table = Parquet(source) if form == "parquet" else JsonLines(source) if form == "jsonl" else None
    if table and table.nested:
        return series_in_documents(source, table.objects())
    rows = table or Delimited(source)
    if points.is_export(rows) and source.options.layout in (None, "documents"):
        return series_in_documents(source, points.documents_of(rows))
    plan = plan_of(rows)
    return _LAYOUTS[plan.layout](plan)


def _format_of(source: Source) -> Format:
    with source.path.open("rb") as file:
        start = file.read(4)
    if start in _SIGNATURES:
        return _SIGNATURES[start]
    if start in _OFFICE:
        known = ", ".join(get_args(Format))
        raise bad(
            "the file", f"it is a workbook or a zip archive. Save or unpack it as one of {known}."
        )
    lines = next(text.blocks(source, 1 << 16), text.Block(1, "")).text.strip().split("\n")
    if lines[0].startswith("[") and source.suffix in (".json", ".jsonl", ".ndjson"):
        raise bad("the file", "it is one JSON array. Write an object per line instead.")
    if lines[0].startswith("{"):
        return "jsonl"
    if source.suffix == ".ts" or any(line.lower().startswith("@problemname") for line in lines):
        return "ts"
    return "ucr" if _is_ucr(source, lines) else "csv"


def _is_ucr(source: Source, lines: list[str]) -> bool:
    """By its name, or by a first column of whole numbers that repeat, before fractions."""
    rows = [re.split(r"[\t,]| +", line.strip(), maxsplit=9)[:9] for line in lines]
    if source.options.given() & {"layout", "id", "label", "time", "header_line"} or any(
        kind_of(cell) in ("word", "time") for cell in rows[0]
    ):
        return False
    firsts = [row[0] for row in rows]
    if re.search(r"_(TRAIN|TEST)(\.tsv|\.txt)?(\.gz)?$", source.name):
        return all(re.fullmatch(r"(-?\d+(\.\d*e\+\d+|\.0*)?)?", cell) for cell in firsts)
    labels = all(re.fullmatch(r"-?\d+", cell) for cell in firsts) and len(set(firsts)) < len(rows)
    return source.suffix == ".tsv" and labels and len(rows[0]) == 9 and "." in lines[0]


def _check_size(source: Source, entry: Entry) -> None:
    if entry.series:
        lengths = [len(channel.values) for channel in entry.series.channels]
        size = 0 if entry.series.vector is None else len(entry.series.vector)
        if max(lengths, default=0) > MAX_POINTS or sum(lengths) > MAX_SERIES_NUMBERS:
            cause = f"has over {MAX_POINTS} points in a channel or {MAX_SERIES_NUMBERS} in all"
            raise bad(entry.place, f"series {entry.id!r} {cause}. Cut it with `window`.")
        if size > MAX_DIMENSIONS:
            raise bad(entry.place, f"a vector has at most {MAX_DIMENSIONS} numbers.")
        source.count_numbers(sum(lengths) + size)


def _check_heeded(source: Source) -> None:
    read_as = source.report.read_as
    unheeded = source.options.given() - read_as.keys() - _IF_NEEDED
    unheeded -= {name for name in unheeded if getattr(source.options, name) == []}
    unheeded |= {"apart"} if source.options.apart and "apart" not in read_as else set()
    unheeded |= {"layout"} if source.options.layout not in (None, read_as.get("layout")) else set()
    if unheeded:
        how = " with the layout ".join(
            read_as[key] for key in ("format", "layout") if key in read_as
        )
        detail = f"`{min(unheeded)}` does not apply to this file, which is read as {how}."
        raise Invalid("invalid_request", detail, field=min(unheeded))
