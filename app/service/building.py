"""The job that builds a collection's next generation and swaps it in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from app.index.graph import build_graph
from app.methods.arrays import Floats
from app.methods.encoder import MAX_SAMPLE
from app.methods.frame import Frame
from app.methods.intake import grid_for
from app.methods.parallel import slices
from app.methods.presets import Config
from app.service.attempt import Attempt
from app.service.embedding import BATCH, Known, segment_of
from app.service.fits import Fit, Sample, first_generation, recipe_of, sample_records
from app.service.schedule import STALE_SHARE
from app.store import collections, generations, series
from app.store.collections import Collection
from app.store.generations import BUILT, Generation
from app.store.jobs import Job
from app.store.series import Record

# A fit on this many series is as good as one on more, so only drift calls for another.
AMPLE_FIT = MAX_SAMPLE * 3 // 4
LENGTH_TOLERANCE = 0.1
# Shares of the job's progress at which its stages end.
FITTED, EMBEDDED, LINKED = 0.1, 0.8, 0.95


class _Overtaken(Exception):
    """The collection was emptied during the build."""


def build(attempt: Attempt) -> None:
    try:
        _build(attempt)
    except _Overtaken:
        with attempt.changing() as (connection, collection):
            abandon(connection, collection)
            attempt.succeed(connection)


def abandon(connection: Connection, collection: Collection) -> None:
    collection.next_generation_id = None
    generations.remove_unused(connection, collection)


def give_up(connection: Connection, collection: Collection, job: Job, split: bool) -> None:
    """The old generation goes on serving, and the next write tries again."""
    abandon(connection, collection)
    collection.build_error = job.error


def _build(attempt: Attempt) -> None:
    serving_id, plan, fit, known = _choose_fit(attempt)
    attempt.checkpoint(FITTED)
    with attempt.changing() as (connection, start):
        if start.generation_id != serving_id:
            raise _Overtaken
        plan = replace(plan, size=start.searchable, version=start.version)
        generation = generations.create(connection, plan, fit.arrays())
        # From here on, series that become searchable are embedded for this generation too.
        start.next_generation_id = generation.id
    vectors = _embed_all(attempt, start, fit, known)
    known.clear()
    reranker = Config.model_validate(generation.config).reranker
    graph = build_graph(fit.frame, vectors, fit.embedder.fused_columns, reranker)
    attempt.checkpoint(LINKED)
    with attempt.changing() as (connection, collection):
        if collection.next_generation_id != generation.id:
            raise _Overtaken
        generations.put_arrays(connection, generation.id, "graph", graph)
        collection.generation_id = generation.id
        abandon(connection, collection)
        series.forget_removals(connection, collection, generation.version)
        attempt.succeed(connection)


def _choose_fit(attempt: Attempt) -> tuple[int, Generation, Fit, Known]:
    """The serving fit with its vectors if it still suits the collection, or else a new one."""
    with attempt.engine.database.read() as connection:
        collection = collections.get(connection, attempt.collection_id)
        serving = generations.current(connection, collection)
        records = sample_records(connection, collection, series.State.SEARCHABLE)
        if serving is None or not records:
            raise _Overtaken
        fit = attempt.engine.fits.of(connection, serving)
        if not (
            attempt.job.parameters.get("refit") or _outgrown(collection, serving, fit, records)
        ):
            known: Known = {}
            for part in generations.read_segments(
                connection, serving.id, BUILT, collection.version
            ):
                known.update(zip(part.digests.tolist(), part.vectors, strict=True))
            now = Frame.of(np.array([known[record.digest] for record in records]))
            if not fit.frame.drifted_to(now):
                plan = replace(serving, config=collection.config, churn=collection.churn)
                return serving.id, plan, fit, known
        sample = Sample.load(connection, collection, recipe_of(collection), records)
    fit, known = sample.fit()
    plan = first_generation(collection, fit, collection.searchable, collection.churn)
    return serving.id, plan, fit, known


def _outgrown(
    collection: Collection, serving: Generation, fit: Fit, sample: Sequence[Record]
) -> bool:
    if serving.channels != collection.channels or fit.embedder.recipe != recipe_of(collection):
        return True
    lengths = [record.length for record in sample]
    length = grid_for(fit.embedder.recipe.views, collection.channels, lengths).length
    tolerance = LENGTH_TOLERANCE * length if len(set(lengths)) > 1 else 0
    if abs(length - fit.embedder.layout.grid.length) > tolerance:
        return True
    changed = abs(collection.churn - serving.fit_churn) >= STALE_SHARE * serving.fit_size
    return changed and min(serving.fit_size, len(sample)) < AMPLE_FIT


def _embed_all(attempt: Attempt, start: Collection, fit: Fit, known: Known) -> Floats:
    """Store and return the vectors of the series that were searchable when the build started."""
    assert start.next_generation_id
    with attempt.engine.database.read() as connection:
        digests = list(series.embedded_by(connection, start, start.version).items())
    vectors = np.empty((len(digests), len(fit.frame.centre)), fit.embedder.dtype)
    count = 0
    for part in slices(len(digests), BATCH):
        attempt.checkpoint(FITTED + (EMBEDDED - FITTED) * part.start / len(digests))
        segment = segment_of(attempt.engine, start, fit, dict(digests[part]), known)
        with attempt.changing() as (connection, collection):
            if collection.next_generation_id != start.next_generation_id:
                raise _Overtaken
            generations.add_segment(connection, start.next_generation_id, BUILT, segment)
        vectors[count : count + len(segment.keys)] = segment.vectors
        count += len(segment.keys)
    if not count:
        raise _Overtaken
    return vectors[:count]
