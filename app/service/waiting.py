"""Holds a write's reply until its series are searchable."""

import time
from collections.abc import Iterator, Sequence

from app.errors import Unavailable
from app.service.engine import Engine
from app.service.schedule import QUICK_BUILD, Need, build_need
from app.store import collections, jobs, series
from app.store.jobs import Job
from app.store.series import Record, State

# A worker in another process cannot signal, so the database is asked after this share of the wait.
POLL_SHARE, POLL_SECONDS = 0.1, (0.01, 0.5)


def until_searchable(engine: Engine, collection_id: int, keys: Sequence[int]) -> bool:
    """Whether they became so in time."""
    looked_at, failed = None, list[Record]()
    for _ in _polls(engine):
        with engine.database.read() as connection:
            collection = collections.get(connection, collection_id)
            if collection != looked_at:
                unsettled = collection.pending or collection.failed
                left = series.unsearchable(connection, collection, keys) if unsettled else []
                failed += [record for record in left if record.state == State.FAILED]
                keys = [record.key for record in left if record.state == State.PENDING]
                # A write that outgrows a small collection's fit also waits for the better one.
                quick = collection.size <= QUICK_BUILD and not collection.build_error
                busy = keys or (quick and build_need(connection, collection) == Need.NOW)
                looked_at = collection
        if not busy:
            break
    if failed:
        detail = (
            f"The batch is stored, but {len(failed)} of its series could not be embedded, among "
            f"them {failed[0].id!r}. Send them again to retry. {failed[0].error}"
        )
        raise Unavailable("embedding_failed", detail, series=failed[0].id)
    return not keys


def until_ended(engine: Engine, job: Job) -> bool:
    """Whether it succeeded in time."""
    for _ in _polls(engine):
        with engine.database.read() as connection:
            if (job := jobs.get(connection, job.id)).state in jobs.ENDED:
                break
    return job.state == jobs.State.SUCCEEDED


def _polls(engine: Engine) -> Iterator[None]:
    started = time.monotonic()
    while True:
        seen = engine.changed.count
        yield
        waited = time.monotonic() - started
        if waited >= engine.settings.wait_seconds or engine.stopping.is_set():
            return
        engine.changed.wait(seen, min(max(POLL_SHARE * waited, POLL_SECONDS[0]), POLL_SECONDS[1]))
