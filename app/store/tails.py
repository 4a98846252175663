"""The state of a series that is appended to."""

from typing import Any, Literal

import msgspec
from sqlalchemy import Connection, insert, select, update

from app.store.collections import Collection
from app.store.series import Record
from app.store.tables import removals
from app.store.tables import series as table

Timing = Literal["times", "timestamps", "no times"]


class Tail(msgspec.Struct):
    lengths: dict[str, int]
    timings: dict[str, Timing]
    pieces: int
    # The first so many pieces, of so many points, are to be embedded, and so never change again.
    sealed: int
    sealed_points: int
    # Whether an append has left out a channel.
    apart: bool = False


def get(connection: Connection, collection: Collection, record: Record) -> Tail | None:
    query = select(table.c.tail).filter_by(collection_id=collection.id, key=record.key)
    text = connection.scalar(query)
    return msgspec.json.decode(text, type=Tail) if text else None


def save(
    connection: Connection, collection: Collection, record: Record, tail: Tail, start: float | None
) -> None:
    grown = {"length": max(tail.lengths.values()), "appends": record.appends + 1}
    encoded = msgspec.json.encode(tail).decode()
    _change(connection, collection, record, tail=encoded, start_time=start, **grown)


def give_new_key(
    connection: Connection, collection: Collection, record: Record, pieces: int, digest: int
) -> int:
    """For a searchable series whose new vector covers so many pieces. The old one is hidden."""
    key = collection.next_key
    collection.next_key += 1
    changes = {"key": key, "pieces": pieces, "digest": digest}
    _change(connection, collection, record, embedded_at=collection.version + 1, **changes)
    hidden = {"collection_id": collection.id, "version": collection.version, "key": record.key}
    connection.execute(insert(removals), hidden)
    return key


def _change(connection: Connection, collection: Collection, record: Record, **changes: Any) -> None:
    collection.version += 1
    statement = update(table).filter_by(collection_id=collection.id, key=record.key)
    connection.execute(statement.values(version=collection.version, **changes))
