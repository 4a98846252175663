"""Fitted transforms: making them, and loading them once per process."""

import threading
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from cachetools import LRUCache
from sqlalchemy import Connection

from app.errors import Invalid
from app.methods.arrays import Arrays, Floats, nested, unnested
from app.methods.embedder import Embedder, Recipe
from app.methods.encoder import MAX_SAMPLE
from app.methods.frame import Frame
from app.methods.intake import Intake, Layout, grid_for
from app.methods.layout import Scaling
from app.methods.presets import Config
from app.methods.series import Series
from app.store import generations, series
from app.store.collections import Collection
from app.store.generations import Generation
from app.store.series import Record

CACHED_FITS = 16


@dataclass(frozen=True)
class Fit:
    id: str
    embedder: Embedder
    frame: Frame

    @classmethod
    def restore(cls, id: str, recipe: Recipe, channels: Sequence[str], arrays: Arrays) -> "Fit":
        embedder = Embedder.restore(recipe, channels, unnested("embedder", arrays))
        return cls(id, embedder, Frame.restore(unnested("frame", arrays)))

    def arrays(self) -> Arrays:
        return nested("embedder", self.embedder.arrays()) | nested("frame", self.frame.arrays())


@dataclass(frozen=True)
class Sample:
    digests: Sequence[int]
    recipe: Recipe
    layout: Layout
    intake: Intake

    @classmethod
    def load(
        cls,
        connection: Connection,
        collection: Collection,
        recipe: Recipe,
        records: Sequence[Record],
    ) -> "Sample":
        grid = grid_for(recipe.views, collection.channels, [record.length for record in records])
        unscaled = Scaling.fit("series", np.empty((0, len(grid.channels))))
        records = records[: Layout(recipe.views, grid, unscaled).most_at_once]

        def stream() -> Iterator[Series]:
            return (
                values for _, values in series.embedded_values(connection, collection.id, records)
            )

        layout, intake = Layout.fit(recipe.views, recipe.normalize, grid, stream)
        in_order = intake.take(np.argsort([record.source for record in records]).argsort())
        return cls([record.digest for record in records], recipe, layout, in_order)

    def fit(self) -> tuple[Fit, dict[int, Floats]]:
        """A new fit, and the sample's vectors by digest."""
        embedder, vectors = Embedder.fit(self.recipe, self.layout, self.intake)
        fit = Fit(uuid.uuid4().hex, embedder, Frame.of(vectors))
        return fit, dict(zip(self.digests, vectors, strict=True))


def recipe_of(owner: Collection | Generation) -> Recipe:
    assert owner.normalize
    return Config.model_validate(owner.config).recipe(owner.normalize)


def check_reranks(config: dict[str, Any], field: str) -> None:
    """For a request that asks for re-ranking, given a collection's or a generation's settings."""
    if config["reranker"]["method"] == "none":
        raise Invalid("no_reranker", "This collection has no re-ranker.", field=field)


def sample_records(
    connection: Connection, collection: Collection, state: series.State, keys: range | None = None
) -> list[Record]:
    keys = keys or range(collection.next_key)
    return series.sample(connection, collection, state, keys, MAX_SAMPLE)


def first_generation(collection: Collection, fit: Fit, size: int, churn: int) -> Generation:
    """A generation of a new fit, with no id and no graph yet."""
    assert collection.normalize
    return Generation(
        id=0,
        collection_id=collection.id,
        config=collection.config,
        normalize=collection.normalize,
        channels=list(fit.embedder.layout.grid.channels),
        fit_id=fit.id,
        fit_size=size,
        fit_churn=churn,
        size=0,
        churn=collection.churn,
        version=collection.version,
    )


class Fits:
    def __init__(self) -> None:
        self._cache: LRUCache[str, Fit] = LRUCache(CACHED_FITS)
        self._lock = threading.Lock()

    def of(self, connection: Connection, generation: Generation) -> Fit:
        with self._lock:
            if fit := self._cache.get(generation.fit_id):
                return fit
        arrays = generations.get_arrays(connection, generation.id, "fit")
        fit = Fit.restore(generation.fit_id, recipe_of(generation), generation.channels, arrays)
        with self._lock:
            self._cache[fit.id] = fit
        return fit
