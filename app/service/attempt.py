"""One worker's hold on a job."""

import threading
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
    def __init__(self, engine: Engine, job: Job) -> None:
        self.engine, self.job = engine, job
        self.progress = 0.0
        # Set by whoever renews the lease.
        self.lost = threading.Event()

    def checkpoint(self, progress: float) -> None:
        self.progress = progress
        if self.lost.is_set() or self.engine.stopping.is_set():
            raise Interrupted

    @contextmanager
    def changing(self) -> Iterator[tuple[Connection, Collection]]:
        """A change to the job's collection, which commits only for the job's current attempt."""
        with self.engine.changing(self.job.collection_id) as (connection, collection):
            if jobs.change(connection, self.job, progress=self.progress) is None:
                raise Interrupted
            yield connection, collection

    def succeed(self, connection: Connection) -> None:
        jobs.end(connection, self.job, jobs.State.SUCCEEDED)
