"""Runs one job by its id. Calling this twice for a job, or for one that has ended, is harmless."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from sqlalchemy.exc import OperationalError

from app.errors import NotFound, RhymeError
from app.service.attempt import Attempt, Interrupted
from app.service.engine import Engine
from app.service.kinds import KINDS
from app.store import jobs
from app.store.jobs import State

log = logging.getLogger(__name__)

# An error is likely to repeat. A worker is more often killed for reasons of its own.
MAX_ERRORS, MAX_LOSSES = 2, 5
RETRY_SECONDS = 0.1
RENEWALS_PER_LEASE = 4


def run_job(engine: Engine, job_id: str, stopping: threading.Event) -> None:
    with engine.database.write() as connection:
        job = jobs.claim(connection, job_id, engine.settings.lease_seconds)
    if job is None:
        return
    attempt = Attempt(engine, job, stopping)
    # NotFound: the collection was deleted, and its jobs with it.
    with suppress(NotFound, Interrupted):
        if job.failures >= MAX_LOSSES:
            _fail(attempt, blame_data=True)
        else:
            _run(attempt)


def _run(attempt: Attempt) -> None:
    job = attempt.job
    try:
        with _lease_renewed(attempt):
            KINDS[job.kind].run(attempt)
    except NotFound:
        raise
    except (Interrupted, OperationalError):
        # Neither a shutdown nor a database outage is the job's fault.
        _requeue(attempt)
    except Exception as error:
        log.exception("Job %s (%s) failed", job.id, job.kind)
        known = isinstance(error, RhymeError)
        reason = str(error) if known else f"{type(error).__name__}: {error}"
        attempt.job = replace(job, error=reason, failures=job.failures + 1)
        if attempt.job.failures >= MAX_ERRORS:
            _fail(attempt, blame_data=not known)
        else:
            _requeue(attempt)


def _requeue(attempt: Attempt) -> None:
    job = attempt.job
    with attempt.changing() as (connection, _):
        changes = {"failures": job.failures, "error": job.error}
        jobs.change(
            connection, job, state=State.QUEUED, due_at=time.time() + RETRY_SECONDS, **changes
        )


def _fail(attempt: Attempt, blame_data: bool) -> None:
    with attempt.changing() as (connection, collection):
        KINDS[attempt.job.kind].give_up(attempt, connection, collection, blame_data)
        attempt.end(connection, State.FAILED, attempt.job.error)


@contextmanager
def _lease_renewed(attempt: Attempt) -> Iterator[None]:
    done, lease = threading.Event(), attempt.engine.settings.lease_seconds

    def renew() -> None:
        while not done.wait(lease / RENEWALS_PER_LEASE):
            with suppress(OperationalError), attempt.engine.database.write() as connection:
                changes = {"due_at": time.time() + lease, "progress": attempt.progress}
                if jobs.change(connection, attempt.job, **changes) is None:
                    attempt.lost.set()

    renewer = threading.Thread(target=renew, name="lease", daemon=True)
    renewer.start()
    try:
        yield
    finally:
        done.set()
        renewer.join()
