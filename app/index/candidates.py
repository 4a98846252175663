"""FAISS, which proposes the nearest rows. No other module imports it."""

from typing import Any

import faiss
import numpy as np

from app.index.cells import Cells
from app.methods.arrays import Floats, Ints, Mask
from app.methods.frame import Frame
from app.methods.parallel import slices
from app.methods.views import device

# Up to this many rows every one is compared. Beyond it they are sorted into cells.
FLAT_LIMIT = 20_000
# However few probes recall needs, enough cells are opened to hold this many rows per one wanted.
ROWS_PER_RESULT = 12
# The relative error of a squared distance that FAISS computes by matrix products.
ROUNDING = 1e-5


class CandidateIndex:
    """Rows are numbered as they are added. Adding must not overlap with anything else."""

    def __init__(self, frame: Frame, cells: Cells | None) -> None:
        self._frame, self._cells = frame, cells
        width = len(frame.centre)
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

    def add(self, vectors: Floats) -> None:
        _one_thread()
        for part in slices(len(vectors), 8192):
            framed, first = self._frame.place(vectors[part]), self._index.ntotal
            if self._cells and first + len(framed) <= len(self._cells.assignment):
                cells = self._cells.assignment[first : first + len(framed)].astype(np.int64)
                self._index.add_core(
                    len(framed), faiss.swig_ptr(framed), None, faiss.swig_ptr(cells)
                )
            else:
                self._index.add(framed)

    def search(
        self, queries: Floats, count: int, allowed: Mask | None = None, effort: float = 1
    ) -> tuple[Ints, Floats]:
        """The nearest rows, padded with -1, and a distance that all the others are beyond.

        `effort` multiplies the cells that are opened.
        """
        _one_thread()
        options: Any = faiss.SearchParametersIVF() if self._cells else faiss.SearchParameters()
        if self._cells:
            total = len(self._cells.centroids)
            filling = ROWS_PER_RESULT * count * total / self._index.ntotal
            options.nprobe = int(min(total, effort * max(self._cells.probes[0], filling)))
        if allowed is not None:
            # FAISS borrows these two, so they must outlive the search.
            bits = np.packbits(allowed, bitorder="little")
            selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
            options.sel = selector
        framed = self._frame.place(queries)
        squares, rows = self._index.search(framed, count, params=options)
        last = squares[:, -1].astype(np.float64)
        certain = last - ROUNDING * (last + np.einsum("ij,ij->i", framed, framed))
        return rows, np.sqrt(certain.clip(min=0)) * self._frame.spread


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
