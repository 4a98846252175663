"""Parquet and JSON Lines, whose cells have types, as tables or as one object per row."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from app.formats import text
from app.formats.entries import Source, bad, too_large
from app.formats.tables import Batch, Table, empty_file
from app.limits import MAX_COLUMNS, MAX_SERIES_NUMBERS

CELLS_PER_BATCH, JSON_ROWS = 1_000_000, 50_000
# A row of a file, and where it stands.
Placed = tuple[str, dict[str, Any]]


class Parquet(Table):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        with _readable():
            self._file = pq.ParquetFile(source.path, buffer_size=1 << 20, pre_buffer=False)
            self.names, about = self._file.schema_arrow.names, self._file.metadata
        self.nested = any(_lists_values(field.type) for field in self._file.schema_arrow)
        groups = [about.row_group(number) for number in range(about.num_row_groups)]
        self._cells = [sum(g.column(n).num_values for n in range(g.num_columns)) for g in groups]
        if sum(group.total_byte_size for group in groups) > source.max_bytes:
            raise too_large(f"Unpacked, it is over {source.max_bytes >> 20} MiB.")
        if sum(self._cells) > source.max_bytes or len(self.names) > MAX_COLUMNS:
            raise too_large(f"It has over {source.max_bytes} cells or {MAX_COLUMNS} columns.")

    def batches(self, ragged: bool = False) -> Iterator[Batch]:
        for first, rows in self._record_batches():
            with _readable():
                frame = pl.DataFrame(rows.rename_columns(list(map(str, range(len(self.names))))))
                frame = frame.with_columns(pl.col(pl.Binary, pl.Categorical).cast(pl.String))
                nested = [column for column in frame if column.dtype.is_nested()]
                frame = frame.with_columns(_column(c.to_list()).alias(c.name) for c in nested)
            filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
            yield Batch(frame, first + np.arange(len(frame)), "row").only(filled.to_numpy())

    def objects(self) -> Iterator[Placed]:
        for first, rows in self._record_batches():
            with _readable():
                columns = list(map(_cells_of, rows.columns))
            for number, cells in enumerate(zip(*columns, strict=True), first):
                yield f"row {number}", dict(zip(self.names, cells, strict=True))

    def _record_batches(self) -> Iterator[tuple[int, pa.RecordBatch]]:
        done, about = 0, self._file.metadata
        for group, cells in enumerate(self._cells):
            per_row = max(1, cells // max(about.row_group(group).num_rows, 1))
            if per_row > 4 * MAX_SERIES_NUMBERS:
                raise too_large(f"A series has more than {MAX_SERIES_NUMBERS} values.")
            with _readable():
                for rows in self._file.iter_batches(max(1, CELLS_PER_BATCH // per_row), [group]):
                    yield done + 1, rows
                    self.source.progress((done := done + rows.num_rows) / about.num_rows)


class JsonLines(Table):
    """Its columns are the keys of its first rows."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        if (first := next(self._numbered(), None)) is None:
            raise empty_file()
        self.nested = any(
            isinstance(cell, list) and any(not isinstance(item, str) for item in cell)
            for cell in first[1].values()
        )
        start = islice(self._numbered(), 1 if self.nested else JSON_ROWS)
        self.names = list(dict.fromkeys(key for _, row in start for key in row))

    def batches(self, ragged: bool = False) -> Iterator[Batch]:
        stream, known = self._numbered(), set(self.names)
        while part := list(islice(stream, min(JSON_ROWS, 1 + CELLS_PER_BATCH // len(known)))):
            for number, row in part:
                if not row.keys() <= known:
                    raise bad(f"line {number}", f"{min(row.keys() - known)!r} is a new key.")
            columns = (_column([row.get(name) for _, row in part]) for name in self.names)
            frame = pl.DataFrame({str(position): cells for position, cells in enumerate(columns)})
            yield Batch(frame, np.array([n for n, _ in part]), "line")

    def objects(self) -> Iterator[Placed]:
        return ((f"line {number}", row) for number, row in self._numbered())

    def _numbered(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in text.lines(self.source):
            try:
                if row := msgspec.json.decode(line, type=dict[str, Any]):
                    yield number, row
            except (msgspec.DecodeError, RecursionError) as error:
                cause = f"it is not one JSON object ({error}). A missing value is written null."
                raise bad(f"line {number}", cause) from None


def _column(cells: list[Any]) -> pl.Series:
    types = set(map(type, cells)) - {type(None)}
    if types == {str}:
        return pl.Series(cells, dtype=pl.String)
    if types == {bool}:
        return pl.Series(cells, dtype=pl.Boolean)
    if types <= {int, float} and all(abs(cell) < 2**53 for cell in cells if type(cell) is int):
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    spelt = [c if c is None or type(c) is str else msgspec.json.encode(c).decode() for c in cells]
    return pl.Series(spelt, dtype=pl.String)


def _lists_values(kind: pa.DataType) -> bool:
    inner = getattr(kind, "value_type", None) if pa.types.is_nested(kind) else None
    return inner is not None and inner not in (pa.string(), pa.large_string())


def _cells_of(column: pa.Array) -> list[Any]:
    """Lists of numbers come as arrays, which spares making an object of each number."""
    inner = getattr(column.type, "value_type", None)
    listed = pa.types.is_nested(column.type) and inner is not None
    if not (listed and (pa.types.is_floating(inner) or pa.types.is_integer(inner))):
        return list(column.to_pylist())
    lengths = column.value_lengths().fill_null(0).to_numpy()
    flat = column.flatten().to_numpy(zero_copy_only=False).astype(np.float64)
    return [part if len(part) else None for part in np.split(flat, lengths.cumsum()[:-1])]


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0].rpartition("': ")[2][:200]
        raise bad("the Parquet file cannot be read", cause) from None
