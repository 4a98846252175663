"""How one preset's costs grow with its collection, on a server of its own for each size.

    python -m benchmarks.scale fast 10000 100000 1000000

The process holds the API and its worker, so its peak is that of a build beside a serving API.
"""

import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import cycle
from statistics import median

import numpy as np
import typer

from benchmarks.clients import Client, encoded, search_body, upsert_bodies
from benchmarks.data import walks
from benchmarks.harness import median_seconds, seconds, server, warm_up

LENGTH, BATCH, QUERIES, WRITES, BULK = 128, 5000, 500, 50, 30_000
# Searches are due at this interval, so a stall also counts against those that it holds up.
INTERVAL_SECONDS = 0.025
SEARCHES = [search_body(row) for row in walks(QUERIES, LENGTH, 1).round(6)]


def measure(preset: str, count: int, busy: bool) -> dict[str, float]:
    bodies, figures = upsert_bodies(walks(count, LENGTH, 0).round(6), BATCH), {}
    with tempfile.TemporaryDirectory() as folder:
        with server(folder) as client:
            warm_up(client, preset)
            figures["ingest until ready, s"] = seconds(lambda: client.ingest("c", preset, bodies))
            search = partial(client.call, "POST", "/v1/collections/c/search")
            figures["one query, ms"] = 1e3 * median_seconds(search, SEARCHES * 3)
            figures["memory after ingest, GB"], figures["peak memory, GB"] = client.memory()
        started = time.perf_counter()
        with server(folder) as client:
            client.call("POST", "/v1/collections/c/search", SEARCHES[0])
            figures["restart until first hits, s"] = time.perf_counter() - started
            figures |= one_at_a_time(client, "/v1/collections/c", count)
            figures["memory after restart, GB"] = client.memory()[0]
            if busy:
                print_busy_latency(client, "/v1/collections/c", count)
    return figures


def one_at_a_time(client: Client, path: str, count: int) -> dict[str, float]:
    """Each write is timed with the search after it, which has to catch up with it."""

    def write(method: str, place: str, body: bytes = b"") -> None:
        client.call(method, path + place, body)
        client.call("POST", f"{path}/search", SEARCHES[0])

    new = upsert_bodies(walks(WRITES, LENGTH, 2), 1, first=count)
    adding = median_seconds(partial(write, "POST", "/series"), new)
    deleting = median_seconds(lambda n: write("DELETE", f"/series/s{n}"), range(WRITES))
    return {"add one and search, ms": 1e3 * adding, "delete one and search, ms": 1e3 * deleting}


def print_busy_latency(client: Client, path: str, count: int) -> None:
    searcher = Client(client.port)
    bodies = upsert_bodies(walks(BULK, LENGTH, 3).round(6), BATCH, first=count + WRITES)

    def latencies(work: Future[object]) -> list[float]:
        taken, searches, due = [], cycle(SEARCHES), time.perf_counter()
        while not work.done():
            if (early := due - time.perf_counter()) > 0:
                time.sleep(early)
                due = time.perf_counter()
            searcher.call("POST", f"{path}/search", next(searches))
            taken.append(time.perf_counter() - due)
            due += INTERVAL_SECONDS
        work.result()
        return taken

    def ingest() -> None:
        for body in bodies:
            client.call("POST", f"{path}/series", body)

    def build() -> None:
        client.call("POST", f"{path}/jobs", encoded({"kind": "build"}))
        client.until_ready(path)

    with ThreadPoolExecutor(1) as pool:
        idle = median(latencies(pool.submit(time.sleep, 5)))
        for name, work in (("ingest", ingest), ("build", build)):
            usual, rare, worst = np.quantile(latencies(pool.submit(work)), [0.5, 0.99, 1])
            print(
                f"{count} series, search during {name}: median {1e3 * usual:.2f} ms against "
                f"{1e3 * idle:.2f} idle: {usual / idle:.1f}x; 99% {1e3 * rare:.0f} ms, "
                f"worst {1e3 * worst:.0f} ms",
                flush=True,
            )


def main(preset: str, counts: list[int], busy_at: int = 100_000) -> None:
    results = [measure(preset, count, count == busy_at) for count in counts]
    print(f"{preset:30}" + "".join(f"{count:>12}" for count in counts))
    for title in results[0]:
        cells = "".join(f"{figures[title]:12.2f}" for figures in results)
        growth = ", ".join(f"{results[-1][title] / one[title]:.1f}x" for one in results[:-1])
        print(f"{title:30}{cells}   {growth}")


if __name__ == "__main__":
    typer.run(main)
