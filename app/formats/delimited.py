"""CSV and its relatives as a table of text."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import polars as pl

from app.formats import text
from app.formats.dialect import NO_SEPARATOR, dialect_of, spaced_out
from app.formats.entries import Source, bad, too_large
from app.formats.tables import Batch, Table, empty_file
from app.limits import MAX_COLUMNS

SAMPLE_CHARACTERS = 1 << 18


class Delimited(Table):
    def __init__(self, source: Source, headless: bool = False) -> None:
        super().__init__(source)
        options = source.options.model_copy(update={"header_line": 0} if headless else {})
        start, blocks = "", text.blocks(source, SAMPLE_CHARACTERS)
        while start.count("\n") < 8 and len(start) < text.BLOCK and (block := next(blocks, None)):
            start += block.text
        if (dialect := dialect_of(start, options)) is None:
            raise empty_file()
        self.separator, header, self._data_line, self._width = dialect
        self._check_width(self._width)
        self.headed = header is not None
        self.names = [str(n + 1) for n in range(self._width)]
        if header:
            self.names = [name.strip() for name in header.cells]
            self.names[0] = self.names[0].removeprefix("# ")
            # R writes no name above its row names.
            self.names = [""] * (self._width - len(self.names)) + self.names
        source.note(header_line=header.line if header else 0, data_line=self._data_line)
        source.note(separator=None if self.separator == NO_SEPARATOR else self.separator)

    def batches(self, ragged: bool = False) -> Iterator[Batch]:
        for first, block in text.blocks(self.source):
            if (titles := self._data_line - first) > 0:
                first, block = self._data_line, "".join(block.split("\n", titles)[titles:])
            block = spaced_out(block) if self.separator == " " else block
            if block:
                batch = self._regular(block, first, ragged) or self._irregular(block, first, ragged)
                if (batch := self._data_of(batch)).frame.height:
                    yield batch

    def _regular(self, block: str, first: int, ragged: bool) -> Batch | None:
        """Polars is quick, but cannot say which line is at fault, or that one is too short."""
        if f'{self.separator} "' in block:
            return None
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(
                block.encode(),
                has_header=False,
                separator=self.separator,
                schema=dict.fromkeys(map(str, range(self._width)), pl.String),
                missing_columns="insert",
            )
            lines = block.count("\n")
            whole = ragged or not frame.to_series(-1).has_nulls()
            if not whole and '"' not in block:
                whole = block.count(self.separator) == (self._width - 1) * lines
            if frame.height == lines and whole:
                return Batch(frame, np.arange(first, first + lines), "line")
        return None

    def _irregular(self, block: str, first: int, ragged: bool) -> Batch:
        file = io.StringIO(block)
        reader = csv.reader(file, delimiter=self.separator, skipinitialspace=True, strict=True)
        rows, numbers, line = [], [], first
        least = 1 if ragged else max(n + 1 for n, name in enumerate(self.names) if name or not n)
        try:
            for cells in reader:
                if any(map(str.strip, cells)) or (self._width == 1 and cells):
                    rows.append(self._fitted(cells, line, least, ragged and not self.headed))
                    numbers.append(line)
                line = first + reader.line_num
        except csv.Error:
            raise bad(f"line {line}", "a quoted field is not closed where it should be.") from None
        padded = [row + [""] * (self._width - len(row)) for row in rows]
        schema = dict.fromkeys(map(str, range(self._width)), pl.String)
        return Batch(pl.DataFrame(padded, schema, orient="row"), np.array(numbers), "line")

    def _fitted(self, cells: list[str], line: int, least: int, may_widen: bool) -> list[str]:
        if len(cells) >= least and not any(map(str.strip, cells[self._width :])):
            return cells[: self._width]
        if not may_widen:
            others = "the header has" if self.headed else "others have"
            raise bad(f"line {line}", f"it has {len(cells)} fields, but {others} {self._width}.")
        self._check_width(len(cells))
        self._width = len(cells)
        return cells

    def _data_of(self, batch: Batch) -> Batch:
        """Without empty rows, or the headers of files that were joined."""
        first = batch.text(0).fill_null("")
        suspects = (first == "") | (first == (self.names[0] if self.headed else ""))
        if self._width == 1:
            # A missing value is written "" there, to tell it from an empty line.
            suspects &= (batch.column(0) != "").fill_null(True)
        if not suspects.any():
            return batch
        cells = batch.frame.filter(suspects).select(pl.all().str.strip_chars().fill_null(""))
        dropped = [not any(row) or list(row) == self.names for row in cells.iter_rows()]
        kept = np.ones(len(first), bool)
        kept[suspects.to_numpy()] = np.logical_not(dropped)
        return batch.only(kept)

    @staticmethod
    def _check_width(width: int) -> None:
        if width > MAX_COLUMNS:
            raise too_large(f"A row has at most {MAX_COLUMNS} fields. Give longer series a column.")
