"""Inserts many rows to a statement.

Row by row, SQLAlchemy builds a dictionary for each, and the driver gives up the GIL for each.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Dialect, Table

# SQLite keeps each distinct statement with its last values, so there are few, and none is large.
MOST_ROWS, MOST_BYTES = 512, 1 << 20


def insert_rows(
    connection: Connection,
    table: Table,
    columns: tuple[str, ...],
    rows: Sequence[Sequence[Any]],
    largest: int,
) -> None:
    """The values go to the driver as they are. `largest` is a row's size in bytes, roughly."""
    most, done = max(1, min(MOST_ROWS, MOST_BYTES // (largest + 1))), 0
    while left := len(rows) - done:
        count = 2 ** (min(most, left).bit_length() - 1)
        part, done = rows[done : done + count], done + count
        statement = _statement(connection.dialect, table, columns, count)
        connection.exec_driver_sql(statement, tuple(chain.from_iterable(part)))


@lru_cache(64)
def _statement(dialect: Dialect, table: Table, columns: tuple[str, ...], count: int) -> str:
    names = ", ".join(map(dialect.identifier_preparer.quote, columns))
    row = "({})".format(",".join(["?" if dialect.positional else "%s"] * len(columns)))
    return f"INSERT INTO {table.name} ({names}) VALUES {','.join([row] * count)}"
