"""The state of the whole service, for whoever runs it."""

from itertools import product
from typing import NamedTuple

from sqlalchemy import select

from app.service.engine import Engine
from app.service.kinds import KINDS
from app.store import collections, jobs
from app.store.collections import Collection
from app.store.database import OUTAGES


class Status(NamedTuple):
    collections: list[Collection]
    # By kind and state.
    jobs: dict[tuple[str, str], int]


def check_database(engine: Engine) -> None:
    with engine.database.read() as connection:
        connection.execute(select(1))


def read_status(engine: Engine) -> Status | None:
    """None while the database is unavailable."""
    counts: dict[tuple[str, str], int] = dict.fromkeys(product(KINDS, jobs.State), 0)
    try:
        with engine.database.read() as connection:
            return Status(collections.every(connection), counts | jobs.counts(connection))
    except OUTAGES:
        return None
