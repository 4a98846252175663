"""Exact DTW and subsequence search through HTTP, against dtaidistance and STUMPY in this process.

    python -m benchmarks.distances

Both sides may use all cores, take turns, and must find the same best match.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import stumpy
import typer
from dtaidistance import dtw
from dtaidistance.subsequence.dtw import subsequence_search

from app.methods.arrays import Floats
from app.methods.layout import z_normalised
from app.methods.parallel import slices
from benchmarks.clients import Client, encoded, upsert_bodies
from benchmarks.data import walks
from benchmarks.harness import compare, server

QUERIES, APPEND = 7, 1_000_000


def searcher(client: Client, path: str, field: str, **options: Any) -> Callable[[Floats], Any]:
    def search(query: Floats) -> Any:
        body = encoded({"query": {"values": query.tolist()}, "k": 10, **options})
        return client.call("POST", path, body)["hits"][0][field]

    return search


def time_dtw(client: Client, count: int, length: int, windows: Sequence[float]) -> None:
    # The peer's matrix function takes the query in the last row, and shares the others among cores.
    rows, queries = (
        z_normalised(walks(count + 1, length, 0)),
        z_normalised(walks(QUERIES, length, 1)),
    )
    path = client.ingest(f"dtw-{length}", "plain", upsert_bodies(rows[:-1], 5000))
    for window in windows:
        # Its window counts the diagonal too.
        options = {"window": int(window * length) + 1}

        def by_matrix(query: Floats, options: dict[str, int] = options) -> str:
            rows[-1] = query
            block = (0, count), (count, count + 1)
            found = dtw.distance_matrix_fast(rows, block=block, compact=True, **options)
            return f"s{np.argsort(found)[0]}"

        def by_pruning(query: Floats, options: dict[str, int] = options) -> str:
            search = subsequence_search(query, rows[:-1], dict(options), use_lb=True, use_c=True)
            return f"s{search.kbest_matches(10)[0].idx}"

        ours = searcher(client, f"{path}/search", "id", metric={"kind": "dtw", "window": window})
        title = f"DTW top 10 of {count} x {length}, window {window}"
        compare(title, queries, ours, {"all pairs": by_matrix, "pruned": by_pruning}, agree=True)


def time_subsequences(client: Client, name: str, values: Floats, lengths: Sequence[int]) -> None:
    first, *rest = slices(len(values), APPEND)
    path = client.ingest(name, "plain", upsert_bodies(values[None, first]))
    for part in rest:
        body = {"id": "s0", "offset": part.start, "values": values[part].tolist()}
        client.call("POST", f"{path}/append", encoded(body))
    for length in lengths:
        _, means, deviations, constant = stumpy.core.preprocess(values, length)
        given = {"M_T": means, "Σ_T": deviations, "T_subseq_isconstant": constant}

        def peer(query: Floats, given: dict[str, Any] = given) -> int:
            return int(
                stumpy.match(query, values, max_distance=np.inf, max_matches=10, **given)[0, 1]
            )

        ours = searcher(client, f"{path}/search/subsequences", "start")
        title = f"top 10 of {length} points in {len(values)}, {name}"
        compare(title, walks(QUERIES, length, 2), ours, {"stumpy.match": peer}, agree=True)


def main(series: int = 100_000, points: int = 10_000_000, more: bool = False) -> None:
    """With `more`, also at other lengths and on noise."""
    with server() as client:
        if series:
            time_dtw(client, series, 128, [0.1, 1] if more else [0.1])
        if series and more:
            time_dtw(client, series // 20, 1000, [0.1])
        if points:
            lengths = [32, 256, 5000] if more else [256]
            time_subsequences(client, "walk", walks(1, points, 0)[0], lengths)
        if points and more:
            time_subsequences(client, "noise", np.random.default_rng(0).normal(size=points), [256])


if __name__ == "__main__":
    typer.run(main)
