"""Collection rows for searches, which cannot afford a whole transaction each."""

from operator import attrgetter

from sqlalchemy import bindparam, select

from app.store import collections
from app.store.collections import Collection
from app.store.database import Database
from app.store.tables import collections as table

# One of these changes with anything that matters to a search.
STAMP = ("id", "version", "next_key", "size", "generation_id")
MAX_REMEMBERED = 10_000
_stamp = attrgetter(*STAMP)


class RecentCollections:
    def __init__(self, database: Database) -> None:
        self._database = database
        query = select(*(table.c[name] for name in STAMP)).where(table.c.name == bindparam("name"))
        self._stamp_of = database.shortcut(query)
        self._rows: dict[str, Collection] = {}

    def unchanged(self, name: str) -> Collection | None:
        """The row as it was last read, if the database says that it still holds."""
        known = self._rows.get(name)
        return known if known and self._stamp_of(name) == _stamp(known) else None

    def get(self, name: str) -> Collection:
        """Always asks the database, but reads the whole row only if it has changed."""
        if known := self.unchanged(name):
            return known
        if len(self._rows) >= MAX_REMEMBERED:
            self._rows.clear()
        with self._database.read() as connection:
            self._rows[name] = known = collections.get(connection, name)
        return known
