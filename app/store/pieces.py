"""A series' values: the piece that it was sent as, and those appended since.

Pieces belong to the series' first key, its `source`, so they stay put when it gets another.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, delete, select

from app.methods.series import Channel, Series
from app.methods.stamps import UtcStamps
from app.store import codec
from app.store.bulk import insert_rows
from app.store.database import in_lists
from app.store.tables import series_chunks as table


class Piece(NamedTuple):
    """Each of its channels continues at the offset `start`."""

    number: int
    start: int
    series: Series


def rows_of(collection_id: int, source: int, piece: int, start: int, data: bytes) -> list[Any]:
    chunks = enumerate(codec.chunks(data))
    return [(collection_id, source, piece, number, start, chunk) for number, chunk in chunks]


def add(connection: Connection, rows: list[Any]) -> None:
    largest = max((len(row[-1]) for row in rows), default=0)
    insert_rows(connection, table, tuple(table.c.keys()), rows, largest)


def put(connection: Connection, collection_id: int, source: int, piece: Piece) -> None:
    """In place of any piece with its number."""
    owned = delete(table).filter_by(collection_id=collection_id, source=source)
    connection.execute(owned.filter_by(piece=piece.number))
    data = codec.encode_series(piece.series)
    add(connection, rows_of(collection_id, source, piece.number, piece.start, data))


def remove(connection: Connection, collection_id: int, sources: Iterable[int]) -> None:
    owned = delete(table).filter_by(collection_id=collection_id)
    connection.execute(owned.where(table.c.source.in_(sources)))


def read(
    connection: Connection, collection_id: int, sources: list[int], first: int = 0
) -> Iterator[tuple[int, Iterator[Piece]]]:
    """Streams each source's pieces from the number `first` on, by increasing source."""
    query = (
        select(table.c.source, table.c.piece, table.c.start, table.c.data)
        .where(table.c.collection_id == collection_id, table.c.piece >= first)
        .order_by(table.c.source, table.c.piece, table.c.number)
        .execution_options(yield_per=128)
    )
    for part in in_lists(sorted(sources)):
        with connection.execute(query.where(table.c.source.in_(part))) as rows:
            for source, own in groupby(rows, lambda row: row[0]):
                yield source, _decoded(own)


def holding(connection: Connection, collection_id: int, source: int, offset: int) -> int:
    """The last piece that starts at or before an offset."""
    query = select(table.c.piece).filter_by(collection_id=collection_id, source=source)
    latest = query.where(table.c.start <= offset).order_by(table.c.piece.desc())
    return int(connection.execute(latest.limit(1)).scalar_one())


def whole(
    connection: Connection, collection_id: int, counts: Mapping[int, int | None]
) -> Iterator[tuple[int, Series]]:
    """Each source's first so many pieces as one series. None takes them all."""
    for source, found in read(connection, collection_id, list(counts)):
        count = counts[source]
        yield source, joined([p.series for p in found if count is None or p.number < count])


def joined(parts: list[Series]) -> Series:
    if len(parts) == 1:
        return parts[0]
    by_name: dict[str, list[Channel]] = {}
    for channel in (channel for part in parts for channel in part.channels):
        by_name.setdefault(channel.name, []).append(channel)
    return Series(tuple(map(_joined_channel, by_name.values())), parts[0].vector)


def _joined_channel(parts: list[Channel]) -> Channel:
    values = np.concatenate([part.values for part in parts])
    if not (timed := [part.times for part in parts if part.times is not None]):
        return Channel(parts[0].name, values)
    times = np.concatenate(timed)
    if all(isinstance(part.timestamps, UtcStamps) for part in parts):
        return Channel(parts[0].name, values, times, UtcStamps(times))
    stamps = [stamp for part in parts for stamp in part.timestamps or ()]
    return Channel(parts[0].name, values, times, stamps or None)


def _decoded(rows: Iterable[Any]) -> Iterator[Piece]:
    for (number, start), chunks in groupby(rows, lambda row: (row[1], row[2])):
        yield Piece(number, start, codec.decode_series(b"".join(chunk[3] for chunk in chunks)))
