"""Job rows: the queue, the lease and the outcome of each piece of background work."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    Connection,
    Executable,
    case,
    delete,
    exists,
    func,
    insert,
    select,
    tuple_,
    update,
)

from app.errors import NotFound
from app.store import results
from app.store.tables import job_chunks
from app.store.tables import jobs as table


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (State.QUEUED, State.RUNNING)
ENDED = (State.SUCCEEDED, State.FAILED, State.CANCELLED)


@dataclass(frozen=True)
class Job:
    id: str
    collection_id: int | None
    kind: str
    parameters: dict[str, Any]
    created_at: float
    due_at: float
    state: State = State.QUEUED
    # Raised by each claim. Only the current attempt may change the row.
    attempt: int = 0
    # Attempts that raised, or whose worker vanished.
    failures: int = 0
    progress: float = 0
    error: str | None = None


def add(
    connection: Connection,
    collection_id: int | None,
    kind: str,
    parameters: dict[str, Any],
    delay: float = 0,
) -> Job:
    now, new_id = time.time(), uuid.uuid4().hex
    job = Job(new_id, collection_id, kind, parameters, created_at=now, due_at=now + delay)
    connection.execute(insert(table), vars(job))
    return job


def get(connection: Connection, job_id: str) -> Job:
    if job := _first(connection, select(table).where(table.c.id == job_id)):
        return job
    raise NotFound("job_not_found", f"There is no job {job_id!r}.")


def page(
    connection: Connection,
    wanted: dict[str, Any],
    before: tuple[float, str] | None,
    limit: int,
    other_than: Sequence[str] = (),
) -> list[Job]:
    """Newest first. `wanted` gives the values that columns must have."""
    query = select(table).filter_by(**wanted).where(table.c.kind.not_in(other_than))
    if before:
        query = query.where(tuple_(table.c.created_at, table.c.id) < before)
    return _all(
        connection, query.order_by(table.c.created_at.desc(), table.c.id.desc()).limit(limit)
    )


def counts(connection: Connection) -> dict[tuple[str, str], int]:
    query = select(table.c.kind, table.c.state, func.count()).group_by(table.c.kind, table.c.state)
    return {(kind, state): count for kind, state, count in connection.execute(query)}


def active(connection: Connection, collection_id: int, kind: str) -> Job | None:
    """The oldest."""
    query = select(table).where(
        table.c.collection_id == collection_id, table.c.kind == kind, table.c.state.in_(ACTIVE)
    )
    return _first(connection, query.order_by(table.c.created_at).limit(1))


def upcoming(connection: Connection, kinds: Sequence[str], limit: int) -> list[Job]:
    """Active jobs by the time from which they can be claimed."""
    query = select(table).where(table.c.state.in_(ACTIVE), table.c.kind.in_(kinds))
    return _all(connection, query.order_by(table.c.due_at).limit(limit))


def claim(connection: Connection, job_id: str, lease: float) -> Job | None:
    """Take a job that is due, or whose worker let its lease run out."""
    now, abandoned = time.time(), table.c.state == State.RUNNING
    statement = (
        update(table)
        .where(table.c.id == job_id, table.c.state.in_(ACTIVE), table.c.due_at <= now)
        .values(
            state=State.RUNNING,
            attempt=table.c.attempt + 1,
            failures=table.c.failures + case((abandoned, 1), else_=0),
            error=case((abandoned, "Its worker died or stopped answering."), else_=table.c.error),
            due_at=now + lease,
        )
    )
    return _first(connection, statement.returning(table))


def change(connection: Connection, job: Job, **changes: Any) -> Job | None:
    """Applies only if the row still has `job`'s state and attempt."""
    statement = update(table).where(
        table.c.id == job.id, table.c.state == job.state, table.c.attempt == job.attempt
    )
    return _first(connection, statement.values(changes).returning(table))


def withdraw(connection: Connection, job: Job) -> None:
    connection.execute(delete(table).where(table.c.id == job.id, table.c.state == State.QUEUED))


def end(connection: Connection, job: Job, state: State, error: str | None = None) -> Job | None:
    done = {"progress": 1} if state == State.SUCCEEDED else {}
    if ended := change(connection, job, state=state, error=error, due_at=time.time(), **done):
        results.remove(connection, job.id, "input", "table", *(() if done else ("page",)))
    return ended


def remove(connection: Connection, job: Job) -> None:
    connection.execute(delete(table).where(table.c.id == job.id))


def forget_ended(connection: Connection, before: float) -> None:
    """Those with a result stay until they are deleted."""
    has_result = exists().where(job_chunks.c.job_id == table.c.id)
    old = delete(table).where(table.c.state.in_(ENDED), table.c.due_at < before)
    connection.execute(old.where(~has_result))


def _all(connection: Connection, statement: Executable) -> list[Job]:
    return [Job(**row._asdict()) for row in connection.execute(statement)]


def _first(connection: Connection, statement: Executable) -> Job | None:
    return next(iter(_all(connection, statement)), None)
