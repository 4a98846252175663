"""Starting, following and cancelling jobs."""

from typing import Any, NamedTuple

from sqlalchemy import Connection

from app.errors import Conflict, Invalid
from app.service.analysis import Analysis
from app.service.engine import Engine
from app.service.kinds import KINDS
from app.service.schedule import BUILD, EMBED, REFRESH
from app.store import collections, jobs
from app.store.collections import Collection
from app.store.jobs import Job, State


class Described(NamedTuple):
    job: Job
    collection: str | None


def rebuild(engine: Engine, name: str) -> Described:
    """Fit and build afresh, in place of any build that is queued or running."""
    with engine.changing(name) as (connection, collection):
        cancel_build(connection, collection, "A newer build replaced it.")
        collection.build_error = None
        return Described(jobs.add(connection, collection.id, BUILD, {"refit": True}), name)


def analyse(engine: Engine, name: str, analysis: Analysis) -> Described:
    analysis.prepare()
    with engine.database.read() as connection:
        collection = collections.get(connection, name)
        if not collection.size:
            raise Invalid("empty_collection", "The collection has no series.")
        analysis.check(connection, collection)
    # A filter tells a condition on null from no condition by what is set.
    parameters = analysis.model_dump(exclude_unset=True, by_alias=True)
    with engine.changing(collection.id) as (connection, _):
        job = jobs.add(connection, collection.id, analysis.kind, parameters)
    return Described(job, name)


def get(engine: Engine, job_id: str) -> Described:
    with engine.database.read() as connection:
        job = jobs.get(connection, job_id)
        owner = collections.get(connection, job.collection_id) if job.collection_id else None
    return Described(job, owner.name if owner else None)


def page(
    engine: Engine,
    name: str | None,
    state: State | None,
    routine: bool,
    before: tuple[float, str] | None,
    limit: int,
) -> list[Described]:
    with engine.database.read() as connection:
        wanted: dict[str, Any] = {"state": state} if state else {}
        if name:
            wanted["collection_id"] = collections.get(connection, name).id
        names = {collection.id: collection.name for collection in collections.every(connection)}
        hidden = () if routine else (BUILD, EMBED, REFRESH)
        found = jobs.page(connection, wanted, before, limit, hidden)
    return [Described(job, names.get(job.collection_id or 0)) for job in found]


def cancel(engine: Engine, job_id: str) -> Described:
    """Takes effect at once: nothing that the job's worker does afterwards is stored."""
    (job, name), reason = get(engine, job_id), "Its job was cancelled."
    if job.collection_id:
        with engine.changing(job.collection_id) as (connection, collection):
            job = _cancel(connection, collection, job_id, reason)
    else:
        with engine.database.write() as connection:
            job = _cancel(connection, None, job_id, reason)
    if job.state != State.CANCELLED:
        raise Conflict("job_ended", f"The job has already {job.state}.")
    return Described(job, name)


def delete(engine: Engine, job_id: str) -> None:
    with engine.database.write() as connection:
        if (job := jobs.get(connection, job_id)).state in jobs.ACTIVE:
            raise Conflict("job_active", f"The job is {job.state}. Cancel it first.")
        jobs.remove(connection, job)


def cancel_build(connection: Connection, collection: Collection, reason: str) -> None:
    if active := jobs.active(connection, collection.id, BUILD):
        _cancel(connection, collection, active.id, reason)


def _cancel(connection: Connection, collection: Collection | None, job_id: str, reason: str) -> Job:
    # A worker may claim the job in between, which makes the change miss.
    while (job := jobs.get(connection, job_id)).state in jobs.ACTIVE:
        cancelled = jobs.end(connection, job, State.CANCELLED, reason)
        if cancelled and collection and (give_up := KINDS[job.kind].give_up):
            give_up(connection, collection, cancelled, False)
    return job
