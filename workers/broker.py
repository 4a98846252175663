"""Dramatiq carries job ids over Redis. The table decides, so a lost message is harmless."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import dramatiq
import redis
from cachetools import LRUCache
from dramatiq.brokers.redis import RedisBroker

from app.service.engine import Engine
from app.service.kinds import KINDS
from app.store import jobs
from app.store.database import OUTAGES, outage_reason
from workers.lanes import WorkLane

log = logging.getLogger(__name__)

# Workers go through a longer backlog by themselves.
ANNOUNCED = 64
POLL_MILLISECONDS = 20
TIMEOUT_SECONDS = 2
STOP_MILLISECONDS = 8000


def announce(engine: Engine, url: str) -> None:
    """Send the ids of the jobs that this process's commits have queued, until it stops."""
    broker = _connect(url)
    sent: LRUCache[tuple[str, int], bool] = LRUCache(16 * ANNOUNCED)
    while True:
        seen = engine.changed.count
        if engine.stopping.is_set():
            return
        try:
            with engine.database.read() as connection:
                upcoming = jobs.upcoming(connection, list(KINDS), ANNOUNCED)
            for job in upcoming:
                if job.due_at <= time.time() and (job.id, job.attempt) not in sent:
                    lane = KINDS[job.kind].lane
                    broker.enqueue(dramatiq.Message(lane, lane, (job.id,), {}, {}))
                    sent[job.id, job.attempt] = True
        except (redis.RedisError, *OUTAGES) as error:
            log.warning("Jobs were not announced, so will start late: %s", outage_reason(error))
        engine.changed.wait(seen, None)


@contextmanager
def consuming(url: str, lanes: Sequence[WorkLane]) -> Iterator[None]:
    workers = []
    for lane in lanes:
        broker = _connect(url)
        dramatiq.actor(actor_name=lane.name, queue_name=lane.name, broker=broker)(lane.run)
        workers.append(
            dramatiq.Worker(
                broker, queues={lane.name}, worker_threads=1, worker_timeout=POLL_MILLISECONDS
            )
        )
    for worker in workers:
        worker.start()
    try:
        yield
    finally:
        for worker in workers:
            worker.stop(STOP_MILLISECONDS)


def _connect(url: str) -> RedisBroker:
    client = redis.Redis.from_url(
        url, socket_timeout=TIMEOUT_SECONDS, socket_connect_timeout=TIMEOUT_SECONDS
    )
    # No middleware: the table does the retrying, and a job has no time limit.
    return RedisBroker(client=client, namespace="rhyme", middleware=[])
