"""The job that embeds a series again after appends. Its old vector serves until then."""

import numpy as np
from sqlalchemy import Connection

from app.service.attempt import Attempt, Interrupted
from app.service.embedding import target_fits, targets, vectors_of
from app.service.schedule import REFRESH
from app.store import codec, collections, generations, jobs, pieces, series, tails
from app.store.collections import Collection
from app.store.generations import Segment
from app.store.jobs import Job
from app.store.series import Record, State

PENDING_SECONDS = 0.05


def queue_refresh(connection: Connection, collection: Collection, record: Record) -> Job:
    return jobs.add(connection, collection.id, REFRESH, {"id": record.id})


def refresh(attempt: Attempt) -> None:
    """Covers all appends so far, so the jobs of a quick succession mostly find nothing to do."""
    with attempt.engine.database.read() as connection:
        before = collections.get(connection, attempt.collection_id)
        record = _record(connection, before, attempt.job)
        tail = record and tails.get(connection, before, record)
        sealed = tail.sealed if tail else 0
        values, fits = None, target_fits(attempt.engine, connection, before)
        if record and record.state == State.SEARCHABLE and record.pieces < sealed:
            values = dict(pieces.whole(connection, before.id, {record.source: sealed}))[
                record.source
            ]
    if record and record.state == State.PENDING:
        attempt.engine.stopping.wait(PENDING_SECONDS)
        raise Interrupted
    if record is None or values is None:
        with attempt.writing() as connection:
            attempt.succeed(connection)
        return
    digest = codec.digest(codec.encode_series(values))
    vectors = {n: vectors_of(fit, fit.embedder.layout.intake([values])) for n, fit in fits.items()}
    with attempt.changing() as (connection, collection):
        now = _record(connection, collection, attempt.job)
        if targets(collection) != targets(before) or now is None or now.key != record.key:
            raise Interrupted
        key = tails.give_new_key(connection, collection, record, sealed, digest)
        for target, vector in vectors.items():
            segment = Segment(np.array([key]), np.array([digest]), vector)
            generations.add_segment(connection, target, collection.version, segment)
        attempt.succeed(connection)


def _record(connection: Connection, collection: Collection, job: Job) -> Record | None:
    series_id = job.parameters["id"]
    return series.by_ids(connection, collection, [series_id]).get(series_id)
