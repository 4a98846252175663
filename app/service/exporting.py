"""Series, vectors and results as streamed files. A slow reader holds no transaction open."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from app.errors import Conflict
from app.formats.options import ExportFormat
from app.formats.signals import signal_json
from app.methods.arrays import Floats
from app.methods.parallel import slices
from app.service import results
from app.service.analysis import stored_vectors
from app.service.engine import Engine
from app.store import collections, generations, series
from app.store.series import Record

Page = list[dict[str, Any]]
PAGE_SERIES, PAGE_NUMBERS = 4096, 500_000


def series_file(engine: Engine, name: str, form: ExportFormat) -> Iterator[bytes]:
    from app.formats import exports

    with engine.database.read() as connection:
        collection_id = collections.get(connection, name).id
    return exports.series_file(_series_pages(engine, collection_id), form)


def vector_file(engine: Engine, name: str, form: ExportFormat) -> Iterator[bytes]:
    """Read at one moment, since vectors of different fits cannot be compared."""
    from app.formats import exports

    with engine.database.read() as connection:
        collection = collections.get(connection, name)
        generation = generations.current(connection, collection)
        if generation is None or collection.pending or collection.failed:
            detail = (
                "Vectors can be exported once the collection has series and all are searchable."
            )
            raise Conflict("not_fitted", detail)
        records = sorted(series.searchable_since(connection, collection, 0))
        fit = engine.fits.of(connection, generation)
        vectors = stored_vectors(connection, collection, fit, records)
    return exports.vector_file(_vector_pages(records, vectors), vectors.shape[1], form)


def result_file(engine: Engine, job_id: str, form: ExportFormat) -> Iterator[bytes]:
    from app.formats import exports

    first = results.page(engine, job_id, 0)
    return exports.item_file(lambda: results.all_pages(engine, first, dict[str, Any]), form)


def _series_pages(engine: Engine, collection_id: int) -> Iterator[Page]:
    after, wanted = "", PAGE_SERIES
    while True:
        with engine.database.read() as connection:
            collection = collections.get(connection, collection_id)
            if not (records := series.page(connection, collection, after, wanted)):
                return
            width = len(collection.channels)
            sizes = accumulate(r.length * width + r.vector_size + len(r.metadata) for r in records)
            records = records[: max(1, sum(size <= PAGE_NUMBERS for size in sizes))]
            values = series.values(connection, collection, records)
        after, wanted = records[-1].id, min(PAGE_SERIES, 2 * len(records))
        yield [
            {"id": r.id, "label": r.label, "metadata": r.metadata}
            | ({"predicted": True} if r.predicted else {})
            | signal_json(values[r.key])
            for r in records
        ]


def _vector_pages(records: list[Record], vectors: Floats) -> Iterator[Page]:
    for part in slices(len(records), max(1, PAGE_NUMBERS // vectors.shape[1])):
        pairs = zip(records[part], vectors[part].astype(float), strict=True)
        yield [{"id": r.id, "label": r.label, "vector": vector} for r, vector in pairs]
