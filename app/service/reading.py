"""Getting and listing stored series."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, compress
from typing import NamedTuple

from sqlalchemy import Connection

from app.errors import NotFound
from app.index.attributes import Attributes, Condition
from app.limits import MAX_RETURNED_POINTS
from app.methods.series import Series
from app.service.engine import Engine
from app.store import collections, series
from app.store.collections import Collection
from app.store.series import Record

SCAN_PAGE = 20_000


class Page(NamedTuple):
    items: list[tuple[Record, Series | None]]
    # The id to go on after, if there are more.
    last_id: str | None


def find(connection: Connection, collection: Collection, series_id: str) -> Record:
    if record := series.by_ids(connection, collection, [series_id]).get(series_id):
        return record
    detail = f"There is no series {series_id!r} in {collection.name!r}."
    raise NotFound("series_not_found", detail, series=series_id)


def get(engine: Engine, name: str, series_id: str) -> tuple[Record, Series]:
    with engine.database.read() as connection:
        collection = collections.get(connection, name)
        record = find(connection, collection, series_id)
        return record, series.values(connection, collection, [record])[record.key]


def page(engine: Engine, name: str, after: str, limit: int, with_values: bool) -> Page:
    with engine.database.read() as connection:
        collection = collections.get(connection, name)
        found = series.page(connection, collection, after, limit + 1)
        records, values = found[:limit], {}
        if with_values:
            records = records[: max(1, affordable(collection, records))]
            values = series.values(connection, collection, records)
    items = [(record, values.get(record.key)) for record in records]
    return Page(items, records[-1].id if len(found) > len(records) else None)


def matching_pages(
    connection: Connection, collection: Collection, conditions: Sequence[Condition]
) -> Iterator[list[Record]]:
    after = ""
    while records := series.page(connection, collection, after, SCAN_PAGE):
        yield list(compress(records, Attributes(records).matching(conditions)))
        after = records[-1].id


def affordable(collection: Collection, records: Sequence[Record]) -> int:
    """How many of the records' values fit in one reply."""
    totals = accumulate(r.length * len(collection.channels) + r.vector_size for r in records)
    return sum(total <= MAX_RETURNED_POINTS for total in totals)
