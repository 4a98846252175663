"""FAISS, which proposes the nearest rows. No other module imports it."""

from typing import Any

import faiss
import numpy as np

from app.index.axes import least_loss, shortened
from app.index.cells import Cells, cells_of, counted
from app.index.nearest import Nearest
from app.index.subset import Subset
from app.methods.arrays import Floats, Ints
from app.methods.frame import Frame
from app.methods.growing import Growing
from app.methods.metrics.euclidean import euclidean
from app.methods.parallel import CORES, kernel, parallel_map, slices
from app.methods.prefetch import prefetch
from app.methods.views import device

# Up to this many rows every one is compared. Beyond it they are sorted into cells.
FLAT_LIMIT = 20_000
# The relative error of a squared distance that FAISS computes by matrix products.
ROUNDING = 1e-5
PREFETCHED_NUMBERS = 256
QUERIES_AT_ONCE = 128
# Comparing fewer numbers than this is not worth another thread.
LEAST_SHARED_WORK = 4_000_000


class CandidateIndex:
    """Rows are numbered as they are added. Adding must not overlap with anything else."""

    def __init__(self, frame: Frame, cells: Cells | None) -> None:
        self._frame, self._cells = frame, cells
        self._surplus = cells.surplus.item() if cells else 1
        width = cells.centroids.shape[1] if cells else len(frame.centre)
        self._index: Any = faiss.IndexFlatL2(width)
        # How many numbers a search for a few rows compares.
        self.usual_work = 0
        self._cell_of_row = Growing(np.int32)
        self._sizes = np.zeros(len(cells.centroids) if cells else 0, np.int64)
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

    def add(self, vectors: Floats) -> None:
        _one_thread()
        share = self._cells.usual_rows[0] / len(self._cells.assignment) if self._cells else 1
        self.usual_work = int(share * (self._index.ntotal + len(vectors)) * self._index.d)
        for part in slices(len(vectors), 8192):
            placed, first = self._placed(vectors[part]), self._index.ntotal
            if self._cells is None:
                self._index.add(placed)
                continue
            cells = self._cells.assignment[first : first + len(placed)]
            if len(cells) < len(placed):
                cells = cells_of(placed, self._cells.centroids)
            self._cell_of_row.extend(cells)
            self._sizes += np.bincount(cells, minlength=len(self._sizes))
            cells = cells.astype(np.int64)
            self._index.add_core(len(placed), faiss.swig_ptr(placed), None, faiss.swig_ptr(cells))

    def search(
        self, queries: Floats, count: int, vectors: Floats, among: Subset, effort: float
    ) -> Nearest:
        """At least `count` rows for each query. `vectors` are those added."""
        placed, taken = self._placed(queries), min(self._surplus * count, among.size)
        rows, distances = np.empty((len(placed), taken), np.int64), np.empty((len(placed), taken))
        bounds, scale = np.empty(len(placed)), (self._frame.spread, self._surplus > 1)
        order: Ints = np.arange(len(placed))
        if self._cells and len(placed) > QUERIES_AT_ONCE:
            # Queries that open the same cells follow one another, and find them in the cache.
            order = cells_of(placed, self._cells.centroids).argsort()

        def search(part: slice) -> None:
            some = order[part]
            proposed = self._proposed(placed[some], count, taken, among, effort)
            _measure(some, *proposed, queries, placed, vectors, *scale, rows, distances, bounds)

        share = max(len(placed) // CORES, LEAST_SHARED_WORK // self.usual_work) + 1
        parallel_map(search, slices(len(placed), min(share, QUERIES_AT_ONCE)))
        return Nearest(rows.ravel(), distances.ravel(), np.arange(0, rows.size + 1, taken), bounds)

    def _placed(self, vectors: Floats) -> Floats:
        framed = self._frame.place(vectors)
        return shortened(framed, self._cells.axes) if self._cells else framed

    def _proposed(
        self, placed: Floats, wanted: int, count: int, among: Subset, effort: float
    ) -> tuple[Floats, Ints]:
        _one_thread()
        options: Any = faiss.SearchParametersIVF() if self._cells else faiss.SearchParameters()
        if among.size < len(among.mask):
            # FAISS borrows these, so they must outlive the search.
            bits = among.bits
            selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
            options.sel = selector
        if self._cells is None:
            found: tuple[Floats, Ints] = self._index.search(placed, count, params=options)
            return found
        if among.cell_sizes is None:
            others = self._cell_of_row.array[np.flatnonzero(~among.mask)]
            sizes = self._sizes - np.bincount(others, minlength=len(self._sizes))
            among.cell_sizes = counted(sizes, len(self._cells.assignment))
        cells = self._cells.opened(placed, wanted, among.cell_sizes, effort=effort)
        squares = np.empty((len(placed), count), np.float32)
        rows = np.empty(squares.shape, np.int64)
        # FAISS's Python form of this call takes no options. The distances to cells go unused.
        options.nprobe, unused = cells.shape[1], np.zeros(cells.shape, np.float32)
        queries, *arrays = map(faiss.swig_ptr, (placed, cells, unused, squares, rows))
        self._index.search_preassigned_c(len(placed), queries, count, *arrays, False, options)
        return squares, rows


@kernel
def _measure(
    some: Ints,
    squares: Floats,
    proposed: Ints,
    queries: Floats,
    placed: Floats,
    vectors: Floats,
    spread: float,
    shortens: bool,
    rows: Ints,
    distances: Floats,
    bounds: Floats,
) -> None:
    """Fills in the last three for `some` of the queries."""
    losses, width = np.empty(rows.shape[1]), vectors.shape[1]
    for n, query in enumerate(some):
        for position, row in enumerate(proposed[n]):
            rows[query, position] = row
            prefetch(vectors, row * width, min(width, PREFETCHED_NUMBERS))
        last = size = np.float64(squares[n, -1])
        for position, distance in enumerate(euclidean(queries[query], vectors, proposed[n], 0)):
            distances[query, position] = distance
            losses[position] = (distance / spread) ** 2 - squares[n, position]
        for value in placed[query]:
            size += np.float64(value) ** 2
        certain = last - ROUNDING * size + (least_loss(losses) if shortens else 0)
        bounds[query] = np.sqrt(max(certain, 0)) * spread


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
