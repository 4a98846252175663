"""Finding where a pattern occurs inside a collection's series."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.errors import Invalid
from app.index.attributes import Condition
from app.limits import MAX_RETURNED_POINTS
from app.methods.arrays import Floats
from app.methods.series import Channel, Series
from app.methods.subsequences.pattern import Pattern
from app.methods.subsequences.recording import Recording
from app.methods.subsequences.tapes import Match, Search, find
from app.service import reading
from app.service.channels import as_query_of, check_named
from app.service.engine import Engine
from app.service.recordings import RecordingCache
from app.store.collections import Collection
from app.store.series import Record


class Stretch(NamedTuple):
    id: str
    start: int
    end: int | None


@dataclass(frozen=True)
class Options:
    k: int
    by_shape: bool
    conditions: Sequence[Condition]
    channels: Sequence[str]
    max_distance: float | None
    max_step: float | None
    with_values: bool


class Hit(NamedTuple):
    """Holds copies, so that it keeps no recording in memory."""

    record: Record
    span: slice
    distance: float
    # Of its first and last point, and whether they count from 1970.
    times: list[float]
    dated: bool
    values: Series | None


def search(engine: Engine, name: str, query: Series | Stretch, options: Options) -> list[Hit]:
    collection = engine.recent.get(name)
    source, own = None, None
    if isinstance(query, Stretch):
        source, names, values = _stored(engine, collection, query, options.channels)
    else:
        names, values = _sent(as_query_of(collection.channels, query), options.channels)
    if values.shape[1] < 2 or np.isnan(values).any():
        detail = "A pattern needs at least two points, and no missing ones, in each channel."
        raise Invalid("invalid_pattern", detail, field="query")
    if options.with_values and options.k * values.size > MAX_RETURNED_POINTS:
        detail = f"The hits could have over {MAX_RETURNED_POINTS} values. Ask for fewer of them."
        raise Invalid("reply_too_large", detail, field="include_values")
    records = _candidates(engine, collection, options.conditions, values.shape[1])
    if isinstance(query, Stretch) and source in (sources := [r.source for r in records]):
        own = sources.index(source), query.start
    limit = np.inf if options.max_distance is None else options.max_distance
    pattern, cache = Pattern.of(values, options.by_shape), engine.replicas.recordings(collection.id)
    wanted = Search(pattern, names, options.k, limit, options.max_step, own)
    found = find(_in_step(cache, records, names), wanted)
    matches = dict[Record, list[Match]]()
    for match in found:
        matches.setdefault(records[match.position], []).append(match)
    hits = {
        match: _hit(record, recording, match, wanted, options.with_values)
        for record, recording in zip(matches, cache.of(matches), strict=True)
        if recording.channels
        for match in matches[record]
    }
    return [hits[match] for match in sorted(hits)]


def _in_step(
    cache: RecordingCache, records: Sequence[Record], names: tuple[str, ...]
) -> Iterator[Recording]:
    for record, recording in zip(records, cache.of(records), strict=True):
        if not recording.in_step(names):
            detail = f"Series {record.id!r} has these channels at different times. Name just one."
            raise Invalid("channel_mismatch", detail, series=record.id, field="channels")
        yield recording


def _hit(
    record: Record, recording: Recording, match: Match, wanted: Search, with_values: bool
) -> Hit:
    span = slice(match.start, match.start + wanted.pattern.length)
    channels = [recording.channels[name] for name in wanted.names]
    timed = next((channel for channel in channels if channel.times is not None), channels[0])
    times = [] if timed.times is None else timed.times[[span.start, span.stop - 1]].tolist()
    copies = (Channel(channel.name, channel.values[span].copy()) for channel in channels)
    values = Series(tuple(copies)) if with_values else None
    return Hit(record, span, match.distance, times, bool(timed.timestamps), values)


def _candidates(
    engine: Engine, collection: Collection, conditions: Sequence[Condition], length: int
) -> list[Record]:
    """In order of arrival, which settles ties."""
    if (loaded := engine.replicas.current(collection)) is None:
        return []
    with (replica := loaded.replica).lock.read_lock():
        rows = replica.matching(conditions).rows
        records = map(replica.attributes.records.__getitem__, rows.tolist())
        long_enough = [record for record in records if record and record.length >= length]
    return sorted(long_enough, key=lambda record: record.source)


def _sent(query: Series, named: Sequence[str]) -> tuple[tuple[str, ...], Floats]:
    check_named([channel.name for channel in query.channels], named, [])
    channels = [channel for channel in query.channels if not named or channel.name in named]
    if len({len(channel.values) for channel in channels}) != 1:
        raise Invalid("invalid_pattern", "A pattern's channels have one length.", field="query")
    return tuple(c.name for c in channels), np.array([c.values for c in channels])


def _stored(
    engine: Engine, collection: Collection, stretch: Stretch, named: Sequence[str]
) -> tuple[int, tuple[str, ...], Floats]:
    with engine.database.read() as connection:
        record = reading.find(connection, collection, stretch.id)
    (recording,) = engine.replicas.recordings(collection.id).of([record])
    check_named(recording.channels, named, [])
    names = tuple(name for name in recording.channels if not named or name in named)
    length = recording.common_length(names)
    end = length if stretch.end is None else stretch.end
    if not stretch.start < end <= length:
        detail = (
            f"Series {record.id!r} has {length} points in each compared channel, and the range "
            "must lie in them."
        )
        raise Invalid("invalid_pattern", detail, series=record.id, field="query")
    values = [recording.channels[name].values[stretch.start : end] for name in names]
    return record.source, names, np.array(values)
