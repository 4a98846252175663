"""Runs single searches that wait at the same time as one batch.

Side by side in threads they would mostly fight for the GIL, and a batch costs a fraction per query.
A search never waits for company: it joins those that arrived while the last batch ran.
"""

import asyncio
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from fastapi import Request, Response

from app.api.lanes import Lanes
from app.api.models.search import Search, results_json
from app.api.transport import reply
from app.index.ranking import Options
from app.service.engine import Engine
from app.service.search import BRIEF_POINTS, Query, Results, search, search_at_once

MOST_GATHERED = 32


@dataclass(eq=False)
class _Waiting:
    query: Query
    taken: bool = False
    answer: Response | None = None


@dataclass
class _Queue:
    waiting: list[_Waiting] = field(default_factory=list)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    def take(self) -> list[_Waiting]:
        batch, self.waiting = self.waiting[:MOST_GATHERED], self.waiting[MOST_GATHERED:]
        for one in batch:
            one.taken = True
        return batch


class Searches:
    def __init__(self, engine: Engine, lanes: Lanes) -> None:
        self._engine, self._lanes = engine, lanes
        # By collection and options.
        self._queues = WeakValueDictionary[tuple[str, str], _Queue]()

    async def answer(self, name: str, body: Search) -> Response:
        options = body.options()
        # A slow search would hold up the others.
        alone = options.metric or options.with_values or body.query.points() > BRIEF_POINTS
        if not alone and (answer := await self._gathered(name, body.query.subject(), options)):
            return answer
        lane = self._lanes.batches if options.metric else self._lanes.searches
        return await lane.run(lambda: self._search(name, [body.query.subject()], options)[0])

    async def _gathered(self, name: str, query: Query, options: Options) -> Response | None:
        """None if its batch failed, which may be another query's fault."""
        own, queue = _Waiting(query), self._queues.setdefault((name, repr(options)), _Queue())
        queue.waiting.append(own)
        # Lets the requests that came with this one join.
        await asyncio.sleep(0)
        async with queue.turn:
            while not own.taken:
                batch = queue.take()
                try:
                    answers = await self._answers(name, [one.query for one in batch], options)
                except Exception:
                    if batch == [own]:
                        raise
                    continue
                for one, answer in zip(batch, answers, strict=True):
                    one.answer = answer
        return own.answer

    async def _answers(self, name: str, queries: list[Query], options: Options) -> list[Response]:
        if found := search_at_once(self._engine, name, queries, options):
            return _replies(found)
        return await self._lanes.searches.run(lambda: self._search(name, queries, options))

    def _search(self, name: str, queries: list[Query], options: Options) -> list[Response]:
        return _replies(search(self._engine, name, queries, options))


def _replies(found: Results) -> list[Response]:
    return list(map(reply, results_json(found)))


def searches_of(request: Request) -> Searches:
    searches: Searches = request.app.state.searches
    return searches
