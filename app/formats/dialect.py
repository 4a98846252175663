"""Finds a delimited file's separator, and where its header and its data begin."""

import csv
import io
from itertools import islice
from typing import NamedTuple

from app.formats.entries import unclear
from app.formats.options import Options
from app.formats.vocabulary import Kind, has_role, kind_of, usual_kind
from app.limits import MAX_LINE_CHARACTERS

SAMPLE_ROWS, JUDGED_ROWS, JUDGED_COLUMNS = 1100, 40, 64
YEARS = range(1800, 2100)
# It does not occur in text, so the file has one column.
NO_SEPARATOR = "\x1f"

csv.field_size_limit(MAX_LINE_CHARACTERS)


class Row(NamedTuple):
    line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


class Dialect(NamedTuple):
    separator: str
    header: Row | None
    data_line: int
    width: int


def dialect_of(text: str, options: Options) -> Dialect | None:
    """From the start of a file. None if it has nothing in it."""
    head = text[: 1 << 20]
    marks = [mark for mark in "\t;|," if mark in head]
    choices = [options.separator] if options.separator else [*(marks or " "), NO_SEPARATOR]
    samples = {mark: rows for mark in choices if (rows := _sample(text, mark))}
    if len(samples) < len(choices):
        return None

    def merit(mark: str) -> tuple[bool, float, bool, int]:
        body, header = _body(samples[mark]), _find_header(samples[mark])[0]
        kinds = [kind_of(cell) for row in body for cell in row.cells[:JUDGED_COLUMNS]]
        share = 1 - kinds.count("word") / (len(kinds) - kinds.count("empty") or 1)
        # A date passes for one even with further cells attached.
        first = body[-1].cells[0]
        joined = any(other in first for other in ";\t|")
        share *= not (joined or (mark == NO_SEPARATOR and kind_of(first) == "time"))
        named = header is not None and sum(map(has_role, header.cells[:JUDGED_COLUMNS])) > 1
        return named, round(share, 2), header is not None, len(body[-1].cells)

    separator = max(samples, key=merit)
    rows = samples[separator]
    if options.header_line is None:
        header, start = _find_header(rows)
    else:
        header = next((row for row in rows if row.line == options.header_line), None)
        if options.header_line and not header:
            raise unclear(f"Line {options.header_line} is empty, so is no header.", "header_line")
        start = header.last_line + 1 if header else 1
    start = options.data_line or start
    data = [row for row in rows if row.line >= start]
    counted = [row.cells[0] for row in data] == [str(n + 1) for n in range(len(data))]
    if header and counted and all(row.filled == len(header.cells) + 1 for row in data):
        return Dialect(separator, header, start, len(header.cells) + bool(data))
    return Dialect(
        separator,
        header,
        start,
        len(header.cells) if header else max((len(row.cells) for row in data), default=1),
    )


def spaced_out(text: str) -> str:
    """Columns that are aligned by spaces, with one space between them."""
    return "\n".join(" ".join(line.split()) for line in text.split("\n"))


def _sample(text: str, separator: str) -> list[Row]:
    text = spaced_out(text) if separator == " " else text
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows, line = [], 0
    for cells in islice(reader, SAMPLE_ROWS):
        if any(map(str.strip, cells)):
            rows.append(Row(line + 1, reader.line_num, cells))
        line = reader.line_num
    return rows


def _body(rows: list[Row]) -> list[Row]:
    """Rows that are data, if any are."""
    return rows[len(rows) // 2 :][-JUDGED_ROWS:]


def _find_header(rows: list[Row]) -> tuple[Row | None, int]:
    """The header is the row above the data that is least like it. Also gives the data's line."""
    body = _body(rows)
    columns = range(min(max(len(row.cells) for row in body), JUDGED_COLUMNS))
    kinds = [usual_kind(row.cells[n] for row in body if n < len(row.cells)) for n in columns]
    measured: dict[int, Kind] = {
        n: kind for n, kind in enumerate(kinds) if kind in ("number", "time")
    }
    usual = sorted(row.filled for row in body)[len(body) // 2]
    headers, first_data = list[tuple[int, Row]](), None
    for row in rows:
        roles = sum(map(has_role, row.cells[:JUDGED_COLUMNS]))
        wide = row.filled >= max(min(usual, 2) - (row.cells[0] == ""), usual // 2)
        fits, differs = _likeness(row, measured)
        # Only a header has a word above dates, or no name for a column that is always filled.
        above_dates = kinds[0] == "time" and kind_of(row.cells[0]) == "word"
        unnamed = not row.cells[0] and all(other.cells[0] for other in body if other is not row)
        named = any(has_role(cell) and len(cell) > 1 for cell in row.cells[:JUDGED_COLUMNS])
        first = not headers and wide and (row is not rows[-1] or not measured)
        if (wide and differs > fits) or (
            first and (named or above_dates or unnamed or not measured or _counts_on(row, body))
        ):
            headers.append((roles, row))
        elif fits and not differs:
            first_data = first_data or row
            if wide:
                break
        elif wide and (fits or not measured):
            first_data = first_data or row
            if headers and not above_dates:
                break
    if not headers:
        return None, (first_data or rows[0]).line
    header = max(reversed(headers), key=lambda found: (found[1].filled >= usual, found[0]))[1]
    # What follows the header is data, or is refused by its line.
    return header, header.last_line + 1


def _likeness(row: Row, measured: dict[int, Kind]) -> tuple[int, int]:
    kinds = [(kind_of(row.cells[n]), kind) for n, kind in measured.items() if n < len(row.cells)]
    fits = sum(own == kind for own, kind in kinds)
    return fits, sum(own != "empty" for own, _ in kinds) - fits


def _counts_on(row: Row, body: list[Row]) -> bool:
    """Columns named 0, 1, 2, or by year. Among other whole numbers, that could be a series."""
    others, start = [other for other in body if other is not row], _start_of_count(row)
    if start is None or any(_start_of_count(other) is not None for other in others):
        return False
    titled = kind_of(row.cells[0]) == "word"
    cells = (cell for other in others for cell in other.cells[titled:JUDGED_COLUMNS])
    whole = all(cell.strip().lstrip("-").isdigit() for cell in cells if cell.strip())
    if start not in YEARS and (whole or (start and not titled)):
        cause = f"Line {row.line} may be a header or a series. Set `header_line` to it, or to 0."
        raise unclear(cause, "header_line")
    return True


def _start_of_count(row: Row) -> int | None:
    cells = [cell.strip() for cell in row.cells[:JUDGED_COLUMNS] if kind_of(cell) == "number"]
    if len(cells) < 3 or not cells[0].isdecimal() or len(cells[0]) > 4:
        return None
    start = int(cells[0])
    counts = cells == [str(start + n) for n in range(len(cells))]
    return start if counts and (start <= 1 or start in YEARS) else None
