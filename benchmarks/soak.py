"""Many clients search and write for a while. Fails on any error; prints memory as it goes.

    python -m benchmarks.soak --clients 32 --minutes 5

Writes stay within a fixed set of ids, so the data does not grow and memory should not.
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import typer

from benchmarks.clients import Client, encoded, upsert_bodies
from benchmarks.harness import server

SIZE, LENGTH, REPORTS = 5000, 128, 10


def act(client: Client, path: str, random: np.random.Generator) -> None:
    rows = random.normal(size=(8, LENGTH)).cumsum(axis=1).tolist()
    ids = [f"s{n}" for n in random.choice(SIZE, len(rows), replace=False)]
    choice, site = random.random(), int(random.integers(5))
    if choice < 0.15:
        pairs = zip(ids, rows, strict=True)
        series = [{"id": id, "values": row, "metadata": {"site": site}} for id, row in pairs]
        client.call("POST", f"{path}/series", encoded({"series": series}))
    elif choice < 0.2:
        client.call("POST", f"{path}/delete", encoded({"ids": ids[:2]}))
    else:
        conditions = [{"field": "site", "ne": site}] if choice < 0.4 else []
        body = {"query": {"values": rows[0]}, "filter": conditions}
        client.call("POST", f"{path}/search", encoded(body))


def main(clients: int = 32, minutes: float = 5, preset: str = "default") -> None:
    stop, done = threading.Event(), [0] * clients
    rows = np.random.default_rng(clients).normal(size=(SIZE, LENGTH)).cumsum(axis=1)
    with server() as first, ThreadPoolExecutor(clients) as pool:
        path = first.ingest("soak", preset, upsert_bodies(rows))

        def run(number: int) -> None:
            client, random = Client(first.port), np.random.default_rng(number)
            while not stop.is_set():
                act(client, path, random)
                done[number] += 1

        running, started = [pool.submit(run, n) for n in range(clients)], time.monotonic()
        try:
            for _ in range(REPORTS):
                time.sleep(minutes * 60 / REPORTS)
                memory = [child.memory_info().rss >> 20 for child in psutil.Process().children()]
                elapsed = time.monotonic() - started
                print(
                    f"{elapsed:5.0f} s {sum(done):8} requests, MiB by process {memory}", flush=True
                )
        finally:
            stop.set()
        for client in running:
            client.result()
        first.call("DELETE", path)
    print("No request failed.")


if __name__ == "__main__":
    typer.run(main)
