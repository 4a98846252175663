"""Appending to a stored series, at a cost that does not grow with its length."""

import math
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from app.errors import Conflict, Invalid
from app.limits import MAX_POINTS, MAX_SERIES_NUMBERS
from app.methods.intake import VIEW_LENGTHS
from app.methods.series import Channel, Series, time_span
from app.service.channels import as_query_of
from app.service.engine import Engine
from app.service.reading import find
from app.service.refreshing import queue_refresh
from app.service.waiting import until_ended, until_searchable
from app.store import pieces, series, tails
from app.store.collections import Collection
from app.store.pieces import Piece
from app.store.series import Record, State
from app.store.tails import Tail, Timing

# Appends are merged into a piece until it has this many points per channel.
FULL_PIECE = 1024
# Growth by less than one step of the longest grid does not show in a whole-series vector.
VISIBLE_GROWTH = 1 / VIEW_LENGTHS[1]
# A series counts toward the next build each time that it has grown so much.
CHURN_GROWTH = 1.25


class Appended(NamedTuple):
    appended: int
    length: int
    searchable: bool


def append(
    engine: Engine, name: str, series_id: str, offset: int, sent: Series, wait: bool
) -> Appended:
    """Points that are already there, as after a retry, are checked and skipped."""
    with engine.changing(name) as (connection, collection):
        record = find(connection, collection, series_id)
        tail = tails.get(connection, collection, record)
        tail = tail or _first_tail(connection, collection, record)
        sent = as_query_of(collection.channels, sent)
        length = _common_length(record, tail, sent)
        new = Series(tuple(_part(channel, length - offset, None) for channel in sent.channels))
        if offset > length or not _repeats(connection, collection, record, tail, offset, sent):
            cause = "would leave a hole" if offset > length else "would change stored points"
            detail = f"Series {series_id!r} has {length} points, so the offset {offset} {cause}."
            raise Conflict("offset_mismatch", detail, series=series_id, field="offset")
        if count := len(new.channels[0].values):
            tail.lengths |= {channel.name: length + count for channel in new.channels}
            tail.apart |= len(new.channels) < len(tail.lengths)
            points = sum(tail.lengths.values())
            if length + count > MAX_POINTS or points > MAX_SERIES_NUMBERS:
                detail = (
                    f"A channel has at most {MAX_POINTS} points, and a series {MAX_SERIES_NUMBERS}."
                )
                raise Invalid("limit_exceeded", detail, series=series_id)
            _store(connection, collection, record, tail, Piece(tail.pieces, length, new))
            if points >= tail.sealed_points * (1 + VISIBLE_GROWTH):
                tail.sealed, tail.sealed_points = tail.pieces, points
            before = points - count * len(new.channels)
            collection.churn += _size_class(points) > _size_class(before)
            starts = [t for t in (record.start_time, *(time_span(new) or ())) if t is not None]
            tails.save(connection, collection, record, tail, min(starts, default=None))
        # An earlier refresh may still be under way, or have failed.
        behind = record.pieces < tail.sealed
        job = queue_refresh(connection, collection, record) if behind else None
    awaited = [] if record.state == State.SEARCHABLE else [record.key]
    searchable = not (job or awaited)
    if wait and not searchable:
        searchable = until_searchable(engine, collection.id, awaited) if awaited else True
        searchable = searchable and (job is None or until_ended(engine, job))
    return Appended(count, length + count, searchable)


def _size_class(points: int) -> int:
    return int(math.log(points, CHURN_GROWTH))


def _first_tail(connection: Connection, collection: Collection, record: Record) -> Tail:
    channels = series.values(connection, collection, [record])[record.key].channels
    lengths = {channel.name: len(channel.values) for channel in channels}
    return Tail(lengths, {c.name: _timing(c) for c in channels}, 1, 1, sum(lengths.values()))


def _timing(channel: Channel) -> Timing:
    return "timestamps" if channel.timestamps else "no times" if channel.times is None else "times"


def _common_length(record: Record, tail: Tail, sent: Series) -> int:
    for channel in sent.channels:
        if (timing := tail.timings.get(channel.name)) != _timing(channel):
            has = f"has {timing}, and what is appended must too" if timing else "lacks that channel"
            detail = f"Series {record.id!r} {has}."
            raise Invalid("channel_mismatch", detail, series=record.id, field="channels")
    sizes = {(tail.lengths[channel.name], len(channel.values)) for channel in sent.channels}
    if len(sizes) > 1:
        detail = "Channels that are appended together must have, and get, equally many points."
        raise Invalid("channel_mismatch", detail, series=record.id, field="channels")
    return sizes.pop()[0]


def _part(channel: Channel, start: int, stop: int | None) -> Channel:
    return channel.part(slice(max(start, 0), stop))


def _repeats(
    connection: Connection,
    collection: Collection,
    record: Record,
    tail: Tail,
    offset: int,
    sent: Series,
) -> bool:
    """Whether what is sent for stored offsets is what is stored there."""
    if offset == tail.lengths[sent.channels[0].name]:
        return True
    # If channels were appended apart, their pieces interleave, and all are read.
    first = 0 if tail.apart else pieces.holding(connection, collection.id, record.source, offset)
    ours = {channel.name: channel for channel in sent.channels}
    for _, found in pieces.read(connection, collection.id, [record.source], first):
        for piece in found:
            for stored in (c for c in piece.series.channels if c.name in ours):
                shift, mine = piece.start - offset, ours[stored.name]
                theirs = _part(stored, -shift, max(len(mine.values) - shift, 0))
                if not _equal(theirs, _part(mine, shift, max(shift, 0) + len(theirs.values))):
                    return False
    return True


def _equal(first: Channel, second: Channel) -> bool:
    same_times = first.times is None or second.times is None or (first.times == second.times).all()
    return bool(same_times) and np.array_equal(first.values, second.values, equal_nan=True)


def _store(
    connection: Connection, collection: Collection, record: Record, tail: Tail, new: Piece
) -> None:
    if tail.pieces > tail.sealed:
        stream = pieces.read(connection, collection.id, [record.source], tail.pieces - 1)
        (last,) = [piece for _, found in stream for piece in found]
        names = [{channel.name for channel in piece.series.channels} for piece in (last, new)]
        if names[0] == names[1] and new.start - last.start < FULL_PIECE:
            new = last._replace(series=pieces.joined([last.series, new.series]))
    pieces.put(connection, collection.id, record.source, new)
    tail.pieces = new.number + 1
