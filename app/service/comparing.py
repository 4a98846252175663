"""Keeps a replica's series in memory for the metrics that compare them, once one is asked for."""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from app.errors import Invalid
from app.methods.arrays import Floats, Ints, Mask
from app.methods.embedder import Embedder
from app.methods.metrics import Metric
from app.methods.metrics.comparison import Comparison, Query
from app.methods.metrics.shapes import Form, ShapeList, Shapes
from app.methods.parallel import slices
from app.methods.series import Series
from app.methods.views.raw import Raw
from app.store import series
from app.store.database import Database
from app.store.series import Record

ROWS_PER_READ = 2000


class ShapeCache:
    """Row by row like the records that it is given, which may only ever be added to."""

    def __init__(self, database: Database, collection_id: int, embedder: Embedder) -> None:
        self._database, self._collection_id, self._embedder = database, collection_id, embedder
        self._lists: dict[Form, ShapeList] = {}
        self._loading = threading.Lock()

    def catch_up(self, metric: Metric, records: Sequence[Record | None], vectors: Floats) -> None:
        for form in (term.form for term in metric.terms() if term.form != "vector"):
            if not self._embedder.layout.grid.channels:
                detail = 'These series have no values. Give the metric "on": "vectors".'
                raise Invalid("view_mismatch", detail, field="metric")
            with self._loading:
                held = self._lists.setdefault(form, ShapeList(self._embedder.layout, form))
                done = len(held.shapes.lengths)
                for part in slices(len(vectors) - done, ROWS_PER_READ):
                    rows = slice(done + part.start, done + part.stop)
                    held.extend(self._shapes(form, records[rows], vectors[rows]))

    def comparison(
        self, metric: Metric, named: Sequence[str], vectors: Floats, digests: Ints, live: Mask
    ) -> Comparison:
        """After `catch_up`, for channels that the collection has."""
        terms, names = metric.terms(), self._embedder.layout.grid.channels
        if terms[0].form == "vector":
            return Comparison(terms, [Shapes.of_vectors(vectors)], 1, np.array([0]), digests, live)
        channels = np.array(sorted(map(names.index, set(named or names))))
        shapes = [self._lists[term.form].shapes for term in terms]
        return Comparison(terms, shapes, len(names), channels, digests, live)

    def query(self, metric: Metric, values: Series, vector: Callable[[], Floats]) -> Query:
        if metric.terms()[0].form == "vector":
            return [vector()[None]]
        if not values.channels:
            raise Invalid("view_mismatch", "The query has no values for the metric to compare.")
        return [self._lists[term.form].shape_of(values) for term in metric.terms()]

    def _shapes(
        self, form: Form, records: Sequence[Record | None], vectors: Floats
    ) -> list[Floats | None]:
        """The vectors of `raw` are the series themselves, and spare reading them."""
        grid, held = self._embedder.layout.grid, self._lists[form]
        found: dict[int, Floats] = {}
        if form != "curve" and not self._embedder.encoders:
            raw = isinstance(self._embedder.recipe.views[0], Raw)
            found = {
                record.key: vector.reshape(len(grid.channels), -1)
                for record, vector in zip(records, vectors, strict=True)
                if raw
                and record
                and (form == "even" or (record.length, record.appends) == (grid.length, 0))
            }
        unread = [r for r in records if r and r.length and r.key not in found]
        with self._database.read() as connection:
            for record, values in series.embedded_values(connection, self._collection_id, unread):
                found[record.key] = held.shape_of(values)
        return [found.get(record.key) if record else None for record in records]
