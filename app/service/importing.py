"""The job that reads a file, stages its series on disk, and publishes them in one transaction."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from sqlalchemy import Connection

from app.errors import Invalid
from app.formats.entries import Entry, Source, bad
from app.formats.options import Options
from app.formats.signals import outline_json, signal_json
from app.limits import MAX_FILE_SERIES, MAX_POINTS, MAX_QUERIES, MAX_RETURNED_POINTS
from app.methods.series import Series
from app.service import metadata, results, uploads, writing
from app.service.attempt import Attempt
from app.service.engine import Engine
from app.service.staging import Stage
from app.store import collections
from app.store.collections import Collection
from app.store.jobs import Job
from app.store.results import Part
from app.store.series import Draft

KIND = "import"
SHOWN_SERIES, SHOWN_CHANNELS, SHOWN_POINTS = 12, 12, 200
# The second table is held in memory.
MAX_TABLE_BYTES = 256 << 20
FETCHED, STAGED = 0.05, 0.8


class Upload(NamedTuple):
    name: str
    file: BinaryIO
    options: Options


def start(
    engine: Engine, name: str | None, main: Upload, table: Upload | None, whole: bool = False
) -> Job:
    """Without a collection's name it is a dry run. `whole` returns the series themselves."""
    given: dict[Part, Upload] = {"input": main, **({"table": table} if table else {})}
    parameters: dict[str, Any] = {
        part: [upload.name, upload.options.model_dump(exclude_none=True)]
        for part, upload in given.items()
    }
    files = {part: upload.file for part, upload in given.items()}
    return uploads.queue_with_files(engine, name, KIND, parameters | {"whole": whole}, files)


def run(attempt: Attempt) -> None:
    with tempfile.TemporaryDirectory(prefix="rhyme-import-") as folder:
        results.finish(attempt, _Import(attempt, Path(folder)).result())


