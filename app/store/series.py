"""Series rows. Writers keep the locked collection's counters in step."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import (
    ColumnElement,
    Connection,
    Text,
    bindparam,
    cast,
    delete,
    func,
    insert,
    select,
    update,
)

from app.methods.series import Series, time_span
from app.store import codec, pieces
from app.store.bulk import insert_rows
from app.store.collections import Collection
from app.store.database import in_lists
from app.store.tables import removals
from app.store.tables import series as table


class State(StrEnum):
    PENDING = "pending"
    SEARCHABLE = "searchable"
    FAILED = "failed"


class Record(NamedTuple):
    """A stored series without its values. `metadata` is JSON text."""

    key: int
    id: str
    label: str | None
    metadata: str
    start_time: float | None
    length: int
    vector_size: int
    digest: int
    source: int
    pieces: int
    appends: int
    state: str
    error: str | None
    predicted: bool

    @property
    def own_label(self) -> str | None:
        return None if self.predicted else self.label


class Draft(NamedTuple):
    """A series encoded for storage, which is done before any lock is taken."""

    id: str
    label: str | None
    predicted: bool
    metadata: str
    start_time: float | None
    length: int
    digest: int
    channels: str
    vector_size: int
    data: bytes

    @classmethod
    def of(
        cls, id: str, series: Series, label: str | None, predicted: bool, metadata: str
    ) -> "Draft":
        data, span = codec.encode_series(series), time_span(series)
        length = max((len(channel.values) for channel in series.channels), default=0)
        names = "".join(f"{channel.name}\n" for channel in series.channels)
        start, size = span and span[0], 0 if series.vector is None else len(series.vector)
        return cls(
            id,
            label,
            predicted and bool(label),
            metadata,
            start,
            length,
            codec.digest(data),
            names,
            size,
            data,
        )


_records = select(*(table.c[name] for name in Record._fields))


def _of(collection: Collection) -> ColumnElement[bool]:
    return table.c.collection_id == collection.id


def _select(connection: Connection, query: Any) -> list[Record]:
    return list(map(Record._make, connection.execute(query).all()))


def by_ids(connection: Connection, collection: Collection, ids: Sequence[str]) -> dict[str, Record]:
    queries = (_records.where(_of(collection), table.c.id.in_(part)) for part in in_lists(ids))
    return {record.id: record for query in queries for record in _select(connection, query)}


def page(connection: Connection, collection: Collection, after: str, limit: int) -> list[Record]:
    query = _records.where(_of(collection), table.c.id > after).order_by(table.c.id)
    return _select(connection, query.limit(limit))


def pending_among(connection: Connection, collection: Collection, keys: range) -> dict[int, int]:
    """Their digests, by increasing key."""
    return _digests(connection, _of(collection), _in_state(State.PENDING, keys))


def any_pending(connection: Connection, collection: Collection, keys: range) -> bool:
    return _any_id(connection, collection, _in_state(State.PENDING, keys)) is not None


def _in_state(state: State, keys: range) -> ColumnElement[bool]:
    return table.c.key.between(keys.start, keys.stop - 1) & (table.c.state == state)


def one_without_values(connection: Connection, collection: Collection) -> str | None:
    return _any_id(connection, collection, table.c.length == 0)


def one_without_vector(connection: Connection, collection: Collection, size: int) -> str | None:
    return _any_id(connection, collection, table.c.vector_size != size)


def _any_id(connection: Connection, collection: Collection, condition: Any) -> str | None:
    query = select(table.c.id).where(_of(collection), condition)
    found: str | None = connection.scalar(query.limit(1))
    return found


def searchable_since(connection: Connection, collection: Collection, version: int) -> list[Record]:
    """Searchable series that were embedded or relabelled after `version`."""
    changed = _records.where(_of(collection), table.c.version > version)
    return _select(connection, changed.where(table.c.state == State.SEARCHABLE))


def removed_since(connection: Connection, collection: Collection, version: int) -> Sequence[int]:
    query = select(removals.c.key).where(removals.c.collection_id == collection.id)
    return connection.scalars(query.where(removals.c.version > version)).all()


def embedded_by(connection: Connection, collection: Collection, version: int) -> dict[int, int]:
    """The digests of the series that were searchable at `version`, by increasing key."""
    return _digests(connection, _of(collection), table.c.embedded_at <= version)


def _digests(connection: Connection, *conditions: ColumnElement[bool]) -> dict[int, int]:
    """As one text, because the driver gives up the GIL for each row and is slow to get it back."""
    pair = cast(table.c.key, Text) + "," + cast(table.c.digest, Text)
    text = connection.scalar(select(func.aggregate_strings(pair, ",")).where(*conditions))
    numbers = msgspec.json.decode(f"[{text or ''}]")
    return dict(sorted(zip(numbers[::2], numbers[1::2], strict=True)))


def sample(
    connection: Connection, collection: Collection, state: State, keys: range, limit: int
) -> list[Record]:
    """Distinct series in order of digest: a random choice that ignores ids and arrival order."""
    chosen = (
        select(func.min(table.c.key))
        .where(_of(collection), _in_state(state, keys))
        .group_by(table.c.digest)
        .order_by(table.c.digest)
        .limit(limit)
    )
    return sorted(
        by_keys(connection, collection, connection.scalars(chosen).all()),
        key=lambda record: record.digest,
    )


def by_keys(connection: Connection, collection: Collection, keys: Sequence[int]) -> list[Record]:
    queries = (_records.where(_of(collection), table.c.key.in_(part)) for part in in_lists(keys))
    return [record for query in queries for record in _select(connection, query)]


def values(
    connection: Connection, collection: Collection, records: Sequence[Record]
) -> dict[int, Series]:
    """With all that was appended, by key, of the series that still exist."""
    keys = {record.source: record.key for record in records}
    found = pieces.whole(connection, collection.id, dict.fromkeys(keys))
    return {keys[source]: series for source, series in found}


def embedded_values(
    connection: Connection, collection_id: int, records: Sequence[Record]
) -> Iterator[tuple[Record, Series]]:
    """What their keys stand for, by source. Streamed, so that long ones are not all held."""
    by_source = {record.source: record for record in records}
    counts = {record.source: record.pieces for record in records}
    for source, series in pieces.whole(connection, collection_id, counts):
        yield by_source[source], series


def add(connection: Connection, collection: Collection, drafts: Sequence[Draft]) -> range:
    keys = range(collection.next_key, collection.next_key + len(drafts))
    shared = {"collection_id": collection.id, "state": State.PENDING.value}
    shared |= {"version": 0, "pieces": 1, "appends": 0}
    rows, chunks, same = [], [], tuple(shared.values())
    for key, draft in zip(keys, drafts, strict=True):
        rows.append((*same, key, key, *draft[:-1]))
        chunks += pieces.rows_of(collection.id, key, 0, 0, draft.data)
    largest = max((len(draft.metadata) + len(draft.channels) for draft in drafts), default=0)
    insert_rows(connection, table, (*shared, "key", "source", *Draft._fields[:-1]), rows, largest)
    pieces.add(connection, chunks)
    _count_channels(collection, (draft.channels for draft in drafts), 1)
    collection.next_key = keys.stop
    collection.size += len(keys)
    collection.pending += len(keys)
    return keys


def relabel(connection: Connection, collection: Collection, records: Sequence[Record]) -> None:
    """Store the records' labels and metadata."""
    if not records:
        return
    collection.version += 1
    statement = update(table).where(_of(collection), table.c.key == bindparam("wanted"))
    rows = [
        {"wanted": r.key, "label": r.label, "predicted": r.predicted, "metadata": r.metadata}
        for r in records
    ]
    connection.execute(statement.values(version=collection.version), rows)


