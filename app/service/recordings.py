"""Keeps the series that subsequence searches have needed in memory, up with their appends."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from app.index.replica import Replica
from app.methods.subsequences.recording import Recording
from app.service.kept import Kept
from app.store import pieces
from app.store.database import Database
from app.store.series import Record

# Per channel. A search holds little more than this beyond what is kept.
POINTS_PER_READ = 250_000


class _Held(NamedTuple):
    recording: Recording
    appends: int
    last_piece: int


_UNREAD = _Held(Recording({}), -1, 0)


class RecordingCache:
    def __init__(self, database: Database, collection_id: int) -> None:
        self._database, self._collection_id = database, collection_id
        self._kept = Kept[int, _Held](lambda held: held.recording.nbytes)
        self._loading = threading.Lock()
        self._pruned_at = 0

    def of(self, records: Iterable[Record]) -> Iterator[Recording]:
        """Read as they are needed. One that has been deleted in the meantime has no channels."""
        batch, points = [], 0
        for record in records:
            batch.append(record)
            points += record.length
            if points >= POINTS_PER_READ:
                yield from self._current(batch)
                batch, points = [], 0
        yield from self._current(batch)

    def prune(self, replica: Replica) -> None:
        """The caller holds the replica's lock."""
        if self._kept and self._pruned_at != replica.version:
            self._kept.retain({record.source for record in replica.attributes.records if record})
            self._pruned_at = replica.version

    def _current(self, records: Sequence[Record]) -> list[Recording]:
        with self._loading:
            found = [held or _UNREAD for held in self._kept.get([r.source for r in records])]
            pairs = zip(records, found, strict=True)
            if stale := [(r, held) for r, held in pairs if held.appends < r.appends]:
                self._kept.put(read := self._read(stale))
                found = [read.get(r.source, held) for r, held in zip(records, found, strict=True)]
        return [held.recording for held in found]

    def _read(self, stale: Sequence[tuple[Record, _Held]]) -> dict[int, _Held]:
        known = {record.source: (held.recording, record.appends) for record, held in stale}
        # The last piece is read again, since small appends are merged into it.
        by_first_piece: dict[int, list[int]] = {}
        for record, held in stale:
            by_first_piece.setdefault(held.last_piece, []).append(record.source)
        read = {}
        with self._database.read() as connection:
            for first, sources in by_first_piece.items():
                for source, found in pieces.read(connection, self._collection_id, sources, first):
                    recording, appends = known[source]
                    for number, start, series in found:
                        recording = recording.with_piece(start, series.channels)
                        read[source] = _Held(recording, appends, number)
        return read
