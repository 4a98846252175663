"""Connections and transactions, on SQLite or Postgres."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from fasteners import InterProcessLock
from sqlalchemy import URL, Connection, Engine, Select, create_engine, event, exc, make_url

from app.methods.parallel import slices
from app.settings import Settings

Item = TypeVar("Item")

SQLITE_FILE = "rhyme.db"
# Databases limit the number of parameters in one statement.
MAX_IN_LIST = 2000
# The errors that say nothing about a request, and pass when the database is back.
OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)
_WORTH_ANALYSING = 1024
_SCHEMA_LOCK = int.from_bytes(b"rhyme")


class Database(ABC):
    _engines: Sequence[Engine]
    _shortcuts: Engine
    # Whether a read never waits for a network or for a writer.
    local = False

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """A transaction that sees one moment."""

    @abstractmethod
    def write(self) -> AbstractContextManager[Connection]:
        """A transaction whose reads, once it has locked a row, see all earlier commits."""

    @abstractmethod
    def lock_schema(self, connection: Connection) -> None:
        """Keep other migrations out until this write ends."""

    @abstractmethod
    def note_growth(self, before: int, after: int) -> None:
        """A collection has grown from one size to another."""

    def shortcut(self, query: Select[*tuple[Any, ...]]) -> Callable[[Any], Any]:
        """Runs a query of one parameter straight on the driver: its first row, or None on error."""
        engine = self._shortcuts
        compiled = query.compile(engine)
        text, (name,) = str(compiled), compiled.params

        def first_row(value: Any) -> Any:
            try:
                with self._shortcut_connection() as connection:
                    cursor = connection.cursor()
                    cursor.execute(text, (value,) if compiled.positional else {name: value})
                    return next(iter(cursor.fetchall()), None)
            except engine.dialect.loaded_dbapi.Error:
                engine.dispose()
                return None

        return first_row

    def _shortcut_connection(self) -> AbstractContextManager[Any]:
        return closing(self._shortcuts.raw_connection())

    def close(self) -> None:
        for engine in self._engines:
            engine.dispose()


class Sqlite(Database):
    local = True

    def __init__(self, file: Path) -> None:
        self._engine = self._shortcuts = create_engine(
            URL.create("sqlite", database=str(file)),
            pool_size=16,
            max_overflow=-1,
            hide_parameters=True,
            connect_args={"timeout": 120, "isolation_level": None},
        )
        self._engines = [self._engine]
        # SQLite's own wait for its one writer polls, which is slow and unfair between threads.
        self._writing = threading.Lock()
        self._kept: list[Any] = []
        opening = InterProcessLock(file.with_suffix(".lock"))

        @event.listens_for(self._engine, "connect", once=True)
        def use_write_ahead_log(connection: Any, _: object) -> None:
            # Of two processes that switch a new file at once, one would fail instead of waiting.
            with opening:
                # Rows of values waste less of a large page, and it takes fewer writes.
                connection.execute("PRAGMA page_size=16384")
                connection.execute("PRAGMA journal_mode=WAL")

        @event.listens_for(self._engine, "connect")
        def configure(connection: Any, _: object) -> None:
            # FULL: an acknowledged write survives a power cut.
            connection.execute("PRAGMA synchronous=FULL")
            connection.execute("PRAGMA foreign_keys=ON")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._writing, self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def lock_schema(self, connection: Connection) -> None:
        """A write already holds the whole database."""

    def note_growth(self, before: int, after: int) -> None:
        """SQLite picks the right indexes without statistics."""

    @contextmanager
    def _shortcut_connection(self) -> Iterator[Any]:
        """Kept out of the pool, since borrowing from that takes longer than the query."""
        try:
            connection = self._kept.pop()
        except IndexError:
            connection = self._engine.raw_connection()
        yield connection
        self._kept.append(connection)

    def close(self) -> None:
        while self._kept:
            self._kept.pop().close()
        super().close()

    def copy_to(self, file: Path) -> None:
        """A consistent copy, taken while others go on writing."""
        with self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(file),))


class Postgres(Database):
    def __init__(self, url: str) -> None:
        given = make_url(url).set(drivername="postgresql+psycopg")
        defaults = {
            "connect_timeout": "5",
            "tcp_user_timeout": "20000",
            "keepalives_idle": "20",
            # A machine that vanishes in mid-write must not keep its collection locked.
            "options": "-c idle_in_transaction_session_timeout=120s",
        }

        def pool(size: int, isolation: str, ping: bool = True) -> Engine:
            return create_engine(
                given.set(query={**defaults, **given.query}),
                isolation_level=isolation,
                pool_size=size,
                max_overflow=0,
                pool_timeout=60,
                pool_pre_ping=ping,
                hide_parameters=True,
            )

        # Separate pools: writers queueing for a collection's lock must not starve searches.
        self._reads, self._writes = pool(8, "REPEATABLE READ"), pool(8, "READ COMMITTED")
        self._shortcuts = pool(4, "AUTOCOMMIT", ping=False)
        self._engines = [self._reads, self._writes, self._shortcuts]

    def read(self) -> AbstractContextManager[Connection]:
        return self._reads.begin()

    def write(self) -> AbstractContextManager[Connection]:
        return self._writes.begin()

    def lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})")

    def note_growth(self, before: int, after: int) -> None:
        # While its statistics call a collection tiny, Postgres scans all of it for each lookup.
        if after >= _WORTH_ANALYSING and after.bit_length() > before.bit_length():
            with suppress(*OUTAGES), self._writes.begin() as connection:
                connection.exec_driver_sql("ANALYZE (SKIP_LOCKED) series, series_chunks")


def open_database(settings: Settings) -> Database:
    if settings.database_url:
        return Postgres(settings.database_url.get_secret_value())
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    return Sqlite(settings.data_dir / SQLITE_FILE)


def outage_reason(error: BaseException) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]


def in_lists(items: Sequence[Item]) -> list[Sequence[Item]]:
    return [items[part] for part in slices(len(items), MAX_IN_LIST)]
