"""Connections, transactions and migrations."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.resources import files
from typing import Any, TypeVar

from alembic import command
from alembic.config import Config
from sqlalchemy import URL, Connection, Select, create_engine, event

Item = TypeVar("Item")

# Databases limit the number of parameters in one statement.
MAX_IN_LIST = 2000


class Database:
    def __init__(self, url: URL) -> None:
        self._engine = create_engine(
            url,
            pool_size=16,
            max_overflow=-1,
            hide_parameters=True,
            connect_args={"timeout": 120, "isolation_level": None},
        )
        event.listen(self._engine, "connect", _configure_sqlite)
        # SQLite's own wait for its one writer polls, which is slow and unfair between threads.
        self._writing = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one moment."""
        with self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._writing, self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def shortcut(self, query: Select[*tuple[Any, ...]]) -> Callable[[Any], Any]:
        """Runs a query of one parameter straight on the driver, for its first row."""
        compiled = query.compile(self._engine)
        text, (name,) = str(compiled), compiled.params

        def first_row(value: Any) -> Any:
            with closing(self._engine.raw_connection()) as connection:
                cursor = connection.cursor()
                cursor.execute(text, (value,) if compiled.positional else {name: value})
                return next(iter(cursor.fetchall()), None)

        return first_row

    def migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
        with self.write() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

    def close(self) -> None:
        self._engine.dispose()


def in_lists(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    for start in range(0, len(items), MAX_IN_LIST):
        yield items[start : start + MAX_IN_LIST]


def _configure_sqlite(connection: Any, _: object) -> None:
    # FULL: an acknowledged write survives a power cut.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
