"""What holds for every preset, with series in the build, added since, and deleted since."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.client import ids
from tests.support.data import records, shapes, walks

BUILT, LATE, QUERIES = shapes(60), shapes(1, seed=1), [s["values"] for s in shapes(2, seed=2)]
GONE = BUILT[:3]
LIVE = BUILT[3:] + LATE


@pytest.fixture(scope="module")
def collection(api, preset):
    collection = api.collection(BUILT, preset=preset)
    generation = collection.describe()["generation"]
    collection.upsert(LATE)
    collection.call("POST", "/delete", {"ids": ids(GONE)})
    assert collection.wait_ready()["generation"] == generation
    return collection


def test_a_stored_series_finds_itself_first(collection):
    found = collection.search_batch([series["values"] for series in LIVE], k=1)
    assert [(hits[0]["id"], hits[0]["distance"]) for hits in found] == [(s["id"], 0) for s in LIVE]


def test_a_scaled_copy_finds_its_original_first(collection):
    originals = LIVE[::20] + LATE
    copies = [[1e-7 * value + 1e-6 for value in series["values"]] for series in originals]
    for series, (hit,) in zip(originals, collection.search_batch(copies, k=1), strict=True):
        assert hit["id"] == series["id"]
        assert hit["distance"] < 0.02


def test_a_search_returns_every_live_series_once_in_order_of_score(collection):
    hits = collection.search(QUERIES[0], k=10_000)
    assert sorted(ids(hits)) == sorted(ids(LIVE))
    assert hits == sorted(hits, key=lambda hit: -hit["score"])
    direct = collection.search(QUERIES[0], k=10_000, rerank=False)
    assert direct == sorted(direct, key=lambda hit: hit["distance"])
    assert {h["id"]: h["distance"] for h in hits} == {h["id"]: h["distance"] for h in direct}


@pytest.mark.parametrize("k", [1, 3, 10, 70])
def test_the_top_k_starts_every_longer_list(collection, k):
    whole = collection.search_batch(QUERIES, k=10_000)
    assert collection.search_batch(QUERIES, k=k) == [hits[:k] for hits in whole]
    assert collection.search_batch(QUERIES, k=k, exact=True) == [hits[:k] for hits in whole]


def test_the_first_hit_is_the_nearest_series(collection):
    queries = [*QUERIES, *ids(LIVE)]
    direct = collection.search_batch(queries, k=1, rerank=False)
    assert list(map(ids, collection.search_batch(queries, k=1))) == list(map(ids, direct))


def test_filters_and_thresholds_only_leave_hits_out(collection):
    whole = collection.search(QUERIES[0], k=10_000)
    saws = [hit for hit in whole if hit["label"] == "saw"]
    assert collection.search(QUERIES[0], filter=[{"field": "label", "eq": "saw"}]) == saws[:10]
    for rank in (4, 100):
        limit = sorted(hit["distance"] for hit in whole)[rank]
        near = [hit for hit in whole if hit["distance"] <= limit]
        assert collection.search(QUERIES[0], k=30, max_distance=limit) == near[:30]


def test_single_batch_and_concurrent_searches_agree(collection):
    with ThreadPoolExecutor(8) as pool:
        singles = list(pool.map(collection.search, QUERIES))
    for single, batched in zip(singles, collection.search_batch(QUERIES), strict=True):
        assert ids(single) == ids(batched)
        assert [h["score"] for h in single] == pytest.approx(
            [h["score"] for h in batched], abs=1e-3
        )


def test_a_late_series_ranks_among_its_kind(sqlite_api):
    collection = sqlite_api.collection(BUILT, preset="fast")
    collection.upsert(LATE)
    for late, query in zip(LATE, QUERIES[::2], strict=True):
        hits = {hit["id"]: hit for hit in collection.search(query, k=60)}
        others = [
            hit["score"] for hit in collection.search(query, k=300) if hit["label"] != late["label"]
        ]
        assert hits[late["id"]]["score"] > max(others)
        direct = {hit["id"]: hit for hit in collection.search(query, k=300, rerank=False)}
        assert hits[late["id"]]["score"] > 0.42 * direct[late["id"]]["score"], "it has no context"


def test_a_new_kind_of_series_is_found_before_the_next_build(sqlite_api):
    collection = sqlite_api.collection(shapes(70, ["sine", "square", "saw"]), preset="fast")
    generation = collection.describe()["generation"]
    collection.upsert(shapes(6, ["spike"]))
    (query,) = shapes(1, ["spike"], seed=5)
    assert [hit["label"] for hit in collection.search(query["values"], k=3)] == ["spike"] * 3
    queries = [query["values"] for query in shapes(20, ["spike"], seed=5)]
    reranked, direct = (
        sum(hit["label"] == "spike" for hits in found for hit in hits) / (3 * len(queries))
        for found in (collection.search_batch(queries, k=3, rerank=r) for r in (True, False))
    )
    assert reranked >= direct - 0.05 > 0.7
    assert collection.describe()["generation"] == generation


def test_search_works_from_the_first_series_on(sqlite_api, preset):
    collection, series = sqlite_api.collection(preset=preset), records(walks(14))
    assert collection.search([1, 2, 3]) == []
    for count, new in enumerate(series, start=1):
        collection.upsert([new])
        hits = collection.search(
            [value + 1e-3 * (n % 2) for n, value in enumerate(new["values"])], k=50
        )
        assert (hits[0]["id"], len(hits)) == (new["id"], count)


def test_labels_and_ids_do_not_influence_search(sqlite_api):
    anonymous = records([series["values"] for series in reversed(BUILT)])
    found = [sqlite_api.collection(s, preset="fast").search(QUERIES[0]) for s in (BUILT, anonymous)]
    assert [h["score"] for h in found[0]] == pytest.approx([h["score"] for h in found[1]], abs=1e-3)
