"""The worker inside an API process, which takes job rows straight from the database."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from app.service.engine import Engine
from app.service.kinds import LANES
from app.store import jobs
from workers.runner import run_job

log = logging.getLogger(__name__)

IDLE_SECONDS = 2.0


@contextmanager
def local_worker(engine: Engine) -> Iterator[None]:
    """On exit, running jobs stop at their next checkpoint and go back to the queue."""
    stopping = threading.Event()
    threads = [
        threading.Thread(target=_work, args=(engine, kinds, stopping), name=lane, daemon=True)
        for lane, kinds in LANES.items()
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        engine.changed.notify()
        for thread in threads:
            thread.join()


def _work(engine: Engine, kinds: list[str], stopping: threading.Event) -> None:
    while True:
        seen, idle = engine.changed.count, IDLE_SECONDS
        if stopping.is_set():
            return
        try:
            with engine.database.read() as connection:
                upcoming = jobs.upcoming(connection, kinds, 1)
            for job in upcoming:
                idle = min(idle, job.due_at - time.time())
                if idle <= 0:
                    run_job(engine, job.id, stopping)
        except Exception:
            log.exception("The worker could not take a job")
            idle = IDLE_SECONDS
        engine.changed.wait(seen, max(idle, 0))
