"""One worker's hold on a job."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from app.service.engine import Engine
from app.store import jobs
from app.store.collections import Collection
from app.store.jobs import Job


class Interrupted(Exception):
    """The job must stop: it was cancelled or taken over, or its worker is shutting down."""


class Attempt:
    def __init__(self, engine: Engine, job: Job, stopping: threading.Event) -> None:
        self.engine, self.job = engine, job
        self.progress = 0.0
        # Set by whoever renews the lease.
        self.lost = threading.Event()
        self._stopping = stopping

    def checkpoint(self, progress: float) -> None:
        self.progress = progress
        if self.lost.is_set() or self._stopping.is_set():
            raise Interrupted

    @contextmanager
    def changing(self) -> Iterator[tuple[Connection, Collection]]:
        """A change to the job's collection, which commits only for the job's current attempt."""
        with self.engine.changing(self.job.collection_id) as (connection, collection):
            if jobs.change(connection, self.job, progress=self.progress) is None:
                raise Interrupted
            yield connection, collection

    def end(self, connection: Connection, state: jobs.State, error: str | None = None) -> None:
        progress = 1 if state == jobs.State.SUCCEEDED else self.progress
        jobs.change(
            connection, self.job, state=state, error=error, progress=progress, due_at=time.time()
        )
