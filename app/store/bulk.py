"""Inserts many rows to a statement.

Row by row, SQLAlchemy builds a dictionary for each, and the driver gives up the GIL for each.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Dialect, Table

ROWS_PER_STATEMENT = 500


def insert_rows(
    connection: Connection, table: Table, columns: tuple[str, ...], rows: Sequence[Sequence[Any]]
) -> None:
    """The values go to the driver as they are."""
    for start in range(0, len(rows), ROWS_PER_STATEMENT):
        part = rows[start : start + ROWS_PER_STATEMENT]
        statement = _statement(connection.dialect, table, columns, len(part))
        connection.exec_driver_sql(statement, tuple(chain.from_iterable(part)))


@lru_cache(64)
def _statement(dialect: Dialect, table: Table, columns: tuple[str, ...], count: int) -> str:
    names = ", ".join(map(dialect.identifier_preparer.quote, columns))
    row = "({})".format(",".join(["?" if dialect.positional else "%s"] * len(columns)))
    return f"INSERT INTO {table.name} ({names}) VALUES {','.join([row] * count)}"
