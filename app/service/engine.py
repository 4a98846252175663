"""What one process shares between its requests and jobs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from app.methods.parallel import limit_library_threads
from app.methods.views import device
from app.service.fits import Fits
from app.service.kept import Kept
from app.service.replicas import Replicas
from app.service.schedule import review_build
from app.service.signal import Signal
from app.settings import Settings
from app.store import collections
from app.store.collections import Collection
from app.store.database import open_database
from app.store.recent import RecentCollections


class Engine:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        device.options.device, device.options.weights_dir = settings.device, settings.weights_dir
        Kept.budget = settings.cache_mb << 20
        limit_library_threads()
        if settings.device == "cuda":
            device.chosen()
        self.database = open_database(settings)
        self.recent = RecentCollections(self.database)
        self.fits = Fits()
        self.replicas = Replicas(self.database, self.fits)
        # Raised after each commit that may have queued a job or ended a wait.
        self.changed = Signal()
        # Set at shutdown: waits end, and jobs go back to the queue at their next checkpoint.
        self.stopping = threading.Event()

    @contextmanager
    def changing(self, name_or_id: str | int) -> Iterator[tuple[Connection, Collection]]:
        """One transaction on a locked collection, which also queues the build that it calls for."""
        with self.database.write() as connection:
            collection = collections.get(connection, name_or_id, lock=True)
            size = collection.size
            yield connection, collection
            review_build(connection, collection)
            collections.save(connection, collection)
        self.database.note_growth(size, collection.size)
        self.changed.notify()

    def stop(self) -> None:
        self.stopping.set()
        self.changed.notify()

    def close(self) -> None:
        self.replicas.close()
        self.database.close()
