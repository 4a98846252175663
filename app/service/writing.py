"""Upserting, relabelling and deleting series."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection

from app.errors import Invalid, Overloaded
from app.index.attributes import Condition
from app.methods.presets import default_normalize
from app.methods.series import Series
from app.service import metadata
from app.service.channels import check_channels
from app.service.contents import check_sent
from app.service.embedding import queue_embedding
from app.service.engine import Engine
from app.service.reading import find, matching_pages
from app.service.waiting import until_searchable
from app.store import generations, series
from app.store.collections import Collection
from app.store.series import Draft, Record, State


class Incoming(NamedTuple):
    id: str
    series: Series
    label: str | None
    metadata: dict[str, Any]
    predicted: bool


class Written(NamedTuple):
    created: int
    updated: int
    searchable: bool


def upsert(engine: Engine, name: str, batch: Sequence[Incoming], wait: bool) -> Written:
    drafts: dict[str, Draft] = {}
    for item in batch:
        if item.id in drafts:
            detail = f"Series {item.id!r}: its id occurs more than once in the batch."
            raise Invalid("duplicate_id", detail, series=item.id, field="id")
        encoded = metadata.encode(item.id, item.metadata)
        drafts[item.id] = Draft.of(item.id, item.series, item.label, item.predicted, encoded)
    with engine.changing(name) as (connection, collection):
        if collection.pending >= engine.settings.max_pending:
            detail = f"{collection.pending} series are still waiting to be embedded."
            raise Overloaded("backlog_full", detail)
        stored = series.by_ids(connection, collection, list(drafts))
        for id, record in stored.items():
            # A prediction that was read, corrected and sent back still carries its mark.
            if record.predicted and drafts[id].label != record.label:
                drafts[id] = drafts[id]._replace(predicted=False)
        # Unchanged values keep their vector, which also makes a retried write cheap.
        kept = {
            id: record._replace(
                label=drafts[id].label, predicted=drafts[id].predicted, metadata=drafts[id].metadata
            )
            for id, record in stored.items()
            if record.digest == drafts[id].digest
            and record.state != State.FAILED
            and not record.appends
        }
        series.relabel(connection, collection, [r for id, r in kept.items() if r != stored[id]])
        _remove(connection, collection, [r for id, r in stored.items() if id not in kept])
        check_channels(collection.channels, (item[:2] for item in batch))
        check_sent(connection, collection, [item[:2] for item in batch])
        keys = series.add(connection, collection, [d for id, d in drafts.items() if id not in kept])
        if collection.normalize is None:
            preset = collection.config["preset"]
            collection.normalize = default_normalize(preset, collection.channels) or "series"
        queue_embedding(connection, collection, keys)
    engine.database.note_growth(collection.size - len(drafts) + len(stored), collection.size)
    awaited = [*keys, *(r.key for r in kept.values() if r.state == State.PENDING)]
    searchable = wait and until_searchable(engine, collection.id, awaited)
    return Written(len(drafts) - len(stored), len(stored), searchable)


def patch(engine: Engine, name: str, series_id: str, changes: dict[str, Any]) -> Record:
    with engine.changing(name) as (connection, collection):
        record = find(connection, collection, series_id)
        merged = metadata.merged(msgspec.json.decode(record.metadata), changes.get("metadata", {}))
        record = record._replace(
            label=changes.get("label", record.label),
            predicted=record.predicted and "label" not in changes,
            metadata=metadata.encode(series_id, merged or {}),
        )
        series.relabel(connection, collection, [record])
    return record


def delete_one(engine: Engine, name: str, series_id: str) -> None:
    with engine.changing(name) as (connection, collection):
        _remove(connection, collection, [find(connection, collection, series_id)])


def delete_ids(engine: Engine, name: str, ids: Sequence[str]) -> int:
    with engine.changing(name) as (connection, collection):
        found = list(series.by_ids(connection, collection, ids).values())
        _remove(connection, collection, found)
    return len(found)


def delete_matching(engine: Engine, name: str, conditions: Sequence[Condition]) -> int:
    with engine.changing(name) as (connection, collection):
        before = collection.size
        for page in matching_pages(connection, collection, conditions):
            _remove(connection, collection, page)
    return before - collection.size


def _remove(connection: Connection, collection: Collection, records: Sequence[Record]) -> None:
    series.remove(connection, collection, records)
    collection.build_error = None
    if records and not collection.size:
        # Nothing learned from the old series should shape the next ones.
        collection.generation_id = collection.next_generation_id = None
        generations.remove_unused(connection, collection)
        series.forget_removals(connection, collection)
