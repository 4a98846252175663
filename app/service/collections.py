"""Creating, describing and deleting collections."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from app.errors import Conflict
from app.methods.layout import Normalize
from app.methods.presets import PRESETS, Config, PresetName
from app.methods.rerank import AnyReranker
from app.methods.views import AnyView
from app.service.engine import Engine
from app.service.schedule import BUILD, build_need
from app.store import collections, jobs
from app.store.collections import Collection


class Description(NamedTuple):
    collection: Collection
    ready: bool


def create(
    engine: Engine,
    name: str,
    preset: PresetName,
    views: Sequence[AnyView] | None,
    reranker: AnyReranker | None,
    normalize: Normalize | None,
) -> Description:
    base = PRESETS[preset]
    config = Config(
        preset=preset, views=[*(views or base.views)], reranker=reranker or base.reranker
    )
    for view in config.views:
        view.prepare()
    if preset == "plain":
        normalize = normalize or "series"
    try:
        with engine.database.write() as connection:
            collection = collections.create(connection, name, config.model_dump(), normalize)
    except IntegrityError:
        raise Conflict("collection_exists", f"There is already a collection {name!r}.") from None
    return Description(collection, ready=True)


def describe(engine: Engine, name: str) -> Description:
    with engine.database.read() as connection:
        return _describe(engine, connection, collections.get(connection, name))


def describe_all(engine: Engine) -> list[Description]:
    with engine.database.read() as connection:
        return [_describe(engine, connection, found) for found in collections.every(connection)]


def delete(engine: Engine, name: str) -> None:
    with engine.database.write() as connection:
        collection = collections.get(connection, name, lock=True)
        collections.remove(connection, collection)
    engine.replicas.forget(collection.id)
    engine.changed.notify()


def _describe(engine: Engine, connection: Connection, collection: Collection) -> Description:
    overdue = collection.build_error and build_need(connection, collection)
    busy = collection.pending or overdue or jobs.active(connection, collection.id, BUILD)
    return Description(collection, ready=not busy and engine.replicas.settled(collection))
