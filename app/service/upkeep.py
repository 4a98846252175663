"""An API process's chores in the background."""

import logging
import time

from app.service.engine import Engine
from app.store import collections, jobs
from app.store.database import outage_reason

log = logging.getLogger(__name__)

INTERVAL_SECONDS = 2.0
JOB_RETENTION_SECONDS = 24 * 3600
ROUNDS_PER_PURGE = 300


def keep_up(engine: Engine) -> None:
    rounds = 0
    while not engine.stopping.wait(INTERVAL_SECONDS if rounds else 0):
        try:
            if rounds == 0:
                _preload(engine)
            engine.replicas.tidy()
            if rounds % ROUNDS_PER_PURGE == 0:
                with engine.database.write() as connection:
                    jobs.forget_ended(connection, time.time() - JOB_RETENTION_SECONDS)
        except Exception as error:
            log.warning("Upkeep failed: %s", outage_reason(error))
        rounds += 1


def _preload(engine: Engine) -> None:
    """Spare the first search after a restart the loading of vectors and networks."""
    with engine.database.read() as connection:
        stored = collections.every(connection)
    for collection in stored:
        if not engine.stopping.is_set() and (loaded := engine.replicas.current(collection)):
            for view in loaded.fit.embedder.recipe.views:
                view.prepare()
