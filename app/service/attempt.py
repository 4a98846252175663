"""One worker's hold on a job."""

import threading
from collections.abc import Callable, Iterator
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

    def stage(self, start: float, stop: float) -> Callable[[float], None]:
        """A checkpoint that takes the share done of one stretch of the job."""
        return lambda share: self.checkpoint(start + share * (stop - start))

    @property
    def collection_id(self) -> int:
        assert self.job.collection_id is not None
        return self.job.collection_id

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that commits only for the job's current attempt."""
        with self.engine.database.write() as connection:
            self._hold(connection)
            yield connection
        self.engine.changed.notify()

    @contextmanager
    def changing(self) -> Iterator[tuple[Connection, Collection]]:
        """The same, for a change to the job's collection."""
        with self.engine.changing(self.collection_id) as (connection, collection):
            self._hold(connection)
            yield connection, collection

    def succeed(self, connection: Connection) -> None:
        jobs.end(connection, self.job, jobs.State.SUCCEEDED)

    def _hold(self, connection: Connection) -> None:
        if jobs.change(connection, self.job, progress=self.progress) is None:
            raise Interrupted
