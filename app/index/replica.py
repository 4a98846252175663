"""One generation of a collection in this process's memory, kept up with the database."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from fasteners import ReaderWriterLock
from numpy.typing import DTypeLike

from app.index.attributes import Attributes, Condition
from app.index.cells import Cells
from app.index.subset import Subset
from app.index.vectors import Vectors
from app.methods.arrays import Arrays, Floats, unnested
from app.methods.frame import Frame
from app.methods.growing import Growing
from app.methods.rerank.context import SEEDS, Context
from app.store.generations import Segment
from app.store.series import Record

KEPT_FILTERS = 16
# Searches wait while new rows find their anchors, and nearly the nearest serve as well.
ANCHOR_EFFORT = 0.2


class Changes(NamedTuple):
    """Everything that happened to a collection's searchable series up to `version`."""

    version: int
    segments: Sequence[Segment]
    records: Sequence[Record]
    removed: Sequence[int]


class Replica:
    """Rows are only ever appended. A deleted series' row is hidden, and goes with the next build.

    Searches hold `lock` to read. One thread at a time may call `apply`.
    """

    def __init__(
        self, frame: Frame, graph: Arrays, dtype: DTypeLike, built: Iterable[Segment]
    ) -> None:
        self.lock = ReaderWriterLock()
        self.version = 0
        cells, context = unnested("cells", graph), unnested("context", graph)
        # Searches wait while a full buffer is copied, and unused room takes no memory.
        capacity = 2 * len(cells["assignment"]) if cells else 1024
        self.vectors = Vectors(frame, Cells(**cells) if cells else None, dtype, capacity)
        self.context = Context(**context) if context else None
        self.attributes = Attributes()
        self.keys, self.digests, self._live = Growing(np.int64), Growing(np.int64), Growing(bool)
        self.row_of_id: dict[str, int] = {}
        # By filter, until the next change.
        self._subsets: dict[str, Subset] = {}
        self._row_of_digest: dict[int, int] = {}
        self._row_of_key: dict[int, int] = {}
        for segment in built:
            self._append(segment)
        self._built = len(self.vectors)
        self.live = Subset(self._live.array)

    def has_vector(self, digest: int) -> bool:
        return digest in self._row_of_digest

    def vector_of(self, digest: int) -> Floats:
        return self.vectors[self._row_of_digest[digest]]

    def matching(self, conditions: Sequence[Condition]) -> Subset:
        """The live rows that meet the conditions."""
        if not conditions:
            return self.live
        if (subset := self._subsets.get(key := repr(conditions))) is None:
            if len(self._subsets) >= KEPT_FILTERS:
                self._subsets.clear()
            subset = Subset(self.live.mask & self.attributes.matching(conditions))
            self._subsets[key] = subset
        return subset

    def apply(self, changes: Changes) -> None:
        with self.lock.write_lock():
            for segment in changes.segments:
                self._anchor(segment.vectors)
                self._append(segment)
            for key in changes.removed:
                self._hide(key)
            rows = [self._row_of_key[record.key] for record in changes.records]
            self.attributes.assign(rows, changes.records)
            self.row_of_id.update(zip((r.id for r in changes.records), rows, strict=True))
            self._live.array[rows] = True
            self.live = Subset(self._live.array)
            self._subsets.clear()
            self.version = changes.version

    def _append(self, segment: Segment) -> None:
        rows = range(len(self.vectors), len(self.vectors) + len(segment.keys))
        self.vectors.extend(segment.vectors)
        self.keys.extend(segment.keys)
        self.digests.extend(segment.digests)
        self._live.extend(np.zeros(len(rows), bool))
        self.attributes.grow(len(rows))
        self._row_of_key.update(zip(segment.keys.tolist(), rows, strict=True))
        self._row_of_digest.update(zip(segment.digests.tolist(), rows, strict=True))

    def _anchor(self, vectors: Floats) -> None:
        """Deleted rows still serve as anchors, so the result does not depend on when it is done."""
        if self.context is None:
            return
        built = np.zeros(len(self.vectors), bool)
        built[: self._built] = True
        found = self.vectors.nearest(vectors, SEEDS, Subset(built), False, ANCHOR_EFFORT)
        order = np.lexsort((found.rows, found.distances, found.queries()))
        nearest = order[found.starts[:-1, None] + np.arange(SEEDS)]
        self.context.extend(found.rows[nearest], found.distances[nearest])

    def _hide(self, key: int) -> None:
        row = self._row_of_key.get(key)
        if row is not None and (record := self.attributes.records[row]):
            self._live.array[row] = False
            self.attributes.records[row] = None
            del self.row_of_id[record.id]
