"""Pages of series, vectors or results as Parquet, CSV or JSON Lines, in pieces to be streamed."""

import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from app.formats import points
from app.formats.options import ExportFormat
from app.formats.signals import JSON
from app.formats.spreadsheet import guarded
from app.methods.arrays import Floats

Page = list[dict[str, Any]]

_NUMBERS = pa.list_(pa.float64())
_POINTS = [("values", _NUMBERS), ("times", _NUMBERS), ("timestamps", pa.list_(pa.string()))]
_OWNER = [("id", pa.string()), ("label", pa.string())]
SERIES = pa.schema(
    [
        *_OWNER,
        ("predicted", pa.bool_()),
        ("metadata", pa.string()),
        *_POINTS,
        ("channels", pa.list_(pa.struct([("name", pa.string()), *_POINTS]))),
        ("vector", _NUMBERS),
    ]
)
VECTORS = pa.schema([*_OWNER, ("vector", _NUMBERS)])


def series_file(pages: Iterable[Page], form: ExportFormat) -> Iterator[bytes]:
    """Of series as the API gives them, with their metadata as JSON text."""
    if form == "parquet":
        return _parquet(SERIES, pages)
    if form == "csv":
        return _csv(points.COLUMNS, map(points.frame_of, pages))
    return _lines([row | {"metadata": msgspec.Raw(row["metadata"])} for row in p] for p in pages)


def vector_file(pages: Iterable[Page], size: int, form: ExportFormat) -> Iterator[bytes]:
    """Of rows with an id, a label and a vector of this size."""
    if form != "csv":
        return _parquet(VECTORS, pages) if form == "parquet" else _lines(pages)
    names = [f"v{number}" for number in range(size)]

    def frame_of(page: Page) -> pl.DataFrame:
        vectors: Floats = np.array([row["vector"] for row in page])
        owners = _frame(page, ["id", "label"])
        return owners.hstack(pl.from_numpy(vectors, names, orient="row"))

    return _csv(["id", "label", *names], map(frame_of, pages))


def item_file(pages: Callable[[], Iterable[Page]], form: ExportFormat) -> Iterator[bytes]:
    """Tables take two passes, since a page may lack what others have."""
    if form == "jsonl":
        yield from _lines(pages())
        return

    def flattened() -> Iterator[Page]:
        return ([_flat(item, form) for item in page] for page in pages() if page)

    found = [pa.schema(pa.array(page).type) for page in flattened()] or [pa.schema(_OWNER[:1])]
    schema = pa.unify_schemas(found, promote_options="permissive")
    if form == "parquet":
        yield from _parquet(schema, flattened())
    else:
        yield from _csv(schema.names, (_frame(page, schema.names) for page in flattened()))


def _flat(item: dict[str, Any], form: ExportFormat) -> dict[str, Any]:
    """An object of numbers becomes a column for each. Other objects become JSON."""
    flat: dict[str, Any] = {}
    for name, cell in item.items():
        if isinstance(cell, dict) and all(type(value) is float for value in cell.values()):
            flat |= {f"{name}.{key}": value for key, value in cell.items()}
        else:
            nested = isinstance(cell, dict) or (form == "csv" and isinstance(cell, list))
            flat[name] = JSON.encode(cell).decode() if nested else cell
    return flat


def _frame(page: Page, names: list[str]) -> pl.DataFrame:
    def cells(name: str) -> list[Any]:
        return [guarded(c) if isinstance(c := row.get(name), str) else c for row in page]

    return pl.DataFrame([pl.Series(name, cells(name), strict=False) for name in names])


def _lines(pages: Iterable[Page]) -> Iterator[bytes]:
    return map(JSON.encode_lines, pages)


def _csv(names: list[str], frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    # The mark tells Excel that the text is UTF-8.
    yield pl.DataFrame(schema=list(map(guarded, names))).write_csv(include_bom=True).encode()
    for frame in frames:
        frame.write_csv(buffer := io.BytesIO(), include_header=False)
        yield buffer.getvalue()


def _parquet(schema: pa.Schema, pages: Iterable[Page]) -> Iterator[bytes]:
    # The writer counts its own position, so the buffer can be emptied under it.
    with pq.ParquetWriter(buffer := io.BytesIO(), schema, use_dictionary=False) as writer:
        for page in pages:
            writer.write_batch(pa.RecordBatch.from_pylist(page, schema))
            yield buffer.getvalue()
            buffer.truncate(buffer.seek(0))
    yield buffer.getvalue()
