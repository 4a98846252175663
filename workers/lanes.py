"""A worker's lanes, each running one job at a time."""

import logging
import threading
import time

from app.service.engine import Engine
from app.service.kinds import LANES
from app.store import jobs
from app.store.database import OUTAGES, outage_reason
from workers.runner import run_job

log = logging.getLogger(__name__)

SWEEP_SECONDS = 0.5
AFTER_ERROR_SECONDS = 1.0


class WorkLane:
    def __init__(self, engine: Engine, name: str, kinds: list[str]) -> None:
        self.name, self._engine, self._kinds = name, engine, kinds
        self._busy = threading.RLock()

    def run(self, job_id: str) -> None:
        with self._busy:
            if not self._engine.stopping.is_set():
                run_job(self._engine, job_id)

    def sweep(self) -> None:
        """Take due jobs straight from the table, until the process stops.

        This is all that a local worker does. Beside Redis it picks up what no message announces:
        lost messages, delayed jobs and expired leases.
        """
        changed = self._engine.changed
        while True:
            seen = changed.count
            if self._engine.stopping.is_set():
                return
            try:
                changed.wait(seen, self._run_next())
            except OUTAGES as error:
                log.warning("The database is unavailable: %s", outage_reason(error))
                self._engine.stopping.wait(AFTER_ERROR_SECONDS)
            except Exception:
                log.exception("The worker could not take a job")
                self._engine.stopping.wait(AFTER_ERROR_SECONDS)

    def _run_next(self) -> float:
        """Returns how long there is nothing to do."""
        with self._busy:
            with self._engine.database.read() as connection:
                upcoming = jobs.upcoming(connection, self._kinds, 1)
            idle = upcoming[0].due_at - time.time() if upcoming else SWEEP_SECONDS
            if idle <= 0:
                self.run(upcoming[0].id)
        return min(max(idle, 0), SWEEP_SECONDS)


def work_lanes(engine: Engine) -> list[WorkLane]:
    return [WorkLane(engine, name, kinds) for name, kinds in LANES.items()]
