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

    def merit(mark: str) -> tuple[float, bool, int]:
        body = _body(samples[mark])
        kinds = [kind_of(cell) for row in body for cell in row.cells[:JUDGED_COLUMNS]]
        share = 1 - kinds.count("word") / (len(kinds) - kinds.count("empty") or 1)
        # A date passes for one even with further cells attached.
        joined = any(other in cell for row in body for cell in row.cells[:1] for other in ";\t|")
        split = any(kind_of(cell) == "time" and "," in cell[-25:] for cell in body[-1].cells[:1])
        share *= not (joined or (split and mark == NO_SEPARATOR))
        header = _find_header(samples[mark])[0]
        return round(share, 2), header is not None, len(body[-1].cells)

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
    widths = [len(row.cells) for row in rows if row.line >= start]
    return Dialect(
        separator, header, start, len(header.cells) if header else max(widths, default=1)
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
        if wide and (differs > fits or (not headers and (roles or _counts_columns(row, body)))):
            headers.append((roles, row))
        elif wide and not measured and not headers:
            headers.append((0, row))
        elif fits and not differs:
            first_data = first_data or row
            if wide:
                break
        elif wide and (headers or fits):
            first_data = first_data or row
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


def _counts_columns(row: Row, body: list[Row]) -> bool:
    """0, 1, 2 and so on, as pandas names columns. Among whole numbers it could be a series."""
    cells = [cell.strip() for cell in row.cells[row.cells[0] == "" :] if cell.strip()]
    if len(cells) < 2 or cells != list(map(str, range(len(cells)))):
        return False
    others = (cell for other in body if other is not row for cell in other.cells[:JUDGED_COLUMNS])
    if row.cells[0] and all(cell.strip().lstrip("-").isdigit() for cell in others):
        cause = f"Line {row.line} may be a header or a series. Set `header_line` to it, or to 0."
        raise unclear(cause, "header_line")
    return True
