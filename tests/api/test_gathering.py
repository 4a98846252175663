"""Searches that wait together run as one batch, and each still gets its own answer."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from app.api import gathering
from app.api.lanes import Lanes
from app.api.models.search import Search
from app.service.engine import Engine
from app.service.search import BRIEF_POINTS, search
from app.settings import Settings
from tests.support.client import ids
from tests.support.data import records, walks


def test_searches_at_the_same_time_get_their_own_hits_and_errors(api):
    collection = api.collection(records(walks(60)), preset="plain")
    queries = [*walks(40, seed=1).tolist(), "s1", "s2"]
    cases = [(query, 3 + n % 2) for n, query in enumerate(queries)]
    expected = [ids(collection.search_batch([query], k=k)[0]) for query, k in cases]

    def answer(query, k):
        if query == "absent":
            body = {"query": {"id": query}, "k": k}
            return collection.call("POST", "/search", body, status=404)["series"]
        return ids(collection.search(query, k=k))

    for n in range(0, len(cases), 15):
        cases.insert(n, ("absent", 3))
        expected.insert(n, "absent")
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(answer, *zip(*cases, strict=True))) == expected


def test_only_like_and_small_searches_share_a_batch(sqlite_api, sqlite_folder, monkeypatch):
    collection, batches = sqlite_api.collection(records(walks(60)), preset="plain"), []

    def counted(engine, name, queries, options):
        batches.append((options.k, len(queries)))
        return search(engine, name, queries, options)

    async def together(engine, cases):
        searches = gathering.Searches(engine, Lanes())
        bodies = (Search.model_validate({"query": query, "k": k}) for query, k in cases)
        answers = (searches.answer(collection.name, body) for body in bodies)
        return await asyncio.gather(*answers, return_exceptions=True)

    monkeypatch.setattr(gathering, "search", counted)
    monkeypatch.setattr(gathering, "search_at_once", lambda *_: None)
    long = {"values": walks(1, BRIEF_POINTS + 1)[0].tolist()}
    cases = [({"id": f"s{n}"}, 3) for n in range(40)]
    cases += [(long, 3), ({"id": "s0"}, 5), ({"id": "absent"}, 5)]
    with closing(Engine(Settings(data_dir=sqlite_folder))) as engine:
        *answers, refusal = asyncio.run(together(engine, cases))
    assert sorted(batches) == [(3, 1), (3, 8), (3, 32), (5, 1), (5, 1), (5, 2)]
    assert refusal.code == "series_not_found"
    for answer, (query, k) in zip(answers, cases, strict=False):
        alone = collection.search(query.get("id") or query["values"], k=k)
        assert json.loads(answer.body)["hits"] == alone
