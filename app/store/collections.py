"""Collection rows."""

import time
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from app.errors import NotFound
from app.methods.layout import Normalize
from app.store.tables import collections as table


@dataclass
class Collection:
    id: int
    name: str
    config: dict[str, Any]
    normalize: Normalize | None
    # How many of its series have each channel.
    channel_counts: dict[str, int]
    # Raised by each change to what a search can see, under the row's lock: it orders them.
    version: int
    next_key: int
    size: int
    pending: int
    failed: int
    # Series that became searchable, or stopped being so. Tells how stale a generation is.
    churn: int
    generation_id: int | None
    next_generation_id: int | None
    build_error: str | None
    created_at: float

    @property
    def channels(self) -> list[str]:
        return sorted(self.channel_counts)

    @property
    def searchable(self) -> int:
        return self.size - self.pending - self.failed


_by_name = select(table).where(table.c.name == bindparam("wanted"))
_by_id = select(table).where(table.c.id == bindparam("wanted"))
_update = update(table).where(table.c.id == bindparam("wanted"))


def create(
    connection: Connection, name: str, config: dict[str, Any], normalize: Normalize | None
) -> Collection:
    counters = dict.fromkeys(("version", "next_key", "size", "pending", "failed", "churn"), 0)
    statement = insert(table).values(
        name=name,
        config=config,
        normalize=normalize,
        channel_counts={},
        created_at=time.time(),
        **counters,
    )
    return Collection(**connection.execute(statement.returning(table)).one()._asdict())


def get(connection: Connection, name_or_id: str | int, *, lock: bool = False) -> Collection:
    """With `lock`, no other write to the collection commits before this transaction ends."""
    query = _by_name if isinstance(name_or_id, str) else _by_id
    row = connection.execute(query.with_for_update() if lock else query, {"wanted": name_or_id})
    if (found := row.first()) is None:
        raise NotFound("collection_not_found", f"There is no collection {name_or_id!r}.")
    return Collection(*found)


def every(connection: Connection) -> list[Collection]:
    return [Collection(*row) for row in connection.execute(select(table).order_by(table.c.name))]


def save(connection: Connection, collection: Collection) -> None:
    values = asdict(collection)
    connection.execute(_update, {"wanted": values.pop("id"), **values})


def remove(connection: Connection, collection: Collection) -> None:
    connection.execute(delete(table).where(table.c.id == collection.id))
