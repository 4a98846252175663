"""Labels new series with a stored classifier, in this process."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from app.errors import Invalid, NotFound
from app.index.ranking import NO_ROW
from app.methods.parallel import slices
from app.methods.series import Series, time_span
from app.service import metadata, reading
from app.service.channels import as_query_of
from app.service.contents import check_queries
from app.service.engine import Engine
from app.service.models import Model
from app.service.reference import SeriesBatch, bare_record
from app.store import collections, jobs, results

KEPT_BYTES = 1 << 30


class Asked(NamedTuple):
    """A series' values with its metadata, or the id of a stored one."""

    subject: Series | str
    metadata: dict[str, Any]


def predict(
    engine: Engine, name: str, job_id: str | None, asked: Sequence[Asked]
) -> tuple[str, list[dict[str, Any]]]:
    """By the collection's latest classifier, unless a job is named. Also returns that job's id."""
    with engine.database.read() as connection:
        wanted = {"collection_id": collections.get(connection, name).id, "kind": "classify"}
        wanted |= {"state": jobs.State.SUCCEEDED} | ({"id": job_id} if job_id else {})
        if not (found := jobs.page(connection, wanted, None, 1)):
            detail = f"{name!r} has no such classifier. A `classify` job that succeeds makes one."
            raise NotFound("classifier_not_found", detail, field="classifier")
    model, _ = _model(engine, found[0].id)
    embedder, records, series = model.reference.fit.embedder, [], []
    for subject, fields in asked:
        if isinstance(subject, str):
            record, values = reading.get(engine, name, subject)
        else:
            span, encoded = time_span(subject), metadata.encode("query", fields)
            record = bare_record(NO_ROW, "", None, 0)._replace(metadata=encoded)
            record, values = record._replace(start_time=span[0] if span else None), subject
        records.append(record)
        series.append(as_query_of(embedder.layout.grid.channels, values))
    rows = np.array([model.reference.replica.row_of_id.get(r.id, NO_ROW) for r in records])
    check_queries(embedder.recipe.views, series)
    if (model.reference.shapes or model.classifier.method == "vitst") and not all(
        s.channels for s in series
    ):
        raise Invalid("view_mismatch", "This classifier needs queries that have values.")
    predictions: list[dict[str, Any]] = []
    for part in slices(len(series), embedder.layout.most_at_once):
        batch = SeriesBatch(model.reference, rows[part], records[part], series[part].copy, False)
        predictions += model.predictions(batch)
    return found[0].id, predictions


@cached(LRUCache(KEPT_BYTES, lambda kept: kept[1]), lambda _, job_id: job_id, threading.Lock())
def _model(engine: Engine, job_id: str) -> tuple[Model, int]:
    """With the memory that it takes, which its index and records about triple."""
    with engine.database.read() as connection:
        jobs.get(connection, job_id)
        data = results.get(connection, job_id, "model")
    return Model.decode(data), min(3 * len(data), KEPT_BYTES)
