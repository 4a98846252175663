"""A job's series with their neighbour graph, as classifiers and clusterers take them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NoReturn

import numpy as np

from app.errors import Invalid
from app.index.graph import Graph
from app.methods.arrays import Floats, Ints
from app.methods.learn.links import AXES, LINKS, diffusion_coordinates, link_matrix
from app.methods.parallel import slices
from app.methods.series import Channel, Series
from app.methods.views.base import View
from app.service.analysis import Embedded
from app.service.attempt import Attempt, Interrupted
from app.service.fields import Coding
from app.service.reference import Reference, SeriesBatch, bare_record
from app.store import series
from app.store.series import Record

ROWS_PER_BATCH, POINTS_PER_READ = 512, 1_000_000
MAX_STARTS = 5


class Neighbourhoods:
    def __init__(self, embedded: Embedded) -> None:
        fit, self.records, self.vectors = embedded
        self.graph = Graph(fit.frame, self.vectors, fit.embedder.fused_columns)
        self._coordinates: dict[int, Floats] = {}

    def coordinates(self, axes: int = AXES) -> Floats:
        if axes not in self._coordinates:
            links = link_matrix(self.graph.direct_lists(LINKS + 1))
            self._coordinates[axes] = diffusion_coordinates(links, axes)[self.graph.nodes]
        return self._coordinates[axes]

    def direct_lists(self, depth: int) -> tuple[Ints, Ints, Floats]:
        return self.graph.nodes, *self.graph.direct(depth)


class StoredStudy(Neighbourhoods):
    """Rows are in order of digest, so that nothing depends on ids or on the order of arrival."""

    folds: Ints
    grouped: bool

    def __init__(
        self,
        attempt: Attempt,
        embedded: Embedded,
        codings: Sequence[Coding],
        seed: int,
    ) -> None:
        super().__init__(embedded)
        self._attempt, self._fit, self._codings = attempt, embedded.fit, codings
        self.count, self.seed = len(self.records), seed
        self.views: Sequence[View] = embedded.fit.embedder.recipe.views
        self.labelled = np.flatnonzero([record.own_label is not None for record in self.records])
        given = [self.records[row].label or "" for row in self.labelled]
        self.labels = sorted(set(given))
        numbers = {label: number for number, label in enumerate(self.labels)}
        self.classes, self.targets = (
            len(numbers),
            np.array([numbers[label] for label in given], int),
        )
        self.progress: Callable[[float], None] = attempt.checkpoint
        # The rows whose series were deleted or replaced while the job ran.
        self.gone: set[int] = set()

    @cached_property
    def reference(self) -> Reference:
        records = [bare_record(n, r.id, r.own_label, r.digest) for n, r in enumerate(self.records)]
        return Reference(self._fit, records, self.vectors, self.graph.cell_arrays(), self._codings)

    def batch(self, rows: Ints) -> SeriesBatch:
        records = [self.records[row] for row in rows.tolist()]
        return SeriesBatch(self.reference, rows, records, lambda: self.series(rows), stored=True)

    def batches(self, rows: Ints) -> Iterator[SeriesBatch]:
        for part in self.parts(len(rows)):
            self.checkpoint()
            yield self.batch(rows[part])

    def parts(self, count: int) -> list[slice]:
        return slices(count, min(ROWS_PER_BATCH, self._fit.embedder.layout.most_at_once))

    def checkpoint(self, share: float | None = None) -> None:
        if share is None:
            self._attempt.checkpoint(self._attempt.progress)
        else:
            self.progress(share)

    def series(self, rows: Ints) -> Iterator[Series]:
        """A labelled series that is gone cannot be learned from, so then the job starts again."""
        for row, values in stored_series(self._attempt, self.records, rows):
            if values is None:
                if self.records[row].own_label is not None:
                    start_again(self._attempt)
                self.gone.add(row)
            yield values or _blank(self.records[row])


def start_again(attempt: Attempt) -> NoReturn:
    if attempt.job.attempt >= MAX_STARTS:
        raise Invalid(
            "series_changing", "Series that the job needs keep being deleted or replaced."
        )
    raise Interrupted


def stored_series(
    attempt: Attempt, records: Sequence[Record], rows: Ints
) -> Iterator[tuple[int, Series | None]]:
    """In the order given, and a few at a time if they are long. None for one that is gone."""
    waiting = rows.tolist()
    while waiting:
        points = np.cumsum([records[row].length for row in waiting[:ROWS_PER_BATCH]])
        count = max(1, int(points.searchsorted(POINTS_PER_READ)))
        now, waiting = waiting[:count], waiting[count:]
        with attempt.engine.database.read() as connection:
            stream = series.embedded_values(
                connection, attempt.collection_id, [records[r] for r in now]
            )
            found = {record.source: values for record, values in stream}
        yield from ((row, found.get(records[row].source)) for row in now)


def _blank(record: Record) -> Series:
    return Series((Channel("", np.zeros(1)),), np.zeros(record.vector_size))
