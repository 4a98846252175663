"""A throw-away server, a light HTTP client and timers."""

import http.client
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from app.methods.arrays import Floats

Item = TypeVar("Item")


class Client:
    """One kept-alive connection. Bodies are encoded beforehand, and replies are decoded."""

    def __init__(self, port: int) -> None:
        self.port = port
        self._connection = http.client.HTTPConnection("127.0.0.1", port)

    def call(self, method: str, path: str, body: bytes | None = None) -> Any:
        self._connection.request(method, path, body, {"Content-Type": "application/json"})
        reply = self._connection.getresponse()
        content = reply.read()
        if reply.status >= 400:
            raise RuntimeError(f"{method} {path}: {reply.status} {content[:300]!r}")
        return json.loads(content or "null")

    def reconnect(self) -> None:
        """For after a pause, in which the server has closed the connection."""
        self._connection.close()

    def ingest(self, name: str, preset: str, batches: Iterable[bytes]) -> str:
        """Create a collection, fill it and wait until it is ready. Returns its path."""
        self.reconnect()
        path = f"/v1/collections/{name}"
        self.call("POST", "/v1/collections", encoded({"name": name, "preset": preset}))
        for batch in batches:
            self.call("POST", f"{path}/series", batch)
        while not self.call("GET", path)["ready"]:
            time.sleep(0.02)
        return path

    def job_items(self, path: str, request: dict[str, Any]) -> list[Any]:
        """Run a job on a collection, and fetch its whole result."""
        self.reconnect()
        job = "/v1/jobs/" + self.call("POST", f"{path}/jobs", encoded(request))["id"]
        while not self.call("GET", job)["ended_at"]:
            time.sleep(0.02)
        items, cursor = list[Any](), ""
        while cursor is not None:
            page = self.call("GET", f"{job}/result?cursor={cursor}")
            items, cursor = items + page["items"], page["next_cursor"]
        return items


@contextmanager
def server() -> Iterator[Client]:
    """On SQLite, or with a worker beside it if RHYME_DATABASE_URL and RHYME_REDIS_URL are set."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:

        def start(*arguments: str) -> subprocess.Popen[bytes]:
            command = [str(Path(sys.executable).with_name("rhyme")), *arguments]
            process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            running.callback(running.enter_context(process).terminate)
            return process

        if os.environ.get("RHYME_REDIS_URL"):
            start("worker")
        api = start("serve", "--port", str(port))
        while api.poll() is None and not _listening(port):
            time.sleep(0.1)
        yield Client(port)


def encoded(body: Any) -> bytes:
    return json.dumps(body).encode()


def upsert_bodies(rows: Floats, size: int = 500) -> list[bytes]:
    series = [{"id": f"s{n}", "values": values} for n, values in enumerate(rows.tolist())]
    return [encoded({"series": series[n : n + size]}) for n in range(0, len(series), size)]


def read_ucr(folder: Path) -> Floats:
    """The train and test series of an equal-length set in the UCR archive's layout."""
    return np.vstack([np.loadtxt(file)[:, 1:] for file in sorted(folder.glob("*.tsv"))])


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work: Callable[[Item], object], items: Iterable[Item]) -> float:
    return statistics.median(seconds(lambda: work(item)) for item in items)  # noqa: B023


def compare(
    title: str,
    items: Iterable[Item],
    ours: Callable[[Item], object],
    peers: Mapping[str, Callable[[Item], object]],
    agree: bool = False,
) -> None:
    """The sides take turns at each item, the first of which only warms them up."""
    times: dict[str, list[float]] = defaultdict(list)
    for item in items:
        answers = []
        for name, work in {"Rhyme": ours, **peers}.items():
            start = time.perf_counter()
            answers.append(work(item))
            times[name].append(time.perf_counter() - start)
        assert not agree or len(set(answers)) == 1, answers
    medians = {name: statistics.median(taken[1:]) for name, taken in times.items()}
    ratio = min(medians[name] for name in peers) / medians["Rhyme"]
    figures = ", ".join(f"{name} {1e3 * taken:.1f} ms" for name, taken in medians.items())
    print(f"{title}: {figures}: {ratio:.1f}x", flush=True)


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
