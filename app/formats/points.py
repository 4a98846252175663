"""Exported CSV: a row per point, with all else about a series on its first row."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import msgspec
import numpy as np
import polars as pl

from app.formats.entries import bad
from app.formats.numbers import Numbers
from app.formats.spreadsheet import guarded, unguarded
from app.formats.tables import Batch, Table
from app.formats.typed import Placed

COLUMNS = [
    "id",
    "channel",
    "time",
    "timestamp",
    "value",
    "label",
    "predicted",
    "metadata",
    "vector",
]


def frame_of(documents: Sequence[dict[str, Any]]) -> pl.DataFrame:
    """Of series as the API gives them, with their metadata as JSON text."""
    heads, times, values, stamps = [], [], [], list[str | None]()
    for document in documents:
        vector = document.get("vector")
        once: list[str | None] = [
            document["label"] and guarded(document["label"]),
            "true" if document.get("predicted") else None,
            None if document["metadata"] == "{}" else guarded(document["metadata"]),
            None if vector is None else msgspec.json.encode(vector.tolist()).decode(),
        ]
        for channel in document.get("channels") or [document]:
            values.append(channel.get("values", np.array([np.nan])))
            size, name = len(values[-1]), channel.get("name")
            times.append(channel.get("times", np.full(size, np.nan)))
            stamps += channel.get("timestamps") or [None] * size
            heads.append((size, guarded(document["id"]), name and guarded(name), *once))
            once = [None] * len(once)
    schema = {"size": pl.Int64} | dict.fromkeys(COLUMNS[:2] + COLUMNS[5:], pl.String)
    runs = pl.DataFrame(heads, schema, orient="row")
    owner = np.arange(len(runs)).repeat(runs["size"].to_numpy())
    first = pl.Series(np.diff(owner, prepend=-1) > 0)
    return runs[owner].select(
        "id",
        "channel",
        pl.Series("time", np.concatenate(times), nan_to_null=True),
        pl.Series("timestamp", stamps, pl.String),
        pl.Series("value", np.concatenate(values), nan_to_null=True),
        *(pl.when(first).then(pl.col(name)) for name in COLUMNS[5:]),
    )


def is_export(table: Table) -> bool:
    return [name.lower() for name in table.names] == COLUMNS


def documents_of(table: Table) -> Iterator[Placed]:
    for _, runs in groupby(_runs(table), lambda run: run[1]["id"]):
        parts, channels = list(runs), []
        place, first = parts[0]
        for name, pieces in groupby((part for _, part in parts), lambda part: part["channel"]):
            channels.append(_channel(name, list(pieces)))
        document = {name: first[name] for name in ("id", "label", "metadata")}
        document["predicted"] = (first["predicted"] or "").lower() == "true"
        try:
            document["vector"] = first["vector"] and msgspec.json.decode(first["vector"])
        except msgspec.DecodeError:
            raise bad(place, "the vector is not a JSON list.") from None
        if first["channel"] or len(channels) > 1 or not np.isnan(channels[0]["values"]).all():
            document["channels"] = channels
        yield place, document


def _runs(table: Table) -> Iterator[Placed]:
    """Stretches of rows with one id and channel."""
    numbers = Numbers(table, [2, 4])
    for batch in table.batches():
        times, values = numbers.of(batch, [2, 4])
        runs = batch.frame.select(pl.struct("0", "1").rle_id()).to_series().to_numpy()
        starts = np.flatnonzero(np.diff(runs.astype(np.int64), prepend=-1))
        heads = Batch(batch.frame[starts], batch.numbers[starts], batch.unit)
        stamps, ends = batch.text(3), [*starts[1:], len(runs)]
        for number, cells in enumerate(heads.frame.iter_rows()):
            run, span = dict(zip(COLUMNS, cells, strict=True)), slice(starts[number], ends[number])
            run = {name: unguarded(cell) if cell else None for name, cell in run.items()}
            if not run["id"]:
                raise bad(heads.place(number), "the id is empty.")
            spelt = stamps[span].to_list() if run["timestamp"] else []
            points = {"time": times[span], "value": values[span], "timestamp": spelt}
            yield heads.place(number), run | points


def _channel(name: str | None, pieces: list[dict[str, Any]]) -> dict[str, Any]:
    times, values = (np.concatenate([p[part] for p in pieces]) for part in ("time", "value"))
    stamps = [stamp for piece in pieces for stamp in piece["timestamp"]]
    timing = {"times": None if np.isnan(times).all() else times, "timestamps": stamps or None}
    return {"name": name or "", "values": values, **timing}
