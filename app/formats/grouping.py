"""Brings each series' rows together, however they are scattered, without holding them all."""

import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.formats.entries import too_large
from app.limits import MAX_FILE_SERIES
from app.methods.arrays import Ints

BYTES_AT_ONCE = 64 << 20
MAX_OWNER_BYTES = 2 << 30


class Codes:
    """Numbers texts in the order in which they first occur."""

    def __init__(self) -> None:
        self.known: dict[str, int] = {}

    def of(self, cells: pl.Series) -> Ints:
        distinct = cells.unique(maintain_order=True).to_list()
        codes = [self.known.setdefault(text, len(self.known)) for text in distinct]
        if len(self.known) > MAX_FILE_SERIES:
            raise too_large(f"It has more than {MAX_FILE_SERIES} different names in one column.")
        return cells.replace_strict(distinct, codes, return_dtype=pl.Int64).to_numpy()


class Grouper:
    """An external sort: each batch is sorted and written out, and stretches of all are merged."""

    def __init__(self, folder: Path) -> None:
        self._folder = Path(tempfile.mkdtemp(dir=folder))
        self._sizes, self._runs = np.zeros(0, np.int64), list[tuple[Path, Path]]()

    def add(self, owners: Ints, rows: NDArray[Any]) -> None:
        order, sizes = owners.argsort(kind="stable"), np.bincount(owners) * rows[:1].nbytes
        self._sizes = np.pad(self._sizes, (0, max(0, len(sizes) - len(self._sizes))))
        self._sizes[: len(sizes)] += sizes
        if self._sizes.max() > MAX_OWNER_BYTES:
            raise too_large(f"The rows of one series take over {MAX_OWNER_BYTES >> 30} GiB.")
        files = tuple(self._folder / f"{len(self._runs)}-{part}.npy" for part in "ab")
        np.save(files[0], owners[order])
        np.save(files[1], rows[order])
        self._runs.append((files[0], files[1]))

    def groups(self) -> Iterator[NDArray[Any]]:
        """The rows of owner 0, 1 and so on, each in the order of the file."""
        stretch = self._sizes.cumsum() // BYTES_AT_ONCE
        edges = [*np.unique(stretch, return_index=True)[1].tolist(), len(stretch)]
        for bounds in pairwise(edges):
            owners, rows = self._between(*bounds)
            yield from np.split(rows, np.flatnonzero(np.diff(owners)) + 1)

    def _between(self, first: int, last: int) -> tuple[Ints, NDArray[Any]]:
        parts = []
        for run in self._runs:
            owners, rows = (np.load(file, mmap_mode="r") for file in run)
            part = slice(*owners.searchsorted([first, last]))
            parts.append((np.array(owners[part]), np.array(rows[part])))
        owners, rows = map(np.concatenate, zip(*parts, strict=True))
        if (np.diff(owners) >= 0).all():
            return owners, rows
        order = owners.argsort(kind="stable")
        return owners[order], rows[order]
