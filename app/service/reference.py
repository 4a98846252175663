"""A classifier's own copy of the series that it was trained among, and batches beside it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from app.index.novelty import isolation
from app.index.ranking import Options, Probe, Ranking
from app.index.replica import Changes, Replica
from app.methods.arrays import Arrays, Floats, Ints, Mask
from app.methods.intake import Intake, Layout
from app.methods.metrics import Metric
from app.methods.metrics.comparison import Comparison, Stored, queries_of
from app.methods.metrics.shapes import Shapes
from app.methods.rerank.context import SEEDS, mixture_weights
from app.methods.series import Series
from app.methods.views.base import View
from app.service.fields import Coding, table_of
from app.service.fits import Fit
from app.store.generations import Segment
from app.store.series import Record


def bare_record(row: int, series_id: str, label: str | None, digest: int) -> Record:
    return Record(row, series_id, label, "{}", None, 0, 0, digest, row, 1, 0, "", None, False)


@dataclass
class Reference:
    """A record's key is its row."""

    fit: Fit
    records: Sequence[Record]
    vectors: Floats
    graph: Arrays
    codings: Sequence[Coding]
    # Of the labelled rows, for each term of the classifier's metric.
    shapes: Sequence[Shapes] = field(default_factory=list)

    @cached_property
    def replica(self) -> Replica:
        digests = np.array([record.digest for record in self.records])
        segment = Segment(np.arange(len(digests)), digests, self.vectors)
        replica = Replica(self.fit.frame, self.graph, self.fit.embedder.dtype, [segment])
        replica.apply(Changes(1, [], self.records, []))
        return replica

    def comparison(self, metric: Metric) -> Comparison:
        rows = self.vectors, self.replica.digests.array, self.replica.live.mask
        channels = self.fit.embedder.layout.grid.channels
        return Comparison(metric, Stored(*rows, self.shapes, channels))


class SeriesBatch:
    """`rows` are the series' own in the reference, or NO_ROW, and are left out of their neighbours.

    `series` streams their values. `stored` says that the reference's vectors can be used.
    """

    def __init__(
        self,
        reference: Reference,
        rows: Ints,
        records: Sequence[Record],
        series: Callable[[], Iterable[Series]],
        stored: bool,
    ) -> None:
        self._reference, self._rows, self._records, self._series = reference, rows, records, series
        self._embedder, self._stored = reference.fit.embedder, stored

    @cached_property
    def vectors(self) -> Floats:
        if self._stored:
            return self._reference.vectors[self._rows]
        if self._embedder.encoders:
            return self._embedder.embed_features(self._intake, self._features)
        return self._embedder.embed(self._intake)

    @cached_property
    def fields(self) -> Floats:
        return table_of(self._reference.codings, self._records)

    def features(self, widest: float = np.inf) -> list[Floats]:
        if not self._embedder.encoders:
            return [self._reference.fit.frame.place(self.vectors)] if widest == np.inf else []
        if self._stored:
            return self._embedder.features(self._intake, widest)
        return [block for block in self._features if block.shape[1] <= widest]

    def inputs(self, view: View) -> Floats:
        layout = self._embedder.layout
        return Layout([view], layout.grid, layout.scaling).inputs(self._series())

    def carried(self, by_row: Floats) -> Floats:
        if self._stored:
            return by_row[self._rows]
        found = self.neighbours(self._reference.replica.live.mask, SEEDS, False, None)
        return np.array([mixture_weights(distances) @ by_row[rows] for rows, distances in found])

    def neighbours(
        self, among: Mask, k: int, rerank: bool, metric: Metric | None
    ) -> list[tuple[Ints, Floats]]:
        ranking = Ranking(self._reference.replica, Options(k, rerank=rerank), among)
        if metric is None:
            found = ranking.hits(self._probes(self.vectors))
        else:
            queries = queries_of(metric, self._embedder.layout, self._series, lambda: self.vectors)
            found = ranking.scanned(self._reference.comparison(metric), self._probes(queries))
        return [
            (np.array([h.record.key for h in hits], int), np.array([h.distance for h in hits]))
            for hits in found
        ]

    def isolation(self) -> Floats:
        replica = self._reference.replica
        return isolation(replica.vectors, replica.live, self.vectors, self._rows.tolist())

    def _probes(self, subjects: Iterable[Any]) -> list[Probe]:
        return [Probe(one, 0, row) for one, row in zip(subjects, self._rows.tolist(), strict=True)]

    @cached_property
    def _features(self) -> list[Floats]:
        """A new series needs them all, for its vector."""
        return self._embedder.features(self._intake, np.inf)

    @cached_property
    def _intake(self) -> Intake:
        return self._embedder.layout.intake(self._series())
