"""Stored series, thinned for plotting."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from app.errors import Invalid
from app.formats.signals import outline_json
from app.limits import MAX_RETURNED_POINTS
from app.methods.series import Channel
from app.service.engine import Engine
from app.store import collections, pieces, series
from app.store.series import Record

# One series this long, asked for alone, is being zoomed through, and is kept in memory.
LONG = 100_000


class Stretch(NamedTuple):
    channels: Sequence[str] | None
    start: int
    end: int
    points: int


def outlines(engine: Engine, name: str, ids: Sequence[str], wanted: Stretch) -> list[Any]:
    """In the order of `ids`, without those that are not stored."""
    with engine.database.read() as connection:
        collection = collections.get(connection, name)
        records = series.by_ids(connection, collection, ids)
    if len(ids) * len(wanted.channels or collection.channels) * wanted.points > MAX_RETURNED_POINTS:
        detail = f"The outlines could have over {MAX_RETURNED_POINTS} values. Ask for fewer."
        raise Invalid("reply_too_large", detail, field="points")
    found = {
        record.id: {
            "id": record.id,
            "label": record.label,
            "metadata": msgspec.Raw(record.metadata),
            "length": record.length,
            "outlines": [
                outline_json(channel, wanted.start, wanted.end, wanted.points)
                for channel in channels
                if wanted.channels is None or channel.name in wanted.channels
            ],
        }
        for record, channels in _channels(engine, collection.id, list(records.values()))
    }
    return [found[series_id] for series_id in ids if series_id in found]


def _channels(
    engine: Engine, collection_id: int, records: list[Record]
) -> Iterator[tuple[Record, Sequence[Channel]]]:
    if len(records) == 1 and records[0].length >= LONG:
        (recording,) = engine.replicas.recordings(collection_id).of(records)
        if recording.channels:
            yield records[0], list(recording.channels.values())
        return
    by_source = {record.source: record for record in records}
    with engine.database.read() as connection:
        for source, values in pieces.whole(connection, collection_id, dict.fromkeys(by_source)):
            yield by_source[source], values.channels
