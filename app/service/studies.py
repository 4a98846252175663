"""A job's series with their neighbour graph, as classifiers and clusterers take them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from app.index.attributes import Attributes
from app.index.graph import Graph
from app.methods.arrays import Floats, Ints, nested
from app.methods.learn.links import AXES, LINKS, diffusion_coordinates, link_matrix
from app.methods.learn.study import folds_of
from app.methods.metrics import Term
from app.methods.metrics.shapes import ShapeList, Shapes, shape_of
from app.methods.parallel import slices
from app.methods.rerank import AnyReranker
from app.methods.series import Channel, Series
from app.methods.views.base import View
from app.service.analysis import Embedded, start_again, stored_series
from app.service.attempt import Attempt
from app.service.fields import Coding
from app.service.reference import Reference, SeriesBatch, bare_record
from app.store.series import Record

ROWS_PER_BATCH = 512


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


class Plan(NamedTuple):
    seed: int
    fields: Sequence[str]
    folds: int
    group_by: str | None
    # What the classifier's searches need: re-ranked lists, or the series as a metric takes them.
    reranker: AnyReranker | None
    terms: Sequence[Term]


class StoredStudy(Neighbourhoods):
    """Rows are in order of digest, so that nothing depends on ids or on the order of arrival."""

    def __init__(
        self, attempt: Attempt, embedded: Embedded, plan: Plan, progress: Callable[[float], None]
    ) -> None:
        super().__init__(embedded)
        self._attempt, self._embedder, self._progress = attempt, embedded.fit.embedder, progress
        self.count, self.seed = len(self.records), plan.seed
        self.views: Sequence[View] = self._embedder.recipe.views
        self.labelled = np.flatnonzero([record.own_label is not None for record in self.records])
        known = [self.records[row] for row in self.labelled]
        labels, self.targets = np.unique(
            np.array([record.label for record in known], object), return_inverse=True
        )
        self.labels: list[str] = labels.tolist()
        self.classes, self.grouped = len(labels), plan.group_by is not None
        groups = Attributes(known).distinct_groups(plan.group_by) if self.grouped else None
        self.folds = folds_of(self.targets, groups, plan.folds, plan.seed)
        # The rows whose series were deleted or replaced while the job ran.
        self.gone: set[int] = set()
        context = self.graph.context(plan.reranker) if plan.reranker else {}
        self.reference = Reference(
            embedded.fit,
            [bare_record(n, r.id, r.own_label, r.digest) for n, r in enumerate(self.records)],
            self.vectors,
            self.graph.cell_arrays() | nested("context", context),
            [Coding.fit(field, known) for field in plan.fields],
            [self._labelled_shapes(term) for term in plan.terms],
        )

    def batch(self, rows: Ints) -> SeriesBatch:
        records = [self.records[row] for row in rows.tolist()]
        return SeriesBatch(self.reference, rows, records, lambda: self.series(rows), stored=True)

    def batches(self, rows: Ints) -> Iterator[SeriesBatch]:
        for part in self.parts(len(rows)):
            self.checkpoint()
            yield self.batch(rows[part])

    def parts(self, count: int) -> list[slice]:
        return slices(count, min(ROWS_PER_BATCH, self._embedder.layout.most_at_once))

    def checkpoint(self, share: float | None = None) -> None:
        if share is None:
            self._attempt.checkpoint(self._attempt.progress)
        else:
            self._progress(share)

    def series(self, rows: Ints) -> Iterator[Series]:
        """A labelled series that is gone cannot be learned from, so then the job starts again."""
        for row, values in stored_series(self._attempt, self.records, rows):
            if values is None:
                if self.records[row].own_label is not None:
                    start_again(self._attempt)
                self.gone.add(row)
            yield values or _blank(self.records[row])

    def _labelled_shapes(self, term: Term) -> Shapes:
        layout = self._embedder.layout
        held = ShapeList(layout, term.form)
        shapes = (shape_of(layout, term.form, one) for one in self.series(self.labelled))
        by_row = dict(zip(self.labelled.tolist(), shapes, strict=True))
        held.extend(map(by_row.get, range(self.count)))
        return held.shapes


def _blank(record: Record) -> Series:
    return Series((Channel("", np.zeros(1)),), np.zeros(record.vector_size))
