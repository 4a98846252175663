"""Keeps a replica's series in memory for the metrics that compare them, once one is asked for."""

import threading
from collections.abc import Callable, Sequence

from app.errors import Invalid
from app.methods.arrays import Floats, Ints, Mask
from app.methods.embedder import Embedder
from app.methods.metrics import Metric
from app.methods.metrics.comparison import Comparison, Query, Stored, queries_of
from app.methods.metrics.shapes import Form, ShapeList, Shapes, shape_of
from app.methods.parallel import slices
from app.methods.series import Series
from app.methods.views.raw import Raw
from app.service.kept import Kept
from app.store import series
from app.store.database import Database
from app.store.series import Record

ROWS_PER_READ = 2000


class ShapeCache:
    """Row by row like the records that it is given, which may only ever be added to."""

    def __init__(self, database: Database, collection_id: int, embedder: Embedder) -> None:
        self._database, self._collection_id, self._embedder = database, collection_id, embedder
        # One entry, since a search needs every row in each of its forms at once.
        self._kept = Kept[None, dict[Form, ShapeList]](_bytes_of)
        self._loading = threading.Lock()

    def comparison(
        self,
        metric: Metric,
        named: Sequence[str],
        records: Sequence[Record | None],
        vectors: Floats,
        digests: Ints,
        live: Mask,
    ) -> Comparison:
        """`named` must be channels that the collection has."""
        shapes = self._every_row(metric.series_forms(), records, vectors)
        channels = self._embedder.layout.grid.channels
        return Comparison(metric, Stored(vectors, digests, live, shapes, channels), named)

    def query(self, metric: Metric, values: Series, vector: Callable[[], Floats]) -> Query:
        if metric.series_forms() and not values.channels:
            raise Invalid("view_mismatch", "The query has no values for the metric to compare.")
        layout = self._embedder.layout
        return queries_of(metric, layout, lambda: [values], lambda: vector()[None])[0]

    def _every_row(
        self, forms: Sequence[Form], records: Sequence[Record | None], vectors: Floats
    ) -> list[Shapes]:
        if not forms:
            return []
        if not self._embedder.layout.grid.channels:
            detail = 'These series have no values. Give the metric "on": "vectors".'
            raise Invalid("view_mismatch", detail, field="metric")
        with self._loading:
            lists = self._kept.get([None])[0] or {}
            for form in forms:
                held = lists.setdefault(form, ShapeList(self._embedder.layout, form))
                done = len(held.shapes.lengths)
                for part in slices(len(vectors) - done, ROWS_PER_READ):
                    rows = slice(done + part.start, done + part.stop)
                    held.extend(self._shapes(form, records[rows], vectors[rows]))
                    self._kept.put({None: lists})
            return [lists[form].shapes for form in forms]

    def _shapes(
        self, form: Form, records: Sequence[Record | None], vectors: Floats
    ) -> list[Floats | None]:
        """The vectors of `raw` are the series themselves, and spare reading them."""
        layout, views = self._embedder.layout, self._embedder.recipe.views
        found: dict[int, Floats] = {}
        if form != "curve" and len(views) == 1 and isinstance(views[0], Raw):
            as_sent = layout.grid.length, 0
            found = {
                record.key: vector.reshape(len(layout.grid.channels), -1)
                for record, vector in zip(records, vectors, strict=True)
                if record and (form == "even" or (record.length, record.appends) == as_sent)
            }
        unread = [r for r in records if r and r.length and r.key not in found]
        with self._database.read() as connection:
            for record, values in series.embedded_values(connection, self._collection_id, unread):
                found[record.key] = shape_of(layout, form, values)
        return [found.get(record.key) if record else None for record in records]


def _bytes_of(lists: dict[Form, ShapeList]) -> int:
    return sum(array.nbytes for held in lists.values() for array in held.shapes)
