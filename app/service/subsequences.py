"""Finding where a pattern occurs inside a collection's series."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.errors import Invalid
from app.index.attributes import Condition
from app.limits import MAX_RETURNED_POINTS
from app.methods.arrays import Floats
from app.methods.series import Series
from app.methods.subsequences.pattern import Pattern
from app.methods.subsequences.recordings import Recording, Search, find
from app.service import reading
from app.service.channels import as_query_of, check_named
from app.service.engine import Engine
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
    record: Record
    recording: Recording
    channels: tuple[str, ...]
    span: slice
    distance: float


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
    held = engine.replicas.recordings(collection.id).of(records)
    records = [record for record, recording in zip(records, held, strict=True) if recording]
    recordings = [recording for recording in held if recording]
    if isinstance(query, Stretch) and source in (sources := [r.source for r in records]):
        own = sources.index(source), query.start
    for record, recording in zip(records, recordings, strict=True):
        if not recording.in_step(names):
            detail = f"Series {record.id!r} has these channels at different times. Name just one."
            raise Invalid("channel_mismatch", detail, series=record.id, field="channels")
    limit = np.inf if options.max_distance is None else options.max_distance
    pattern = Pattern.of(values, options.by_shape)
    found = find(recordings, Search(pattern, names, options.k, limit, options.max_step, own))
    return [
        Hit(records[n], recordings[n], names, slice(start, start + pattern.length), distance)
        for distance, n, start in found
    ]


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
    end = record.length if stretch.end is None else stretch.end
    recording = engine.replicas.recordings(collection.id).of([record])[0] if record.length else None
    if recording is None or not stretch.start < end <= record.length:
        detail = f"Series {record.id!r} has {record.length} points, and the range must lie in them."
        raise Invalid("invalid_pattern", detail, series=record.id, field="query")
    check_named(recording.names, named, [])
    names = tuple(name for name in recording.names if not named or name in named)
    rows = list(map(recording.names.index, names))
    return record.source, names, recording.values[rows, stretch.start : end]
