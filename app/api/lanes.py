"""Separate threads for each kind of slow request, so that one kind cannot starve another."""

from collections.abc import Callable
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Request

from app.methods.parallel import CORES

Result = TypeVar("Result")


class Lane:
    def __init__(self, threads: int) -> None:
        self._limiter = CapacityLimiter(threads)

    async def run(self, work: Callable[[], Result]) -> Result:
        return await to_thread.run_sync(work, limiter=self._limiter)


class Lanes:
    def __init__(self) -> None:
        self.searches = Lane(2 * CORES + 4)
        self.batches = Lane(CORES + 1)
        # It needs the GIL throughout, so a second thread would only delay the first.
        self.parsing = Lane(1)
        # These mostly sleep, waiting for their series to be embedded.
        self.writes = Lane(64)


def lanes_of(request: Request) -> Lanes:
    lanes: Lanes = request.app.state.lanes
    return lanes
