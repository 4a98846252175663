"""What one process shares between its requests and jobs."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL, Connection
from threadpoolctl import threadpool_limits

from app.methods.views import device
from app.service.fits import Fits
from app.service.replicas import Replicas
from app.service.schedule import review_build
from app.service.signal import Signal
from app.settings import Settings
from app.store import collections
from app.store.collections import Collection
from app.store.database import Database
from app.store.recent import RecentCollections


class Engine:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        device.options.device, device.options.weights_dir = settings.device, settings.weights_dir
        threadpool_limits(1)
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.database = Database(URL.create("sqlite", database=str(settings.data_dir / "rhyme.db")))
        self.recent = RecentCollections(self.database)
        self.fits = Fits()
        self.replicas = Replicas(self.database, self.fits)
        # Raised after each commit that may have queued a job or ended a wait.
        self.changed = Signal()

    @contextmanager
    def changing(self, name_or_id: str | int) -> Iterator[tuple[Connection, Collection]]:
        """One transaction on a locked collection, which also queues the build that it calls for."""
        with self.database.write() as connection:
            collection = collections.get(connection, name_or_id, lock=True)
            yield connection, collection
            review_build(connection, collection)
            collections.save(connection, collection)
        self.changed.notify()

    def close(self) -> None:
        self.replicas.close()
        self.database.close()