class _Import:
    def __init__(self, attempt: Attempt, folder: Path) -> None:
        self._attempt, self._folder, self._stage = attempt, folder, Stage(folder / "stage")
        self._dry, self._whole = attempt.job.collection_id is None, attempt.job.parameters["whole"]
        self._shown: list[dict[str, Any]] = []
        self._channels: dict[str, None] = {}
        counts = ("series", "points", "labelled", "created", "updated", "unmatched_rows")
        self._summary: dict[str, Any] = dict.fromkeys(counts, 0)
        # Channel names that differ only in case are the same channel.
        self._spellings: dict[str, str] = {}
        if not self._dry:
            with attempt.engine.database.read() as connection:
                known = collections.get(connection, attempt.collection_id).channels
            self._spellings = {name.casefold(): name for name in known}

    def result(self) -> results.Result:
        table, matched, places = self._second_table(), set(), dict[str, str]()
        source = self._source("input", self._attempt.stage(FETCHED, STAGED))
        for entry in _read(source):
            if entry.id in places:
                cause = f"the id {entry.id!r} was already on {places[entry.id]}."
                if "channel" in source.report.read_as:
                    raise bad(entry.place, f"{cause} Sort the rows by id.")
                raise bad(entry.place, f"{cause} If a series has many rows, set `layout`.")
            places[entry.id] = entry.place
            if len(places) > MAX_FILE_SERIES:
                raise bad(entry.place, f"a file holds at most {MAX_FILE_SERIES} series.")
            whole_id = entry.metadata.get("recording") if source.options.window else None
            if row := table.get(entry.id) or table.get(whole_id or ""):
                matched.add(row.id)
                label, fields = row.label or entry.label, entry.metadata | row.metadata
                marked = entry.predicted and not row.label
                entry = entry._replace(label=label, metadata=fields, predicted=marked)
            self._take(entry)
        if table and not matched:
            first, other = next(iter(table)), next(iter(places))
            detail = f"The second table has ids like {first!r}, and the file ids like {other!r}."
            raise Invalid("invalid_file", f"{detail} None of them match.")
        self._summary |= asdict(source.report) | {"channels": [*filter(None, self._channels)]}
        self._summary |= {"dry_run": self._dry, "unmatched_rows": len(table) - len(matched)}
        self._attempt.checkpoint(STAGED)
        return results.Result(
            self._shown, self._summary, change=None if self._dry else self._publish
        )

    def _second_table(self) -> dict[str, Entry]:
        if "table" not in self._attempt.job.parameters:
            return {}
        source, rows = self._source("table", self._attempt.stage(0, FETCHED)), dict[str, Entry]()
        source.max_bytes = min(source.max_bytes, MAX_TABLE_BYTES)
        source.options = source.options.model_copy(update={"layout": "attributes"})
        try:
            for row in _read(source):
                if (earlier := rows.setdefault(row.id, row))[:4] != row[:4]:
                    raise bad(row.place, f"the id {row.id!r} was already on {earlier.place}.")
        except Invalid as error:
            raise Invalid(error.code, f"In the second table: {error.detail}") from None
        return rows

    def _source(self, part: Part, progress: Callable[[float], None]) -> Source:
        uploads.fetch(self._attempt, part, self._folder / part)
        name, options = self._attempt.job.parameters[part]
        limit, furthest = self._attempt.engine.settings.max_upload_mb << 20, 0.0

        def onward(share: float) -> None:
            nonlocal furthest
            progress(furthest := max(furthest, share))

        return Source(self._folder / part, name, Options(**options), limit, onward)

    def _take(self, entry: Entry) -> None:
        series, summary = self._respelt(entry.series or Series(())), self._summary
        summary["series"] += 1
        summary["labelled"] += entry.label is not None
        summary["points"] += sum(len(channel.values) for channel in series.channels)
        self._channels |= dict.fromkeys(channel.name for channel in series.channels)
        encoded = metadata.encode(entry.id, entry.metadata)
        if self._whole and (
            summary["series"] > MAX_QUERIES or summary["points"] > MAX_RETURNED_POINTS
        ):
            most = f"{MAX_QUERIES} series and {MAX_RETURNED_POINTS} points"
            raise Invalid("limit_exceeded", f"At most {most} can be returned whole.")
        if self._whole or len(self._shown) < SHOWN_SERIES:
            self._shown.append(_shown(entry, series, self._whole))
        if not self._dry:
            self._stage.add(Draft.of(entry.id, series, entry.label, entry.predicted, encoded))
        if summary["series"] % 1000 == 0:
            self._attempt.checkpoint(self._attempt.progress)

    def _respelt(self, series: Series) -> Series:
        names = [channel.name for channel in series.channels]
        known = [self._spellings.get(name.casefold(), name) for name in names]
        if known == names or len(set(known)) < len(names):
            return series
        renamed = (c._replace(name=name) for c, name in zip(series.channels, known, strict=True))
        return series._replace(channels=tuple(renamed))

    def _publish(self, connection: Connection, collection: Collection) -> None:
        summary = self._summary
        for drafts in self._stage.batches():
            if summary["read_as"].get("layout") == "attributes":
                updated = writing.annotate(connection, collection, drafts)
                summary["unmatched_rows"] += len(drafts) - updated
            else:
                updated = writing.store(connection, collection, drafts).updated
                summary["created"] += len(drafts) - updated
            summary["updated"] += updated
        if not summary["created"] + summary["updated"]:
            detail = (
                "The table was read as labels and metadata, but no stored series has any of its "
                "ids. Import the series first. If each row is a series, set `layout` to series."
            )
            raise Invalid("ambiguous_file", detail)


def _read(source: Source) -> Iterator[Entry]:
    # Polars and Arrow take time and memory to load, which most processes never need.
    from app.formats import files

    return files.read(source)


def _shown(entry: Entry, series: Series, whole: bool) -> dict[str, Any]:
    some = series.channels[:SHOWN_CHANNELS]
    return {
        "id": entry.id,
        "label": entry.label,
        "metadata": entry.metadata,
        "length": max((len(channel.values) for channel in series.channels), default=0),
        "outlines": [outline_json(channel, 0, MAX_POINTS, SHOWN_POINTS) for channel in some],
        **({"signal": signal_json(series)} if whole else {}),
    }
