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


class Stored(NamedTuple):
    updated: int
    # The keys that are not yet searchable.
    awaited: list[int]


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
        updated, awaited = store(connection, collection, list(drafts.values()))
    searchable = wait and until_searchable(engine, collection.id, awaited)
    return Written(len(drafts) - updated, updated, searchable)


def store(connection: Connection, collection: Collection, batch: Sequence[Draft]) -> Stored:
    """Upserts series with distinct ids, in a transaction that holds the collection's lock."""
    drafts = {draft.id: draft for draft in batch}
    stored, kept = series.by_ids(connection, collection, list(drafts)), {}
    for id, record in stored.items():
        # A prediction that was read, corrected and sent back still carries its mark.
        if record.predicted and drafts[id].label != record.label:
            drafts[id] = drafts[id]._replace(predicted=False)
        # Unchanged values keep their vector, which also makes a retried write cheap.
        draft = drafts[id]
        if record.digest == draft.digest and record.state != State.FAILED and not record.appends:
            fields = {name: getattr(draft, name) for name in ("label", "predicted", "metadata")}
            kept[id] = record._replace(**fields)
    series.relabel(connection, collection, [r for id, r in kept.items() if r != stored[id]])
    _remove(connection, collection, [r for id, r in stored.items() if id not in kept])
    # Series with the same channels and vector size pass or fail together.
    forms = list({(d.channels, d.vector_size): d for d in reversed(batch)}.values())[::-1]
    check_channels(collection.channels, forms)
    check_sent(connection, collection, forms)
    keys = series.add(connection, collection, [d for id, d in drafts.items() if id not in kept])
    if collection.normalize is None:
        preset = collection.config["preset"]
        collection.normalize = default_normalize(preset, collection.channels) or "series"
    queue_embedding(connection, collection, keys, max((len(d.data) for d in batch), default=1))
    return Stored(len(stored), [*keys, *(r.key for r in kept.values() if r.state == State.PENDING)])


def annotate(connection: Connection, collection: Collection, batch: Sequence[Draft]) -> int:
    """Gives stored series the labels and metadata of drafts. Returns how many there were."""
    stored, changed = series.by_ids(connection, collection, [draft.id for draft in batch]), []
    for draft in batch:
        if record := stored.get(draft.id):
            changes = {"metadata": msgspec.json.decode(draft.metadata)}
            changed.append(
                _patched(record, changes | ({"label": draft.label} if draft.label else {}))
            )
    series.relabel(connection, collection, changed)
    return len(changed)


def patch(engine: Engine, name: str, series_id: str, changes: dict[str, Any]) -> Record:
    with engine.changing(name) as (connection, collection):
        record = _patched(find(connection, collection, series_id), changes)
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


def _patched(record: Record, changes: dict[str, Any]) -> Record:
    merged = metadata.merged(msgspec.json.decode(record.metadata), changes.get("metadata", {}))
    return record._replace(
        label=changes.get("label", record.label),
        predicted=record.predicted and "label" not in changes,
        metadata=metadata.encode(record.id, merged or {}),
    )


def _remove(connection: Connection, collection: Collection, records: Sequence[Record]) -> None:
    series.remove(connection, collection, records)
    collection.build_error = None
    if records and not collection.size:
        # Nothing learned from the old series should shape the next ones.
        collection.generation_id = collection.next_generation_id = None
        generations.remove_unused(connection, collection)
        series.forget_removals(connection, collection, collection.version)
