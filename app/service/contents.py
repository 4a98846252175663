"""What views need of a series: values, a vector of some size, or both."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection

from app.errors import Invalid
from app.methods.presets import Config
from app.methods.series import Series
from app.methods.views.base import View
from app.methods.views.vector import Vector
from app.store import generations, series
from app.store.collections import Collection
from app.store.series import Draft

NO_VALUES = "has no values, which every view but `vector` needs"


def check_views(views: Sequence[View]) -> None:
    if len(_vector_sizes(views)) > 1:
        detail = "A series has one vector, so `vector` views must agree in their dimensions."
        raise Invalid("invalid_request", detail, field="views")


def check_sent(connection: Connection, collection: Collection, batch: Sequence[Draft]) -> None:
    """While new settings are being built, a series is embedded for the old ones too."""
    serving = generations.current(connection, collection) or collection
    views = [v for owner in (collection, serving) for v in Config(**owner.config).views]
    sizes, needs_values = _vector_sizes(views), _need_values(views)
    for draft in batch:
        if fault := _fault(draft.vector_size, bool(draft.channels), sizes, needs_values):
            raise Invalid("view_mismatch", f"Series {draft.id!r} {fault}.", series=draft.id)


def check_queries(views: Sequence[View], queries: Iterable[Series]) -> None:
    sizes, needs_values = _vector_sizes(views), _need_values(views)
    for query in queries:
        size = 0 if query.vector is None else len(query.vector)
        if fault := _fault(size, bool(query.channels), sizes, needs_values):
            raise Invalid("view_mismatch", f"The query {fault}.")


def check_stored(connection: Connection, collection: Collection, views: Sequence[View]) -> None:
    check_views(views)
    faults = {
        series.one_without_vector(connection, collection, size): _no_vector(size)
        for size in _vector_sizes(views)
    }
    if _need_values(views):
        faults[series.one_without_values(connection, collection)] = NO_VALUES
    for series_id, fault in faults.items():
        if series_id is not None:
            detail = f"Series {series_id!r} {fault}."
            raise Invalid("view_mismatch", detail, series=series_id, field="views")


def _vector_sizes(views: Sequence[View]) -> set[int]:
    return {view.dimensions for view in views if type(view) is Vector}


def _need_values(views: Sequence[View]) -> bool:
    return any(type(view) is not Vector for view in views)


def _fault(vector_size: int, has_values: bool, sizes: set[int], needs_values: bool) -> str | None:
    for size in sizes:
        if vector_size != size:
            return _no_vector(size)
    return NO_VALUES if needs_values and not has_values else None


def _no_vector(size: int) -> str:
    return f"has no vector of {size} numbers, which the `vector` view needs"
