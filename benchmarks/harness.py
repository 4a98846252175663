"""Throw-away servers, and timers."""

import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.clients import Client, search_body, upsert_bodies
from benchmarks.data import walks

Item = TypeVar("Item")
RHYME = Path(sys.executable).with_name("rhyme")


class Server(Client):
    pid: int

    def memory(self) -> tuple[float, float]:
        """Resident now and at its peak, in GB."""
        status = dict(
            line.split(":", 1) for line in Path(f"/proc/{self.pid}/status").read_text().splitlines()
        )
        now, peak = (int(status[name].split()[0]) * 1024 / 1e9 for name in ("VmRSS", "VmHWM"))
        return now, peak


@contextmanager
def server(folder: str | None = None) -> Iterator[Server]:
    """On SQLite, or with a worker beside it if RHYME_DATABASE_URL and RHYME_REDIS_URL are set."""
    with ExitStack() as stack:
        folder = folder or stack.enter_context(tempfile.TemporaryDirectory())
        if os.environ.get("RHYME_REDIS_URL"):
            stack.enter_context(running([RHYME, "worker"], cwd=folder))
        client = Server(port := free_port())
        client.pid = stack.enter_context(
            running([RHYME, "serve", "--port", port], port, cwd=folder)
        )
        yield client


@contextmanager
def running(
    command: Sequence[object], port: int | None = None, stop: int = signal.SIGTERM, **options: Any
) -> Iterator[int]:
    """Gives the process's id once it listens."""
    quiet: dict[str, Any] = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(list(map(str, command)), **quiet, **options) as process:
        try:
            while port and not _listening(port):
                assert process.poll() is None, f"{command[0]} did not start"
                time.sleep(0.05)
            yield process.pid
        finally:
            process.send_signal(stop)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def warm_up(client: Client, preset: str) -> None:
    """Loads the kernels and libraries, those for a large collection's index included."""
    for name, count in ((preset, 200), ("plain", 21_000)):
        rows = walks(count, 128, 9).round(6)
        path = client.ingest("warm", name, upsert_bodies(rows, 5000))
        client.call("POST", f"{path}/search", search_body(rows[0] + rows[1]))
        client.call("DELETE", path)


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
