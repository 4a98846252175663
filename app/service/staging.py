"""Series that wait on disk until all of a file has been read and found valid."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from app.store.series import Draft

BATCH_SERIES, BATCH_BYTES = 8192, 16 << 20


class Stage:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._folder, self._files = folder, list[Path]()
        self._waiting, self._bytes = list[Draft](), 0

    def add(self, draft: Draft) -> None:
        self._waiting.append(draft)
        self._bytes += len(draft.data) + len(draft.metadata)
        if len(self._waiting) == BATCH_SERIES or self._bytes >= BATCH_BYTES:
            self._files.append(self._folder / str(len(self._files)))
            self._files[-1].write_bytes(msgspec.msgpack.encode(self._waiting))
            self._waiting, self._bytes = [], 0

    def batches(self) -> Iterator[list[Draft]]:
        for file in self._files:
            yield msgspec.msgpack.decode(file.read_bytes(), type=list[Draft])
        if self._waiting:
            yield self._waiting
