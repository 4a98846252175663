"""Stores a job's result in pages, and reads them back."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from random import Random
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection

from app.errors import Conflict, Invalid, NotFound
from app.formats.signals import JSON
from app.service.attempt import Attempt
from app.service.engine import Engine
from app.store import jobs, results
from app.store.codec import CHUNK_BYTES
from app.store.collections import Collection
from app.store.jobs import Job

PAGE_ITEMS = 1000
PAGES_PER_COMMIT = 16
MAX_SAMPLE_BYTES = 16 << 20


class Result(NamedTuple):
    items: Iterable[Any]
    # Given with every page.
    summary: dict[str, Any]
    model: bytes = b""
    # A change to the collection, which commits with the job's success.
    change: Callable[[Connection, Collection], None] | None = None


class Page(NamedTuple):
    job: Job
    summary: dict[str, Any]
    # A JSON array.
    items: bytes
    next_number: int | None


def finish(attempt: Attempt, result: Result) -> None:
    """Pages can be read once the job has succeeded, so they need not commit together."""
    job_id = attempt.job.id
    with attempt.writing() as connection:
        results.remove(connection, job_id, "page")
    pages = enumerate(_paged(result.items))
    while waiting := list(islice(pages, PAGES_PER_COMMIT)):
        with attempt.writing() as connection:
            for number, data in waiting:
                results.put_chunk(connection, job_id, "page", number, data)
    with ExitStack() as stack:
        if result.change:
            connection, collection = stack.enter_context(attempt.changing())
            result.change(connection, collection)
        else:
            connection = stack.enter_context(attempt.writing())
        results.put(connection, job_id, "summary", JSON.encode(result.summary))
        results.put(connection, job_id, "model", result.model)
        attempt.succeed(connection)


def page(engine: Engine, job_id: str, number: int) -> Page:
    with engine.database.read() as connection:
        job = jobs.get(connection, job_id)
        if job.state != jobs.State.SUCCEEDED:
            detail = f"The job is {job.state}, so it has no result. {job.error or ''}"
            raise Conflict("no_result", detail.strip())
        if not (summary := results.get(connection, job_id, "summary")):
            raise NotFound("no_result", f"A job of the kind {job.kind!r} has no result.")
        items, more = results.page(connection, job_id, number)
    if items is None:
        raise Invalid("invalid_cursor", "The result has no such page.", field="cursor")
    return Page(job, msgspec.json.decode(summary), items, number + 1 if more else None)


def all_pages(engine: Engine, first: Page, shape: Any) -> Iterator[list[Any]]:
    current = first
    while True:
        yield msgspec.json.decode(current.items, type=list[shape])
        if current.next_number is None:
            return
        current = page(engine, first.job.id, current.next_number)


def sampled(engine: Engine, job_id: str, count: int) -> Page:
    """Random items in their order, the same each time, and fewer if they are large."""
    first, random, kept = page(engine, job_id, 0), Random(0), list[tuple[float, int, bytes]]()
    items = (item for items in all_pages(engine, first, msgspec.Raw) for item in items)
    size = 0
    for position, item in enumerate(items):
        if (luck := random.random()) > (kept[0][0] if len(kept) == count else 0):
            heapq.heappush(kept, (luck, position, bytes(item)))
            size += len(item)
            while len(kept) > count or (size > MAX_SAMPLE_BYTES and len(kept) > 1):
                size -= len(heapq.heappop(kept)[2])
                count = len(kept)
    chosen = (item for _, _, item in sorted(kept, key=lambda one: one[1]))
    return first._replace(items=b"[%b]" % b",".join(chosen), next_number=None)


def _paged(items: Iterable[Any]) -> Iterator[bytes]:
    """At least one page, so that an empty result can be read too."""
    encoded, size = list[bytes](), 0
    for item in items:
        if len(encoded) == PAGE_ITEMS or size >= CHUNK_BYTES:
            yield b"[%b]" % b",".join(encoded)
            encoded, size = [], 0
        encoded.append(JSON.encode(item))
        size += len(encoded[-1])
    yield b"[%b]" % b",".join(encoded)