def mark_searchable(connection: Connection, collection: Collection, keys: range) -> None:
    """Marks those of `keys` that are pending."""
    collection.version += 1
    changes = {"version": collection.version, "embedded_at": collection.version}
    collection.churn += _settle(connection, collection, keys, state=State.SEARCHABLE, **changes)


def mark_failed(connection: Connection, collection: Collection, keys: range, error: str) -> None:
    collection.failed += _settle(connection, collection, keys, state=State.FAILED, error=error)


def _settle(connection: Connection, collection: Collection, keys: range, **changes: Any) -> int:
    statement = update(table).where(_of(collection), _in_state(State.PENDING, keys))
    count = connection.execute(statement.values(changes)).rowcount
    collection.pending -= count
    return count


def remove(connection: Connection, collection: Collection, records: Sequence[Record]) -> None:
    for part in in_lists(records):
        statement = delete(table).where(_of(collection), table.c.key.in_([r.key for r in part]))
        _count_channels(collection, connection.scalars(statement.returning(table.c.channels)), -1)
        pieces.remove(connection, collection.id, [record.source for record in part])
    if hidden := [record.key for record in records if record.state == State.SEARCHABLE]:
        collection.version += 1
        shared = {"collection_id": collection.id, "version": collection.version}
        connection.execute(insert(removals), [{**shared, "key": key} for key in hidden])
    collection.size -= len(records)
    collection.pending -= sum(record.state == State.PENDING for record in records)
    collection.failed -= sum(record.state == State.FAILED for record in records)
    collection.churn += len(hidden)


def forget_removals(connection: Connection, collection: Collection, version: int) -> None:
    owned = delete(removals).filter_by(collection_id=collection.id)
    connection.execute(owned.where(removals.c.version <= version))


def channels_in(listing: str) -> list[str]:
    return listing.split("\n")[:-1]


def _count_channels(collection: Collection, listings: Iterable[str], sign: int) -> None:
    counts = Counter(collection.channel_counts)
    for listing, count in Counter(listings).items():
        counts.update(dict.fromkeys(channels_in(listing), sign * count))
    collection.channel_counts = dict(+counts)
