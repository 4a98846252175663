"""The job that groups series without labels."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from sqlalchemy import Connection

from app.errors import Invalid
from app.index.attributes import Attributes, field_value, is_number
from app.index.novelty import NEIGHBOURS, Novelty
from app.limits import MAX_CLUSTERS, MAX_FIELDS, MAX_METRIC_STEPS
from app.methods.arrays import Floats, Ints
from app.methods.frame import Frame
from app.methods.intake import VIEW_LENGTHS
from app.methods.learn import reports
from app.methods.learn.clusterers import NOISE, AnyClusterer, Contextual, likely_count
from app.methods.learn.links import AXES
from app.methods.learn.reduction import UMAP_NEIGHBOURS, Reduction, principal_components
from app.methods.spec import Text
from app.service.analysis import Embedded, FilteredAnalysis, Snapshot, start_again, stored_series
from app.service.attempt import Attempt
from app.service.indicators import indicators
from app.service.results import Result
from app.service.studies import Neighbourhoods
from app.store.collections import Collection

USUAL_CLUSTERS = 10


class Cluster(FilteredAnalysis):
    """Groups the series. Labels are only compared with the result."""

    kind: Literal["cluster"]
    clusters: int | None = Field(None, ge=1, le=MAX_CLUSTERS, description="By default it is found.")
    clusterer: AnyClusterer = Field(default_factory=lambda: Contextual(method="graph"))
    reduce: Reduction | None = Field(None, description="Applied to the vectors first.")
    explain: Annotated[list[Text], Field(max_length=MAX_FIELDS)] | None = Field(
        None, description="Fields to compare the clusters by. By default those that hold numbers."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.clusters and not self.clusterer.takes_count:
            raise ValueError(f"{self.clusterer.method} finds the number of clusters itself")
        if self.reduce and not self.clusterer.uses_points:
            raise ValueError(f"{self.clusterer.method} works on the series, which are not reduced")
        return self

    def check(self, connection: Connection, collection: Collection) -> None:
        records = self.covered(connection, collection)
        self._check_count(len({record.digest for record in records}))
        for field in self.explain or ():
            if not any(is_number(field_value(record, field)) for record in records):
                raise Invalid(
                    "field_not_found", f"No series has a number as {field!r}.", field="explain"
                )
        if len(records) > (most := self.clusterer.most_series):
            detail = (
                f"{self.clusterer.method} takes at most {most} series. `graph` takes any number."
            )
            raise Invalid("limit_exceeded", detail, field="clusterer")
        length = min(max(record.length for record in records), VIEW_LENGTHS[1])
        steps = self.clusterer.steps(len(records), self.clusters or USUAL_CLUSTERS, length)
        if steps * len(collection.channels) > MAX_METRIC_STEPS:
            detail = (
                f"{self.clusterer.method} would take too long on these series. `graph` would not."
            )
            raise Invalid("limit_exceeded", detail, field="clusterer")
        if not (self.clusterer.uses_points or all(record.length for record in records)):
            raise Invalid("view_mismatch", "This method needs series that have values.")

    def result(self, attempt: Attempt) -> Result:
        snapshot = Snapshot(attempt, self.conditions())
        subject = _Subject(attempt, snapshot.serving.by_digest(), self.reduce, self.seed)
        self._check_count(distinct := len(subject.graph.distinct))
        contextual = subject.contextual_points()
        attempt.checkpoint(0.5)
        count = self.clusters or (
            likely_count(contextual, self.seed) if self.clusterer.takes_count else 0
        )
        clusters = np.zeros(len(contextual), np.int64)
        if distinct > 1 and count != 1:
            clusters = reports.by_size(self.clusterer.cluster(subject, count))
        attempt.checkpoint(0.8)
        flat = self.reduce and self.reduce.dimensions == 2
        places = subject.points() if flat else principal_components(contextual, 2)
        return Result(_items(subject, clusters, places), self._summary(subject, clusters, places))

    def _summary(self, subject: "_Subject", clusters: Ints, places: Floats) -> dict[str, Any]:
        described = []
        for number in range(clusters.max() + 1):
            members = np.flatnonzero(clusters == number)
            rows = reports.typical_members(subject.placed, members)
            typical, (x, y) = [subject.records[row].id for row in rows], places[rows[0]].tolist()
            medoid = {"medoid": typical[0], "x": x, "y": y}
            described.append(
                {"cluster": number, "size": len(members), **medoid, "typical": typical}
            )
        return {
            "clusters": described,
            "indicators": indicators(subject.records, clusters, self.explain),
            "noise": int((clusters == NOISE).sum()),
            **reports.cohesion(subject.placed, clusters, self.seed),
            **reports.agreement(Attributes(subject.records).classes(), clusters),
        }

    def _check_count(self, distinct: int) -> None:
        if not distinct:
            raise Invalid("empty_collection", "There is no series to work on.")
        if (self.clusters or 1) > distinct:
            detail = f"{distinct} different series cannot make {self.clusters} clusters."
            raise Invalid("too_many_clusters", detail, field="clusters")


class _Subject(Neighbourhoods):
    def __init__(
        self, attempt: Attempt, embedded: Embedded, reduce: Reduction | None, seed: int
    ) -> None:
        super().__init__(embedded)
        self._attempt, self._reduce, self.seed = attempt, reduce, seed
        self._layout = embedded.fit.embedder.layout
        self.placed = Frame.of(self.vectors).place(self.vectors)

    def points(self) -> Floats:
        return self._reduced

    def contextual_points(self, axes: int = AXES) -> Floats:
        return np.hstack([self.points(), self.coordinates(axes)])

    def series(self) -> Floats:
        grid = self._layout.grid
        grid, rows = replace(grid, length=min(grid.full_length, VIEW_LENGTHS[1])), []
        for _, values in stored_series(self._attempt, self.records, np.arange(len(self.records))):
            if values is None:
                start_again(self._attempt)
            rows.append(grid([values])[0])
        return self._layout.panel(np.array(rows)).transpose(0, 2, 1).astype(np.float64)

    @cached_property
    def _reduced(self) -> Floats:
        if self._reduce is None:
            return self.placed
        nodes, lists, distances = self.direct_lists(UMAP_NEIGHBOURS)
        distinct = self.placed[np.unique(nodes, return_index=True)[1]]
        reduced = self._reduce.reduce(
            distinct, lists, distances / (distances.max() or 1), self.seed
        )
        return Frame.of(reduced).place(reduced)[nodes]


def _items(subject: _Subject, clusters: Ints, places: Floats) -> Iterator[dict[str, Any]]:
    nodes, _, distances = subject.direct_lists(NEIGHBOURS + 1)
    isolation = distances.sum(axis=1)[nodes]
    columns = clusters.tolist(), Novelty(isolation).quantiles(isolation).tolist(), places.tolist()
    rows = sorted(zip(subject.records, *columns, strict=True), key=lambda row: row[0].source)
    for record, cluster, outlier, (x, y) in rows:
        number = None if cluster == NOISE else cluster
        yield {"id": record.id, "cluster": number, "outlier": outlier, "x": x, "y": y}
