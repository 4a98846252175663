"""What the jobs that analyse a collection share."""

import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple, NoReturn

import numpy as np
from pydantic import Field
from sqlalchemy import Connection

from app.errors import Invalid
from app.index.attributes import Attributes, Condition
from app.index.filters import Filter, conditions_of
from app.methods.arrays import Floats, Ints
from app.methods.embedder import Recipe
from app.methods.parallel import slices
from app.methods.series import Series
from app.methods.spec import Spec
from app.service import results
from app.service.attempt import Attempt, Interrupted
from app.service.embedding import BATCH, segment_of
from app.service.fits import Fit, Sample, sample_records
from app.service.reading import matching_pages
from app.service.results import Result
from app.service.schedule import BUILD, EMBED, REFRESH
from app.store import collections, generations, jobs, series
from app.store.collections import Collection
from app.store.series import Record, State

BACKLOG_POLL_SECONDS = 0.2
ROWS_PER_READ, POINTS_PER_READ = 512, 1_000_000
MAX_STARTS = 5


class Analysis(Spec):
    """A job's parameters, which are also its API schema."""

    kind: str

    def prepare(self) -> None:
        """Load whatever the job needs from outside, or raise `Unavailable`."""

    def check(self, connection: Connection, collection: Collection) -> None:
        """Refuse at once what cannot succeed."""

    @abstractmethod
    def result(self, attempt: Attempt) -> Result: ...

    @classmethod
    def run(cls, attempt: Attempt) -> None:
        _wait_for_backlog(attempt)
        results.finish(attempt, cls.model_validate(attempt.job.parameters).result(attempt))


class FilteredAnalysis(Analysis):
    filter: Filter | None = Field(None, description="Work on these series only.")
    seed: int = Field(0, ge=0, le=2**31 - 1)

    def conditions(self) -> list[Condition]:
        return conditions_of(self.filter)

    def covered(self, connection: Connection, collection: Collection) -> list[Record]:
        pages = matching_pages(connection, collection, self.conditions())
        return [record for page in pages for record in page]


class Embedded(NamedTuple):
    fit: Fit
    records: list[Record]
    vectors: Floats

    def by_digest(self) -> "Embedded":
        """An order that depends neither on ids nor on arrival."""
        order = np.argsort([record.digest for record in self.records], kind="stable")
        return Embedded(self.fit, [self.records[row] for row in order], self.vectors[order])


class Snapshot:
    """A collection's searchable series at one moment, in order of arrival."""

    def __init__(self, attempt: Attempt, conditions: Sequence[Condition]) -> None:
        self._engine = engine = attempt.engine
        with engine.database.read() as connection:
            self.collection = collection = collections.get(connection, attempt.collection_id)
            generation = generations.current(connection, collection)
            every = sorted(series.searchable_since(connection, collection, 0))
            self.records = list(compress(every, Attributes(every).matching(conditions)))
            if generation is None or not self.records:
                raise Invalid("empty_collection", "There is no searchable series to work on.")
            fit = engine.fits.of(connection, generation)
            vectors = stored_vectors(connection, collection, fit, self.records)
        self.serving = Embedded(fit, self.records, vectors)

    def embedded(self, recipe: Recipe, progress: Callable[[float], None]) -> Embedded:
        """By any recipe. Series that have since been deleted may be missing."""
        if recipe == self.serving.fit.embedder.recipe:
            return self.serving
        with self._engine.database.read() as connection:
            if not (chosen := sample_records(connection, self.collection, State.SEARCHABLE)):
                raise Invalid("empty_collection", "The series were deleted while the job ran.")
            sample = Sample.load(connection, self.collection, recipe, chosen)
        fit, known = sample.fit()
        by_key, records, vectors = {r.key: r for r in self.records}, list[Record](), []
        for part in slices(len(self.records), BATCH):
            progress(part.start / len(self.records))
            digests = {record.key: record.digest for record in self.records[part]}
            segment = segment_of(self._engine, self.collection, fit, digests, known)
            records += map(by_key.__getitem__, segment.keys.tolist())
            vectors.append(segment.vectors)
        return Embedded(fit, records, np.concatenate(vectors))


def stored_vectors(
    connection: Connection, collection: Collection, fit: Fit, records: Sequence[Record]
) -> Floats:
    """The serving generation's, for searchable records in order of key."""
    assert collection.generation_id
    wanted = np.array([record.key for record in records])
    vectors = np.empty((len(wanted), len(fit.frame.centre)), fit.embedder.dtype)
    for part in generations.read_segments(
        connection, collection.generation_id, 0, collection.version
    ):
        rows = wanted.searchsorted(part.keys).clip(max=len(wanted) - 1)
        live = wanted[rows] == part.keys
        vectors[rows[live]] = part.vectors[live]
    return vectors


def stored_series(
    attempt: Attempt, records: Sequence[Record], rows: Ints
) -> Iterator[tuple[int, Series | None]]:
    """In the order given, and a few at a time if they are long. None for one that is gone."""
    while len(rows):
        points = np.cumsum([records[row].length for row in rows[:ROWS_PER_READ].tolist()])
        count = max(1, int(points.searchsorted(POINTS_PER_READ)))
        now, rows = rows[:count].tolist(), rows[count:]
        wanted = [records[row] for row in now]
        with attempt.engine.database.read() as connection:
            stream = series.embedded_values(connection, attempt.collection_id, wanted)
            found = {record.source: values for record, values in stream}
        yield from ((row, found.get(records[row].source)) for row in now)


def start_again(attempt: Attempt) -> NoReturn:
    if attempt.job.attempt >= MAX_STARTS:
        detail = "Series that the job needs keep being deleted or replaced."
        raise Invalid("series_changing", detail)
    raise Interrupted


def _wait_for_backlog(attempt: Attempt) -> None:
    """A job sees every write and setting that came before it, and the build that those call for."""
    for kind in (EMBED, REFRESH, BUILD):
        began = time.time()
        while True:
            seen = attempt.engine.changed.count
            with attempt.engine.database.read() as connection:
                oldest = jobs.active(connection, attempt.collection_id, kind)
            if oldest is None or oldest.created_at > began:
                break
            attempt.checkpoint(0)
            attempt.engine.changed.wait(seen, BACKLOG_POLL_SECONDS)
