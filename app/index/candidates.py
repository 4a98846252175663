"""FAISS, which proposes the nearest rows. No other module imports it."""

import math
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from app.index.axes import SURPLUS, least_loss, shortened
from app.index.cells import Cells, cells_of
from app.methods.arrays import Floats, Ints
from app.methods.frame import Frame
from app.methods.metrics.euclidean import euclidean
from app.methods.parallel import kernel, slices
from app.methods.prefetch import prefetch
from app.methods.views import device

# Up to this many rows every one is compared. Beyond it they are sorted into cells.
FLAT_LIMIT = 20_000
# The relative error of a squared distance that FAISS computes by matrix products.
ROUNDING = 1e-5
PREFETCHED_NUMBERS = 256

# A mask of rows, packed.
Bits = NDArray[np.uint8]


class CandidateIndex:
    """Rows are numbered as they are added. Adding must not overlap with anything else."""

    def __init__(self, frame: Frame, cells: Cells | None) -> None:
        self._frame, self._cells = frame, cells
        self._shortens = bool(cells and cells.axes.size)
        width = cells.centroids.shape[1] if cells else len(frame.centre)
        self._index: Any = faiss.IndexFlatL2(width)
        if cells:
            self._index.add(cells.centroids)
            half = faiss.ScalarQuantizer.QT_fp16
            self._index = faiss.IndexIVFScalarQuantizer(
                self._index, width, len(cells.centroids), half, faiss.METRIC_L2, False
            )
            self._index.is_trained = True

    @property
    def approximate(self) -> bool:
        return self._cells is not None

    @property
    def usual_work(self) -> int:
        """How many numbers a search for a few rows compares."""
        share = self._cells.probes[0] / len(self._cells.centroids) if self._cells else 1
        return int(share * self._index.ntotal * self._index.d)

    def add(self, vectors: Floats) -> None:
        _one_thread()
        for part in slices(len(vectors), 8192):
            placed, first = self._placed(vectors[part]), self._index.ntotal
            if self._cells is None:
                self._index.add(placed)
                continue
            cells = self._cells.assignment[first : first + len(placed)]
            if len(cells) < len(placed):
                cells = cells_of(placed, self._cells.centroids)
            cells = cells.astype(np.int64)
            self._index.add_core(len(placed), faiss.swig_ptr(placed), None, faiss.swig_ptr(cells))

    def search(
        self, queries: Floats, count: int, vectors: Floats, allowed: Bits | None, effort: float
    ) -> tuple[Ints, Floats, Floats]:
        """At least `count` near rows, their exact distances, and one that the others are beyond.

        Rows are padded with -1. `vectors` are those added. `effort` multiplies the cells opened.
        """
        placed = self._placed(queries)
        squares, rows = self._proposed(placed, count, allowed, effort)
        spread = self._frame.spread
        return rows, *_measured(queries, vectors, rows, placed, squares, spread, self._shortens)

    def _placed(self, vectors: Floats) -> Floats:
        framed = self._frame.place(vectors)
        return shortened(framed, self._cells.axes) if self._cells else framed

    def _proposed(
        self, placed: Floats, count: int, allowed: Bits | None, effort: float
    ) -> tuple[Floats, Ints]:
        _one_thread()
        options: Any = faiss.SearchParametersIVF() if self._cells else faiss.SearchParameters()
        if self._cells:
            options.nprobe = math.ceil(effort * self._cells.to_open(count))
        if allowed is not None:
            # FAISS borrows it, so it must outlive the search.
            selector = faiss.IDSelectorBitmap(len(allowed), faiss.swig_ptr(allowed))
            options.sel = selector
        taken = SURPLUS * count if self._shortens else count
        found: tuple[Floats, Ints] = self._index.search(placed, taken, params=options)
        return found


@kernel
def _measured(
    queries: Floats,
    vectors: Floats,
    rows: Ints,
    placed: Floats,
    squares: Floats,
    spread: float,
    shortens: bool,
) -> tuple[Floats, Floats]:
    distances, bounds, width = np.empty(rows.shape), np.empty(len(rows)), vectors.shape[1]
    losses = np.empty(rows.shape[1])
    for n in range(len(rows)):
        for row in rows[n]:
            prefetch(vectors, max(row, 0) * width, min(width, PREFETCHED_NUMBERS))
        last = size = np.float64(squares[n, -1])
        for position, distance in enumerate(euclidean(queries[n], vectors, rows[n], 0)):
            distances[n, position] = distance
            losses[position] = (distance / spread) ** 2 - squares[n, position]
        for value in placed[n]:
            size += np.float64(value) ** 2
        certain = last - ROUNDING * size + (least_loss(losses) if shortens else 0)
        bounds[n] = np.sqrt(max(certain, 0)) * spread
    return distances, bounds


def neighbours_on_gpu(frame: Frame, vectors: Floats, depth: int) -> Ints | None:
    """Every row's exact nearest rows, or None without faiss-gpu and a GPU.

    Only this unfiltered search goes there: GPU indexes accept a filter and ignore it.
    """
    if device.options.device == "cpu" or not faiss.get_num_gpus():
        return None
    library: Any = faiss
    resources = library.StandardGpuResources()
    index = library.index_cpu_to_gpu(resources, 0, faiss.IndexFlatL2(vectors.shape[1]))
    parts = slices(len(vectors), 16_384)
    for part in parts:
        index.add(frame.place(vectors[part]))
    found = (index.search(frame.place(vectors[part]), depth)[1] for part in parts)
    return np.concatenate([rows.astype(np.int32) for rows in found])


def _one_thread() -> None:
    """OpenMP's setting is per calling thread, and work is spread by our own pool."""
    faiss.omp_set_num_threads(1)
