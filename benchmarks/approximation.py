"""What re-ranking costs in a large collection, and what its approximate index loses.

python -m benchmarks.approximation --count 100000
"""

from functools import partial
from statistics import median

import numpy as np
import typer

from app.methods.parallel import slices
from benchmarks.clients import encoded, search_body, upsert_bodies
from benchmarks.data import warped_shapes
from benchmarks.harness import median_seconds, seconds, server, warm_up

LENGTH, QUERIES, TURN = 128, 1000, 20


def main(count: int = 100_000, preset: str = "default") -> None:
    (rows, labels), (queries, wanted) = (warped_shapes(n, LENGTH, n) for n in (count, QUERIES))
    bodies, path = upsert_bodies(rows.round(6), 5000), "/v1/collections/c/search"
    with server() as client:
        warm_up(client, preset)
        taken = seconds(lambda: client.ingest("c", preset, bodies))
        print(f"{count} series in {preset}: ready in {taken:.0f} s")
        for options in ({}, {"exact": True}, {"rerank": False}):
            body = encoded({"queries": [{"values": query} for query in queries], **options})
            results = client.call("POST", f"{path}/batch", body)["results"]
            found = labels[[[int(hit["id"][1:]) for hit in one["hits"]] for one in results]]
            print(f"P@10 with {options}: {np.mean(found == wanted[:, None]):.3f}")
        search = partial(client.call, "POST", path)
        turns = [
            [
                median_seconds(search, [search_body(q, rerank=rerank) for q in queries[turn]])
                for rerank in (True, False)
            ]
            for turn in slices(QUERIES, TURN)
        ]
    reranked, direct = map(median, zip(*turns, strict=True))
    added = f"{reranked / direct - 1:+.0%}"
    print(f"one query: {1e3 * reranked:.2f} ms re-ranked, {1e3 * direct:.2f} ms not: {added}")


if __name__ == "__main__":
    typer.run(main)
