"""Holds a write's reply until its series are searchable."""

import time
from collections.abc import Iterator, Sequence

from app.errors import Unavailable
from app.service.engine import Engine
from app.service.schedule import QUICK_BUILD, Need, build_need
from app.store import collections, jobs, series
from app.store.collections import Collection
from app.store.jobs import Job
from app.store.series import Record, State

# A worker in another process cannot signal, so the database is asked after this share of the wait.
POLL_SHARE, POLL_SECONDS = 0.1, (0.01, 0.5)


def until_searchable(engine: Engine, collection_id: int, keys: Sequence[int]) -> bool:
    """Whether they became so in time."""
    # Others' series in between are older than some of these, so they are not long in coming.
    span, looked_at = range(min(keys, default=0), max(keys, default=-1) + 1), None
    for _ in _polls(engine):
        with engine.database.read() as connection:
            collection = collections.get(connection, collection_id)
            if collection != looked_at:
                pending = collection.pending and series.any_pending(connection, collection, span)
                # A write that outgrows a small collection's fit also waits for the better one.
                quick = collection.size <= QUICK_BUILD and not collection.build_error
                busy = pending or (quick and build_need(connection, collection) == Need.NOW)
                looked_at = collection
        if not busy:
            break
    if failed := _failed(engine, collection, keys):
        detail = (
            f"The batch is stored, but {len(failed)} of its series could not be embedded, among "
            f"them {failed[0].id!r}. Send them again to retry. {failed[0].error}"
        )
        raise Unavailable("embedding_failed", detail, series=failed[0].id)
    engine.replicas.take_in_writes(collection_id)
    return not pending


def until_ended(engine: Engine, job: Job) -> bool:
    """Whether it succeeded in time."""
    for _ in _polls(engine):
        with engine.database.read() as connection:
            if (job := jobs.get(connection, job.id)).state in jobs.ENDED:
                break
    return job.state == jobs.State.SUCCEEDED


def _failed(engine: Engine, collection: Collection, keys: Sequence[int]) -> list[Record]:
    if not collection.failed:
        return []
    with engine.database.read() as connection:
        return [r for r in series.by_keys(connection, collection, keys) if r.state == State.FAILED]


def _polls(engine: Engine) -> Iterator[None]:
    started = time.monotonic()
    while True:
        seen = engine.changed.count
        yield
        waited = time.monotonic() - started
        if waited >= engine.settings.wait_seconds or engine.stopping.is_set():
            return
        engine.changed.wait(seen, min(max(POLL_SHARE * waited, POLL_SECONDS[0]), POLL_SECONDS[1]))
