"""`plain` against a Chroma server and pgvector's HNSW, on the same cores.

    python -m benchmarks.stores --count 100000 --chroma PROGRAM --pgvector FOLDER_OF_POSTGRES

Each peer searches with the least effort that gives the recall. Rhyme has no such setting.
The sides take turns at searching, so that all meet the same changes in the machine's speed.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import typer

from app.methods.arrays import Floats, Ints
from app.methods.layout import z_normalised
from app.methods.parallel import CORES, slices
from benchmarks import peers
from benchmarks.data import walks, windows
from benchmarks.harness import median_seconds, seconds

RECALL, QUERIES, CLIENTS = 0.98, 1000, 16
# A rate is the median over the turns, of the median over a turn's rounds.
TURNS, ROUNDS = 5, 3
# Of a product in float32, for each of its terms.
ROUNDING = 1e-6
KEPT_SHARES = (0.5, 0.01, 0.0001)
RATES = ("batch, queries/s", f"{CLIENTS} clients, queries/s")


class Truth:
    """Exact search. A hit that ties with the last true one counts as found."""

    def __init__(self, rows: Floats, queries: Floats, kept: Ints | slice = slice(None)) -> None:
        self._rows, self._queries, among = rows, queries, rows[kept].astype(np.float32).T
        # All have one length, so the nearest have the largest products.
        products = (queries[part].astype(np.float32) @ among for part in slices(len(queries), 100))
        tenth = np.concatenate([np.partition(p, -peers.K)[:, -peers.K].copy() for p in products])
        self._kept = set(np.arange(len(rows))[kept].tolist())
        self._least = tenth - ROUNDING * rows.shape[1]

    def recall(self, found: list[list[int]]) -> float:
        cases = zip(found, self._queries, self._least, strict=True)
        right = sum((self._rows[[*self._kept & {*ids}]] @ q >= low).sum() for ids, q, low in cases)
        return float(right / (peers.K * len(found)))


def rate(store: peers.Store, shares: list[list[Any]]) -> float:
    """Each share of the requests goes over a connection of its own."""
    searchers = [store.searcher() for _ in shares]
    with ThreadPoolExecutor(len(shares)) as pool:

        def send_all() -> object:
            return list(pool.map(lambda search, own: list(map(search, own)), searchers, shares))

        return QUERIES / median(seconds(send_all) for _ in range(ROUNDS))


def load(store: peers.Store, rows: Floats, queries: Floats, truth: Truth) -> dict[str, float]:
    figures = {"ingest until searchable, s": (taken := store.ingest(rows))}
    settling = seconds(store.settle)
    figures["ingest until ready, s"] = taken + settling * isinstance(store, peers.Rhyme)
    for effort in store.efforts:
        store.set_effort(effort)
        if (found := truth.recall(store.searcher()(store.request(queries)))) >= RECALL:
            break
    print(f"{type(store).__name__}: recall {found:.3f} at effort {effort}", flush=True)
    if isinstance(store, peers.Rhyme):
        check_filters(store, rows, queries[:200])
    return figures


def search_round(store: peers.Store, queries: Floats) -> dict[str, float]:
    singles = [store.request(query[None]) for query in queries]
    batches = [[store.request(part)] for part in np.array_split(queries, CORES)]
    return {
        "one query, ms": 1e3 * median_seconds(store.searcher(), singles),
        RATES[0]: rate(store, batches),
        RATES[1]: rate(store, [singles[n::CLIENTS] for n in range(CLIENTS)]),
    }


def check_filters(store: peers.Rhyme, rows: Floats, queries: Floats) -> None:
    for share in KEPT_SHARES:
        bound = max(round(share * peers.BUCKETS), 1)
        kept = np.flatnonzero(np.arange(len(rows)) % peers.BUCKETS < bound)
        if len(kept) >= peers.K:
            options, search = {"filter": [{"field": "bucket", "lt": bound}]}, store.searcher()
            found = search(store.request(queries, **options))
            taken = median_seconds(search, [store.request(q[None], **options) for q in queries])
            share_found = Truth(rows, queries, kept).recall(found)
            print(
                f"  filter keeps {share:.2%}: recall {share_found:.3f}, "
                f"shortest list {min(map(len, found))}, {1e3 * taken:.2f} ms"
            )


def main(
    count: int = 100_000,
    length: int = 128,
    recordings: Path | None = None,
    chroma: Path | None = None,
    pgvector: Path | None = None,
) -> None:
    total = count + QUERIES
    every = windows(recordings, total, length) if recordings else walks(total, length, 0)
    queries, rows = np.split(z_normalised(every).round(6), [QUERIES])
    truth = Truth(rows, queries)
    print(f"{len(rows)} {'windows' if recordings else 'walks'} of {length} points")
    sides = {"Chroma": chroma and peers.chroma(chroma)}
    sides["pgvector"] = pgvector and peers.pgvector(pgvector)
    with ExitStack() as running:
        given = {"Rhyme": peers.rhyme(), **sides}.items()
        stores = {name: running.enter_context(start) for name, start in given if start}
        results = {name: load(store, rows, queries, truth) for name, store in stores.items()}
        turns = [{n: search_round(s, queries) for n, s in stores.items()} for _ in range(TURNS)]
    for name, figures in results.items():
        figures |= {title: median(turn[name][title] for turn in turns) for title in turns[0][name]}
    for title, ours in results.pop("Rhyme").items():
        theirs = {name: figures[title] for name, figures in results.items()}
        ratios = [ours / one if title in RATES else one / ours for one in theirs.values()]
        listed = ", ".join(f"{name} {one:.2f}" for name, one in {"Rhyme": ours, **theirs}.items())
        print(f"{title}: {listed}" + (f": {min(ratios):.2f}x" if ratios else ""), flush=True)


if __name__ == "__main__":
    typer.run(main)
