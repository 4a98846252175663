"""When a collection gets a new generation.

While series keep arriving, it is rebuilt each time it has quadrupled. Once writes pause, it is
rebuilt if a twentieth of it has changed. Both keep total work proportional to what was written.
"""

import time
from enum import IntEnum

from sqlalchemy import Connection

from app.store import generations, jobs
from app.store.collections import Collection

BUILD, EMBED, REFRESH = "build", "embed", "refresh"
STALE_SHARE = 0.05
OUTGROWN = 3
# A collection this small is built in moments.
QUICK_BUILD = 4096
# A pause lasts this long, plus a second for so many series, since their build costs more.
PAUSE_SECONDS, SERIES_PER_SECOND = 0.2, 50_000
# A stale collection that never pauses is built after so many pauses' time.
MAX_POSTPONEMENT = 300


class Need(IntEnum):
    NONE = 0
    WHEN_QUIET = 1
    NOW = 2
    NEW_SETTINGS = 3


def build_need(connection: Connection, collection: Collection) -> Need:
    generation = generations.current(connection, collection)
    if generation is None or not collection.searchable:
        return Need.NONE
    if (generation.config, generation.normalize) != (collection.config, collection.normalize):
        return Need.NEW_SETTINGS
    changed = collection.churn - generation.churn
    if set(collection.channels) - set(generation.channels) and not collection.pending:
        return Need.NOW
    if changed and changed >= OUTGROWN * generation.size:
        # A backlog is waited for if it is soon done, or would make the build stale at once.
        waiting = collection.searchable <= max(collection.pending, QUICK_BUILD)
        return Need.NONE if collection.pending and waiting else Need.NOW
    return Need.WHEN_QUIET if changed and changed >= STALE_SHARE * generation.size else Need.NONE


def review_build(connection: Connection, collection: Collection) -> None:
    """Queue, postpone or withdraw the collection's one build. Call it under the row's lock."""
    job = jobs.active(connection, collection.id, BUILD)
    if job and (job.state == jobs.State.RUNNING or job.failures or job.parameters.get("refit")):
        return
    need = Need.NONE if collection.build_error else build_need(connection, collection)
    pause = PAUSE_SECONDS + collection.size / SERIES_PER_SECOND
    # Until the backlog is embedded it is not quiet, and the end of that work looks again.
    delay = 0 if need >= Need.NOW else pause * (MAX_POSTPONEMENT if collection.pending else 1)
    if job is None:
        if need:
            jobs.add(connection, collection.id, BUILD, {}, delay)
    elif need:
        latest = job.created_at + pause * MAX_POSTPONEMENT
        jobs.change(connection, job, due_at=min(time.time() + delay, latest))
    else:
        jobs.withdraw(connection, job)
