"""Carries files from an API process to a worker, which share only the database."""

import time
from collections.abc import Mapping
from itertools import count, islice
from pathlib import Path
from typing import Any, BinaryIO

from app.errors import Conflict, Invalid
from app.service.attempt import Attempt
from app.service.engine import Engine
from app.store import collections, jobs, results
from app.store.codec import CHUNK_BYTES
from app.store.jobs import Job
from app.store.results import Part

CHUNKS_PER_COMMIT = 16
# A job whose upload has stalled for so long is started, and fails.
STALLED_SECONDS = 600


def queue_with_files(
    engine: Engine,
    name: str | None,
    kind: str,
    parameters: dict[str, Any],
    files: Mapping[Part, BinaryIO],
) -> Job:
    """In many short transactions, so that a large file holds up no other write."""
    with engine.database.write() as connection:
        owner = collections.get(connection, name, lock=True).id if name else None
        job = jobs.add(connection, owner, kind, parameters, STALLED_SECONDS)
    for part, file in files.items():
        chunks = enumerate(iter(lambda: file.read(CHUNK_BYTES), b""))  # noqa: B023
        while waiting := list(islice(chunks, CHUNKS_PER_COMMIT)):
            with engine.database.write() as connection:
                _still_queued(jobs.change(connection, job, due_at=time.time() + STALLED_SECONDS))
                for number, data in waiting:
                    results.put_chunk(connection, job.id, part, number, data)
    with engine.database.write() as connection:
        whole = parameters | {"uploaded": True}
        job = _still_queued(jobs.change(connection, job, parameters=whole, due_at=time.time()))
    engine.changed.notify()
    return job


def fetch(attempt: Attempt, part: Part, target: Path) -> None:
    if not attempt.job.parameters.get("uploaded"):
        raise Invalid("invalid_file", "The upload was cut off. Send the file again.")
    with target.open("wb") as file:
        for number in count():
            attempt.checkpoint(attempt.progress)
            with attempt.engine.database.read() as connection:
                if (data := results.chunk(connection, attempt.job.id, part, number)) is None:
                    return
            file.write(data)


def _still_queued(job: Job | None) -> Job:
    if job is None:
        raise Conflict("job_ended", "The job was cancelled or deleted during its upload.")
    return job
