"""Wires the parts into an API process or a worker process."""

import gc
import logging
import signal
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from types import FrameType

import uvicorn
from fastapi import FastAPI

from app.api.access import check_exposure
from app.api.application import create_application
from app.errors import Invalid
from app.service.engine import Engine
from app.service.upkeep import keep_up
from app.settings import Settings
from app.store.migrate import migrate
from workers import broker
from workers.lanes import work_lanes

log = logging.getLogger(__name__)

# For requests to finish, and then again for jobs to reach a checkpoint.
GRACE_SECONDS = 10
HEARTBEAT_FILE, HEARTBEAT_SECONDS = "worker.alive", 5


class Server(uvicorn.Server):
    def __init__(self, settings: Settings) -> None:
        app = create_app(settings)
        self._engine: Engine = app.state.engine
        tune_interpreter()
        config = uvicorn.Config(
            app,
            settings.host,
            settings.port,
            log_config=None,
            access_log=False,
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        super().__init__(config)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # Writes that are waiting for a worker answer 202 now, instead of being cut off.
        self._engine.stopping.set()
        super().handle_exit(sig, frame)


def create_app(settings: Settings) -> FastAPI:
    check_exposure(settings)
    engine = _started(settings)
    chores: list[Callable[[], None]] = [partial(keep_up, engine)]
    if settings.redis_url:
        chores.append(partial(broker.announce, engine, settings.redis_url.get_secret_value()))
    else:
        chores += [lane.sweep for lane in work_lanes(engine)]

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with _running(engine, chores):
            yield

    return create_application(engine, lifespan)


def run_worker(settings: Settings) -> None:
    if not settings.redis_url:
        detail = "A worker needs RHYME_DATABASE_URL and RHYME_REDIS_URL. `rhyme serve` has its own."
        raise Invalid("missing_setting", detail)
    engine = _started(settings)
    tune_interpreter()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: engine.stopping.set())
    lanes, url = work_lanes(engine), settings.redis_url.get_secret_value()
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _running(engine, [lane.sweep for lane in lanes]), broker.consuming(url, lanes):
        log.info("Worker started")
        while not engine.stopping.is_set():
            (settings.data_dir / HEARTBEAT_FILE).touch()
            engine.stopping.wait(HEARTBEAT_SECONDS)


def _started(settings: Settings) -> Engine:
    engine = Engine(settings)
    migrate(engine.database)
    return engine


@contextmanager
def _running(engine: Engine, chores: Sequence[Callable[[], None]]) -> Iterator[None]:
    threads = [threading.Thread(target=chore, daemon=True) for chore in chores]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        engine.stop()
        deadline = time.monotonic() + GRACE_SECONDS
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
        engine.close()


def tune_interpreter() -> None:
    # A batch allocates many short-lived objects, and each collection walks all the libraries'.
    gc.freeze()
    gc.set_threshold(100_000, 20, 100)
    # A search gives up the GIL a dozen times, and beside a busy thread waits this long for each.
    sys.setswitchinterval(0.0001)
