"""`plain` against a Chroma server and pgvector's HNSW, one after another on the same cores.

    python -m benchmarks.stores --count 100000 --chroma PROGRAM --pgvector FOLDER_OF_POSTGRES

Each peer searches with the least effort that gives the recall. Rhyme has no such setting.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import typer

from app.methods.arrays import Floats, Ints
from app.methods.layout import z_normalised
from app.methods.parallel import CORES, slices
from benchmarks import peers
from benchmarks.harness import median_seconds, seconds, walks

RECALL, QUERIES, CLIENTS, ROUNDS = 0.98, 1000, 16, 5
KEPT_SHARES = (0.5, 0.01, 0.0001)
RATES = ("batch, queries/s", f"{CLIENTS} clients, queries/s")


def true_neighbours(rows: Floats, queries: Floats) -> Ints:
    """All have one length, so the nearest have the largest products."""
    among = rows.astype(np.float32).T
    products = (queries[part].astype(np.float32) @ among for part in slices(len(queries), 100))
    return np.vstack([p.argpartition(-peers.K)[:, -peers.K :].copy() for p in products])


def recall(found: list[list[int]], truth: Ints) -> float:
    shared = (len(set(ids) & set(true.tolist())) for ids, true in zip(found, truth, strict=True))
    return sum(shared) / truth.size


def rate(store: peers.Store, shares: list[list[Any]]) -> float:
    """Each share of the requests goes over a connection of its own."""
    searchers = [store.searcher() for _ in shares]
    with ThreadPoolExecutor(len(shares)) as pool:

        def send_all() -> object:
            return list(pool.map(lambda search, own: list(map(search, own)), searchers, shares))

        return QUERIES / median(seconds(send_all) for _ in range(ROUNDS))


def measure(store: peers.Store, rows: Floats, queries: Floats, truth: Ints) -> dict[str, float]:
    figures = {"ingest until searchable, s": (taken := store.ingest(rows))}
    settling = seconds(store.settle)
    figures["ingest until ready, s"] = taken + settling * isinstance(store, peers.Rhyme)
    for effort in store.efforts:
        store.set_effort(effort)
        if (found := recall(store.searcher()(store.request(queries)), truth)) >= RECALL:
            break
    time.sleep(1)
    singles = [store.request(query[None]) for query in queries]
    batches = [[store.request(part)] for part in np.array_split(queries, CORES)]
    latency = median(median_seconds(store.searcher(), singles) for _ in range(ROUNDS))
    figures |= {"one query, ms": 1e3 * latency, RATES[0]: rate(store, batches)}
    figures[RATES[1]] = rate(store, [singles[n::CLIENTS] for n in range(CLIENTS)])
    print(f"{type(store).__name__}: recall {found:.3f} at effort {effort}", flush=True)
    if isinstance(store, peers.Rhyme):
        check_filters(store, rows, queries[:200])
    return figures


def check_filters(store: peers.Rhyme, rows: Floats, queries: Floats) -> None:
    for share in KEPT_SHARES:
        bound = max(round(share * peers.BUCKETS), 1)
        kept = np.flatnonzero(np.arange(len(rows)) % peers.BUCKETS < bound)
        if len(kept) >= peers.K:
            options, search = {"filter": [{"field": "bucket", "lt": bound}]}, store.searcher()
            found = search(store.request(queries, **options))
            taken = median_seconds(search, [store.request(q[None], **options) for q in queries])
            share_found = recall(found, kept[true_neighbours(rows[kept], queries)])
            print(
                f"  filter keeps {share:.2%}: recall {share_found:.3f}, "
                f"shortest list {min(map(len, found))}, {1e3 * taken:.2f} ms"
            )


def main(
    count: int = 100_000,
    length: int = 128,
    chroma: Path | None = None,
    pgvector: Path | None = None,
) -> None:
    rows, queries = (z_normalised(walks(n, length, n)).round(6) for n in (count, QUERIES))
    truth, results = true_neighbours(rows, queries), {}
    print(f"{count} walks of {length} points")
    stores = {"Rhyme": peers.rhyme()} | ({"Chroma": peers.chroma(chroma)} if chroma else {})
    for name, starting in (
        stores | ({"pgvector": peers.pgvector(pgvector)} if pgvector else {})
    ).items():
        with starting as store:
            results[name] = measure(store, rows, queries, truth)
    for title, ours in results.pop("Rhyme").items():
        theirs = {name: figures[title] for name, figures in results.items()}
        ratios = [ours / one if title in RATES else one / ours for one in theirs.values()]
        sides = ", ".join(f"{name} {one:.2f}" for name, one in {"Rhyme": ours, **theirs}.items())
        print(f"{title}: {sides}" + (f": {min(ratios):.2f}x" if ratios else ""), flush=True)


if __name__ == "__main__":
    typer.run(main)
