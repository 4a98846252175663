"""Runs one job by its id. Calling this twice for a job, or for one that has ended, is harmless."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from structlog.contextvars import bound_contextvars

from app.errors import Invalid, NotFound, RhymeError
from app.service.attempt import Attempt, Interrupted
from app.service.engine import Engine
from app.service.kinds import KINDS
from app.store import jobs
from app.store.database import OUTAGES, outage_reason
from app.store.jobs import State

log = logging.getLogger(__name__)

# An error is likely to repeat. A worker is more often killed for reasons of its own, so a job is
# only blamed for that after more attempts, unless blaming it merely splits it.
MAX_ERRORS, MAX_LOSSES = 2, 5
RETRY_SECONDS, OUTAGE_SECONDS = 0.1, 1.0
RENEWALS_PER_LEASE = 4


def run_job(engine: Engine, job_id: str) -> None:
    with engine.database.write() as connection:
        job = jobs.claim(connection, job_id, engine.settings.lease_seconds)
    if job is None:
        return
    attempt, started = Attempt(engine, job), time.monotonic()
    # NotFound: the collection was deleted, and its jobs with it.
    with bound_contextvars(job_id=job.id, kind=job.kind), suppress(NotFound, Interrupted):
        if job.failures >= (MAX_ERRORS if KINDS[job.kind].divisible(job) else MAX_LOSSES):
            _fail(attempt, blame_data=True)
        elif _run(attempt):
            log.info("Job succeeded", extra={"seconds": round(time.monotonic() - started, 3)})


def _run(attempt: Attempt) -> bool:
    job = attempt.job
    try:
        with _lease_renewed(attempt):
            KINDS[job.kind].run(attempt)
        return True
    except NotFound:
        raise
    except Interrupted:
        _requeue(attempt, 0)
    except OUTAGES as error:
        log.warning("Job waits for the database: %s", outage_reason(error))
        _requeue(attempt, OUTAGE_SECONDS)
    except Invalid as error:
        attempt.job = replace(job, error=error.detail)
        _fail(attempt, blame_data=False)
    except Exception as error:
        log.exception("Job raised an error")
        known = isinstance(error, RhymeError)
        reason = str(error) if known else f"{type(error).__name__}: {error}"
        attempt.job = replace(job, error=reason, failures=job.failures + 1)
        if attempt.job.failures >= MAX_ERRORS:
            _fail(attempt, blame_data=not known)
        else:
            _requeue(attempt, RETRY_SECONDS)
    return False


def _requeue(attempt: Attempt, delay: float) -> None:
    job = attempt.job
    with attempt.writing() as connection:
        changes = {"failures": job.failures, "error": job.error, "due_at": time.time() + delay}
        jobs.change(connection, job, state=State.QUEUED, **changes)


def _fail(attempt: Attempt, blame_data: bool) -> None:
    job = attempt.job
    if give_up := KINDS[job.kind].give_up:
        with attempt.changing() as (connection, collection):
            give_up(connection, collection, job, blame_data)
            jobs.end(connection, job, State.FAILED, job.error)
    else:
        with attempt.writing() as connection:
            jobs.end(connection, job, State.FAILED, job.error)
    log.warning("Job failed: %s", job.error)


@contextmanager
def _lease_renewed(attempt: Attempt) -> Iterator[None]:
    done, lease = threading.Event(), attempt.engine.settings.lease_seconds

    def renew() -> None:
        while not done.wait(lease / RENEWALS_PER_LEASE):
            with suppress(*OUTAGES), attempt.engine.database.write() as connection:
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
