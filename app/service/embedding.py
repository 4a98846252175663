"""The job that makes a batch of stored series searchable."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from sqlalchemy import Connection

from app.methods.arrays import Floats
from app.methods.embedder import computes_nothing
from app.methods.intake import Intake
from app.methods.parallel import slices
from app.methods.presets import Config
from app.service.attempt import Attempt
from app.service.engine import Engine
from app.service.fits import Fit, Sample, first_generation, recipe_of, sample_records
from app.service.schedule import EMBED
from app.store import collections, generations, jobs, series
from app.store.collections import Collection
from app.store.generations import Segment
from app.store.jobs import Job

# Series per job. Several workers share a large write, and a failure repeats little.
BATCH = 1024
# With no view to compute, a job's own transactions would cost as much as that many short series.
QUICK_BATCH, QUICK_BYTES = 8192, 8 << 20
# The vectors that are already computed, by the digest of their series.
Known = dict[int, Floats]


def queue_embedding(
    connection: Connection, collection: Collection, keys: range, largest: int
) -> None:
    """`largest` is the size of the largest series, in bytes."""
    quick = len(keys) > BATCH and computes_nothing(Config(**collection.config).views)
    size = max(BATCH, min(QUICK_BATCH, QUICK_BYTES // largest)) if quick else BATCH
    for part in slices(len(keys), size):
        batch = keys[part]
        jobs.add(connection, collection.id, EMBED, {"start": batch.start, "stop": batch.stop})


def embed(attempt: Attempt) -> None:
    """Vectors go to the serving generation and to one being built, so a build never chases."""
    engine, keys = attempt.engine, _keys(attempt.job)
    known: dict[str, Known] = defaultdict(dict)
    while True:
        attempt.checkpoint(0)
        with engine.database.read() as connection:
            before = collections.get(connection, attempt.collection_id)
            digests = series.pending_among(connection, before, keys)
            fits = target_fits(engine, connection, before)
        if digests and not fits:
            known |= _fit_first(attempt)
            continue
        segments = {
            target: segment_of(engine, before, fit, digests, known[fit.id])
            for target, fit in fits.items()
        }
        with attempt.changing() as (connection, collection):
            if targets(collection) == targets(before):
                series.mark_searchable(connection, collection, keys)
                for target, segment in segments.items():
                    generations.add_segment(connection, target, collection.version, segment)
                collection.build_error = None
                attempt.succeed(connection)
                break
    engine.replicas.take_in_writes(attempt.collection_id)


def give_up(connection: Connection, collection: Collection, job: Job, split: bool) -> None:
    """Retry the batch in halves until the series at fault stands alone, and fail only that."""
    keys = _keys(job)
    if not (split and divisible(job)):
        series.mark_failed(connection, collection, keys, job.error or "")
        return
    for half in (keys[: len(keys) // 2], keys[len(keys) // 2 :]):
        parameters = {"start": half.start, "stop": half.stop, "suspect": True}
        jobs.add(connection, collection.id, EMBED, parameters)


def divisible(job: Job) -> bool:
    return len(_keys(job)) > 1


def segment_of(
    engine: Engine, collection: Collection, fit: Fit, digests: Mapping[int, int], known: Known
) -> Segment:
    """Vectors for the keys of `digests` that still exist. Adds the ones it computes to `known`."""
    wanted = [key for key, digest in digests.items() if digest not in known]
    for part in slices(len(wanted), fit.embedder.layout.most_at_once):
        with engine.database.read() as connection:
            distinct = {r.digest: r for r in series.by_keys(connection, collection, wanted[part])}
            records = sorted(distinct.values(), key=lambda record: record.source)
            stream = series.embedded_values(connection, collection.id, records)
            batch = fit.embedder.layout.intake(values for _, values in stream)
        if records:
            known.update(zip((r.digest for r in records), vectors_of(fit, batch), strict=True))
    found = {key: digest for key, digest in digests.items() if digest in known}
    vectors = np.array([known[digest] for digest in found.values()], fit.embedder.dtype)
    return Segment(
        np.array(list(found), np.int64),
        np.array(list(found.values()), np.int64),
        vectors.reshape(len(found), len(fit.frame.centre)),
    )


def vectors_of(fit: Fit, batch: Intake) -> Floats:
    vectors = fit.embedder.embed(batch)
    if not np.isfinite(vectors).all():
        raise FloatingPointError("a vector is not finite")
    return vectors


def target_fits(engine: Engine, connection: Connection, collection: Collection) -> dict[int, Fit]:
    return {
        n: engine.fits.of(connection, generations.get(connection, n)) for n in targets(collection)
    }


def _keys(job: Job) -> range:
    return range(job.parameters["start"], job.parameters["stop"])


def targets(collection: Collection) -> list[int]:
    return [
        target for target in (collection.generation_id, collection.next_generation_id) if target
    ]


def _fit_first(attempt: Attempt) -> dict[str, Known]:
    """Give the collection its first generation, unless another worker is quicker."""
    # After a failure the series at fault may be in any other batch, so only this one is sampled.
    own = _keys(attempt.job) if attempt.job.parameters.get("suspect") else None
    with attempt.engine.database.read() as connection:
        before = collections.get(connection, attempt.collection_id)
        if not (records := sample_records(connection, before, series.State.PENDING, own)):
            return {}
        sample = Sample.load(connection, before, recipe_of(before), records)
    fit, known = sample.fit()
    size = len(records) if own else before.pending
    with attempt.changing() as (connection, collection):
        unchanged = recipe_of(collection) == sample.recipe
        if collection.generation_id is None and collection.size and unchanged:
            generation = first_generation(collection, fit, size, before.churn + size)
            collection.generation_id = generations.create(connection, generation, fit.arrays()).id
    return {fit.id: known}
