"""Creating, describing, changing and deleting collections."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from app.errors import Conflict
from app.methods.embedder import Fusion
from app.methods.layout import Normalize
from app.methods.presets import PRESETS, Config, PresetName, default_normalize
from app.methods.rerank import AnyReranker, NoReranker
from app.methods.views import AnyView
from app.service.contents import check_stored, check_views
from app.service.engine import Engine
from app.service.jobs import cancel_build
from app.service.schedule import BUILD, REFRESH, build_need
from app.store import collections, jobs
from app.store.collections import Collection


class Description(NamedTuple):
    collection: Collection
    ready: bool


class Choices(NamedTuple):
    """None leaves a setting as the preset has it, or without a preset, as it is."""

    preset: PresetName | None
    views: Sequence[AnyView] | None
    reranker: AnyReranker | None
    fusion: Fusion | None
    normalize: Normalize | None

    def prepare(self) -> None:
        for view in self.views or (PRESETS[self.preset].views if self.preset else ()):
            view.prepare()

    def applied_to(self, config: Config) -> Config:
        base = PRESETS[self.preset] if self.preset else config
        return Config(
            preset=base.preset,
            views=[*(self.views or base.views)],
            reranker=self.reranker or base.reranker,
            fusion=self.fusion or base.fusion,
        )


def create(engine: Engine, name: str, choices: Choices) -> Description:
    choices._replace(preset=choices.preset or "default").prepare()
    config = choices.applied_to(PRESETS["default"])
    check_views(config.views)
    normalize = choices.normalize or default_normalize(config.preset, [])
    try:
        with engine.database.write() as connection:
            collection = collections.create(connection, name, config.model_dump(), normalize)
    except IntegrityError:
        raise Conflict("collection_exists", f"There is already a collection {name!r}.") from None
    return Description(collection, ready=True)


def change(engine: Engine, name: str, choices: Choices) -> Description:
    """The old generation serves until one with the new settings has been built."""
    choices.prepare()
    with engine.changing(name) as (connection, collection):
        config = choices.applied_to(Config.model_validate(collection.config))
        check_stored(connection, collection, config.views)
        if not isinstance(config.reranker, NoReranker):
            config.reranker.check_size(collection.size)
        normalize = choices.normalize
        if choices.preset:
            normalize = normalize or default_normalize(choices.preset, collection.channels)
        if collection.size or not choices.preset:
            normalize = normalize or collection.normalize
        if (config.model_dump(), normalize) != (collection.config, collection.normalize):
            cancel_build(connection, collection, "The collection's settings were changed.")
            collection.config, collection.normalize = config.model_dump(), normalize
        collection.build_error = None
    return describe(engine, name)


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
    working = (jobs.active(connection, collection.id, kind) for kind in (BUILD, REFRESH))
    busy = collection.pending or overdue or any(working)
    return Description(collection, ready=not busy and engine.replicas.settled(collection))
