"""Fitted transforms: making them, and loading them once per process."""

import threading
import uuid
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache
from sqlalchemy import Connection

from app.methods.arrays import Arrays, Floats, nested, unnested
from app.methods.embedder import MAX_SAMPLE, Embedder, grid_for
from app.methods.frame import Frame
from app.methods.layout import Grid
from app.methods.presets import Config
from app.store import generations, series
from app.store.collections import Collection
from app.store.generations import Generation
from app.store.series import Record

# Wide series get a smaller sample, which bounds the memory of a fit.
MAX_SAMPLE_NUMBERS = 16_000_000
CACHED_FITS = 16


@dataclass(frozen=True)
class Fit:
    id: str
    embedder: Embedder
    frame: Frame

    def arrays(self) -> Arrays:
        return nested("embedder", self.embedder.arrays()) | nested("frame", self.frame.arrays())


@dataclass(frozen=True)
class Sample:
    digests: Sequence[int]
    grid: Grid
    panel: Floats

    @classmethod
    def load(
        cls, connection: Connection, collection: Collection, records: Sequence[Record]
    ) -> "Sample":
        views = Config.model_validate(collection.config).views
        grid = grid_for(views, collection.channels, [record.length for record in records])
        records = records[: MAX_SAMPLE_NUMBERS // (len(grid.channels) * grid.length)]
        stream = series.values(connection, collection, [record.key for record in records])
        rows = {key: grid.one(values) for key, values in stream}
        return cls([r.digest for r in records], grid, np.stack([rows[r.key] for r in records]))

    def fit(self, collection: Collection) -> tuple[Fit, dict[int, Floats]]:
        """A new fit, and the sample's vectors by digest."""
        assert collection.normalize
        views = Config.model_validate(collection.config).views
        embedder, vectors = Embedder.fit(views, collection.normalize, self.grid, self.panel)
        fit = Fit(uuid.uuid4().hex, embedder, Frame.of(vectors))
        return fit, dict(zip(self.digests, vectors, strict=True))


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
        channels=list(fit.embedder.grid.channels),
        fit_id=fit.id,
        fit_size=size,
        fit_churn=churn,
        size=0,
        churn=collection.churn,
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
        embedder = Embedder.restore(
            Config.model_validate(generation.config).views,
            generation.normalize,
            generation.channels,
            unnested("embedder", arrays),
        )
        fit = Fit(generation.fit_id, embedder, Frame.restore(unnested("frame", arrays)))
        with self._lock:
            self._cache[fit.id] = fit
        return fit
