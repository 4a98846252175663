"""Keeps the series that subsequence searches have needed in memory, up with their appends."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

from app.index.replica import Replica
from app.methods.subsequences.recordings import Recording
from app.store import pieces
from app.store.database import Database
from app.store.series import Record


class _Held(NamedTuple):
    recording: Recording
    appends: int
    last_piece: int


class RecordingCache:
    def __init__(self, database: Database, collection_id: int) -> None:
        self._database, self._collection_id = database, collection_id
        self._held: dict[int, _Held] = {}
        self._lock = threading.Lock()
        self._pruned_at = 0

    def of(self, records: Sequence[Record]) -> list[Recording | None]:
        """None for one that has been deleted in the meantime."""
        with self._lock:
            stale = [
                record
                for record in records
                if (held := self._held.get(record.source)) is None or held.appends < record.appends
            ]
            if stale:
                self._load(stale)
            return [(held := self._held.get(r.source)) and held.recording for r in records]

    def prune(self, replica: Replica) -> None:
        """The caller holds the replica's lock."""
        if self._held and self._pruned_at != replica.version and self._lock.acquire(blocking=False):
            live = {record.source for record in replica.attributes.records if record}
            self._held = {source: held for source, held in self._held.items() if source in live}
            self._pruned_at = replica.version
            self._lock.release()

    def _load(self, records: Sequence[Record]) -> None:
        appends = {record.source: record.appends for record in records}
        new = [source for source in appends if source not in self._held]
        # The last piece is read again, since small appends are merged into it.
        grown = [([s], self._held[s].last_piece) for s in appends if s in self._held]
        with self._database.read() as connection:
            for sources, first in [(new, 0), *grown]:
                for source, found in pieces.read(connection, self._collection_id, sources, first):
                    recording = self._held[source].recording if source in self._held else None
                    for number, start, series in found:
                        recording = (
                            recording.with_piece(start, series.channels)
                            if recording
                            else Recording.of(series.channels)
                        )
                        last_piece = number
                    assert recording
                    self._held[source] = _Held(recording, appends[source], last_piece)
