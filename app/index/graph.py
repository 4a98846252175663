"""Builds what a generation needs besides its vectors: index cells and context rows."""

from dataclasses import replace

import numpy as np

from app.index.candidates import FLAT_LIMIT, CandidateIndex, neighbours_on_gpu
from app.index.cells import Cells
from app.methods.arrays import Arrays, Floats, Ints, distinct_rows, nested, root_mean_square
from app.methods.frame import Frame
from app.methods.parallel import parallel_map, slices
from app.methods.rerank import AnyReranker, NoReranker
from app.methods.rerank.context import RADIUS_RANK
from app.methods.rerank.lists import with_self_first

# Fewer distinct series than this have no neighbourhood structure to speak of.
MIN_NODES = 12


def build_graph(frame: Frame, vectors: Floats, reranker: AnyReranker) -> Arrays:
    cells = Cells.fit(frame, vectors) if len(vectors) > FLAT_LIMIT else None
    graph = nested("cells", cells.arrays()) if cells else {}
    if isinstance(reranker, NoReranker):
        return graph
    # Copies of one series would fill each other's lists, so each distinct vector counts once.
    first, nodes = distinct_rows(vectors)
    if len(first) < MIN_NODES:
        return graph
    if cells and len(first) > FLAT_LIMIT:
        # Numbered cell by cell, neighbours lie close in memory, and stay in the processor's cache.
        order = cells.assignment[first].argsort(kind="stable")
        first, nodes = first[order], order.argsort()[nodes]
        cells = replace(cells, assignment=cells.assignment[first])
    else:
        cells = None
    vectors = vectors[first]
    lists = _ranked_lists(frame, cells, vectors, reranker.list_depth(len(vectors)))
    rim = lists[:, min(RADIUS_RANK, lists.shape[1] - 1)]
    radii = [
        root_mean_square(vectors[part] - vectors[rim[part]], axis=1)[:, 0]
        for part in slices(len(vectors), 8192)
    ]
    context: Arrays = {
        "lists": reranker.rerank(lists),
        "radii": np.concatenate(radii) * vectors.shape[1] ** 0.5,
        "nodes": nodes.astype(np.int32),
    }
    return graph | nested("context", context)


def _ranked_lists(frame: Frame, cells: Cells | None, vectors: Floats, depth: int) -> Ints:
    if cells and (on_gpu := neighbours_on_gpu(frame, vectors, depth)) is not None:
        return with_self_first(on_gpu)
    index = CandidateIndex(frame, cells)
    index.add(vectors)
    lists = np.empty((len(vectors), depth), np.int32)

    def search(part: slice) -> None:
        queries = vectors[part]
        found, _ = index.search(queries, depth)
        if (short := found[:, -1] < 0).any():
            found[short], _ = index.search(queries[short], depth, effort=np.inf)
        lists[part] = found

    parallel_map(search, slices(len(vectors), 1024))
    return with_self_first(lists)
