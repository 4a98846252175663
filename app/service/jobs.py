"""Starting, following and cancelling jobs."""

from typing import Any, NamedTuple

from sqlalchemy import Connection

from app.errors import Conflict
from app.service.engine import Engine
from app.service.kinds import KINDS
from app.service.schedule import BUILD
from app.store import collections, jobs
from app.store.collections import Collection
from app.store.jobs import Job, State


class Described(NamedTuple):
    job: Job
    collection: str


def rebuild(engine: Engine, name: str) -> Described:
    """Fit and build afresh, in place of any build that is queued or running."""
    with engine.changing(name) as (connection, collection):
        if active := jobs.active(connection, collection.id, BUILD):
            _cancel(connection, collection, active.id, "A newer build replaced it.")
        collection.build_error = None
        return Described(jobs.add(connection, collection.id, BUILD, {"refit": True}), name)


def get(engine: Engine, job_id: str) -> Described:
    with engine.database.read() as connection:
        job = jobs.get(connection, job_id)
        return Described(job, collections.get(connection, job.collection_id).name)


def page(
    engine: Engine,
    name: str | None,
    state: State | None,
    before: tuple[float, str] | None,
    limit: int,
) -> list[Described]:
    with engine.database.read() as connection:
        wanted: dict[str, Any] = {"state": state} if state else {}
        if name:
            wanted["collection_id"] = collections.get(connection, name).id
        names = {collection.id: collection.name for collection in collections.every(connection)}
        found = jobs.page(connection, wanted, before, limit)
    return [Described(job, names[job.collection_id]) for job in found]


def cancel(engine: Engine, job_id: str) -> Described:
    """Takes effect at once: nothing that the job's worker does afterwards is stored."""
    with engine.changing(get(engine, job_id).job.collection_id) as (connection, collection):
        job = _cancel(connection, collection, job_id, "Its job was cancelled.")
    if job.state != State.CANCELLED:
        raise Conflict("job_ended", f"The job has already {job.state}.")
    return Described(job, collection.name)


def _cancel(connection: Connection, collection: Collection, job_id: str, reason: str) -> Job:
    # A worker may claim the job in between, which makes the change miss.
    while (job := jobs.get(connection, job_id)).state in jobs.ACTIVE:
        if cancelled := jobs.end(connection, job, State.CANCELLED, reason):
            KINDS[job.kind].give_up(connection, collection, cancelled, False)
    return job
