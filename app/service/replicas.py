"""Keeps this process's replicas up with the database, so that a search sees every earlier write."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection

from app.index.replica import Changes, Replica
from app.service.comparing import ShapeCache
from app.service.fits import Fit, Fits
from app.service.recordings import RecordingCache
from app.store import collections, generations, series
from app.store.collections import Collection
from app.store.database import Database
from app.store.generations import BUILT

log = logging.getLogger(__name__)

# A generation of up to this many series loads so quickly that a search just waits for it.
QUICK_LOAD = 20_000
# A writer that went on would slow the replica's update. But a long search may be holding it up.
KEEPING_UP_SECONDS = 0.1


class Loaded(NamedTuple):
    generation_id: int
    fit: Fit
    replica: Replica
    config: dict[str, Any]
    shapes: ShapeCache
    # Set once a plain search has run, and so has compiled or loaded its kernels.
    warm: threading.Event


@dataclass
class _Slot:
    recordings: RecordingCache
    loaded: Loaded | None = None
    # Held to change the replica, and to load the next one.
    refreshing: threading.Lock = field(default_factory=threading.Lock)
    loading: threading.Lock = field(default_factory=threading.Lock)
    swap: Future[None] | None = None
    keeping_up: Future[Loaded | None] | None = None


class Replicas:
    def __init__(self, database: Database, fits: Fits) -> None:
        self._database, self._fits = database, fits
        self._slots: dict[int, _Slot] = {}
        self._loader = ThreadPoolExecutor(1, thread_name_prefix="loader")
        self._keeper = ThreadPoolExecutor(thread_name_prefix="keeper")

    def current(self, collection: Collection) -> Loaded | None:
        """A replica that has all of `collection`'s writes, or None if nothing is searchable."""
        if collection.generation_id is None:
            self.forget(collection.id)
            return None
        slot = self._slot(collection.id)
        loaded = slot.loaded
        if loaded and loaded.replica.version >= collection.version:
            if loaded.generation_id >= collection.generation_id:
                return loaded
            if collection.size > QUICK_LOAD:
                self._swap_soon(slot, collection.id)
                return loaded
        return self._catch_up(slot, collection.id, or_older=True) or self._swap(slot, collection.id)

    @contextmanager
    def at_hand(self, collection: Collection) -> Iterator[Loaded | None]:
        """The replica if it is up to date. Nothing changes it meanwhile, so its lock is free."""
        slot = self._slots.get(collection.id)
        if slot is None or not slot.refreshing.acquire(blocking=False):
            yield None
            return
        try:
            loaded, wanted = slot.loaded, (collection.generation_id, collection.version)
            current = loaded and (loaded.generation_id, loaded.replica.version) == wanted
            yield loaded if current else None
        finally:
            slot.refreshing.release()

    def take_in_writes(self, collection_id: int) -> None:
        """If a replica is loaded, so that no search has to."""
        if (slot := self._slots.get(collection_id)) and slot.loaded:
            if slot.keeping_up is None or slot.keeping_up.done():
                slot.keeping_up = self._keeper.submit(self._catch_up, slot, collection_id, True)
            wait([slot.keeping_up], KEEPING_UP_SECONDS)

    def recordings(self, collection_id: int) -> RecordingCache:
        return self._slot(collection_id).recordings

    def settled(self, collection: Collection) -> bool:
        """Whether a search would be answered by the collection's latest generation."""
        slot = self._slots.get(collection.id)
        if slot is None or slot.loaded is None or collection.size <= QUICK_LOAD:
            return True
        if slot.loaded.generation_id >= (collection.generation_id or 0):
            return True
        self._swap_soon(slot, collection.id)
        return False

    def tidy(self) -> None:
        """Free what other processes have deleted, and start loading their new generations."""
        known = list(self._slots)
        with self._database.read() as connection:
            existing = {c.id: c for c in collections.every(connection) if c.generation_id}
        for collection_id in known:
            if collection_id in existing:
                self.settled(existing[collection_id])
                if loaded := (slot := self._slot(collection_id)).loaded:
                    with loaded.replica.lock.read_lock():
                        slot.recordings.prune(loaded.replica)
            else:
                self.forget(collection_id)

    def forget(self, collection_id: int) -> None:
        self._slots.pop(collection_id, None)

    def close(self) -> None:
        for executor in (self._keeper, self._loader):
            executor.shutdown(cancel_futures=True)

    def _slot(self, collection_id: int) -> _Slot:
        return self._slots.get(collection_id) or self._slots.setdefault(
            collection_id, _Slot(RecordingCache(self._database, collection_id))
        )

    def _swap_soon(self, slot: _Slot, collection_id: int) -> None:
        def swap() -> None:
            try:
                self._swap(slot, collection_id)
            except Exception:
                log.exception("Could not load the new generation of collection %d", collection_id)

        if slot.swap is None or slot.swap.done():
            slot.swap = self._loader.submit(swap)

    def _catch_up(self, slot: _Slot, collection_id: int, or_older: bool) -> Loaded | None:
        """None if another generation has to be loaded."""
        with slot.refreshing, self._database.read() as connection:
            collection = collections.get(connection, collection_id)
            if (loaded := slot.loaded) is None:
                return None
            if loaded.generation_id != collection.generation_id:
                if not (or_older and _can_stand_in(connection, collection, loaded)):
                    return None
                self._swap_soon(slot, collection_id)
            if loaded.replica.version < collection.version:
                changes = _changes(connection, collection, loaded)
                try:
                    loaded.replica.apply(changes)
                except BaseException:
                    slot.loaded = None
                    raise
            return loaded

    def _swap(self, slot: _Slot, collection_id: int) -> Loaded | None:
        with slot.loading:
            if loaded := self._catch_up(slot, collection_id, or_older=False):
                return loaded
            with self._database.read() as connection:
                loaded = self.load(connection, collections.get(connection, collection_id))
            with slot.refreshing:
                slot.loaded = loaded
            return loaded

    def load(self, connection: Connection, collection: Collection) -> Loaded | None:
        """A new replica of the collection as it is now."""
        if (generation := generations.current(connection, collection)) is None:
            return None
        fit = self._fits.of(connection, generation)
        graph = generations.get_arrays(connection, generation.id, "graph")
        built = generations.read_segments(connection, generation.id, BUILT, BUILT)
        loaded = Loaded(
            generation.id,
            fit,
            Replica(fit.frame, graph, fit.embedder.dtype, built),
            generation.config,
            ShapeCache(self._database, collection.id, fit.embedder),
            threading.Event(),
        )
        loaded.replica.apply(_changes(connection, collection, loaded))
        return loaded


def _can_stand_in(connection: Connection, collection: Collection, old: Loaded) -> bool:
    """Whether it can take the changes recorded for the new generation, while that loads."""
    new = generations.current(connection, collection)
    follows = new and new.fit_id == old.fit.id and new.version <= old.replica.version
    return bool(follows) and collection.size > QUICK_LOAD


def _changes(connection: Connection, collection: Collection, loaded: Loaded) -> Changes:
    assert collection.generation_id
    seen, latest = loaded.replica.version, collection.version
    return Changes(
        latest,
        list(generations.read_segments(connection, collection.generation_id, seen + 1, latest)),
        series.searchable_since(connection, collection, seen),
        series.removed_since(connection, collection, seen),
    )
