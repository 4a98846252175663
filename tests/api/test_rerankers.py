"""Each re-ranker and each fusion, as a collection's setting."""

import numpy as np
import pytest

from tests.support.client import ids
from tests.support.data import records, shapes, walks, with_channels

METHODS = ["rdpac", "lhrr", "bfstree", "rfe"]
VIEWS = [{"kind": "minirocket"}, {"kind": "quantiles"}]
STORED, QUERIES = shapes(50, noise=1.0), shapes(10, seed=1, noise=1.0)


def two_shapes(each, seed):
    """Channel `a` has the label's shape, `b` any shape, and `flat` none."""
    first = shapes(each, seed=seed)
    second = np.random.default_rng(seed).permutation(shapes(each, seed=seed + 100))
    return [
        with_channels(a["id"], a["label"], a=a["values"], b=b["values"], flat=[3, 3])
        | {"metadata": {"b": b["label"]}}
        for a, b in zip(first, second, strict=True)
    ]


@pytest.mark.parametrize("fusion", ["none", "views"])
def test_each_reranker_improves_unseen_queries_and_serves_new_series(sqlite_api, fusion):
    collection, lists = sqlite_api.collection(STORED, views=VIEWS, fusion=fusion), set()
    for method, late in zip(METHODS, shapes(1, seed=2), strict=True):
        assert collection.change(reranker={"method": method})["reranker"]["method"] == method
        direct = collection.mean_average_precision(QUERIES, rerank=False)
        assert collection.mean_average_precision(QUERIES) > direct + 0.01
        lists.add(tuple(ids(collection.search(QUERIES[0]["values"], k=50))))
        collection.upsert([late])
        assert ids(collection.search(late["values"], k=1)) == [late["id"]]
        assert [hit["label"] for hit in collection.search(late["id"], k=3)] == [late["label"]] * 3
        collection.delete(late["id"])
    assert len(lists) == len(METHODS)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("distinct", [2, 13])
def test_few_tied_and_repeated_series_work(sqlite_api, method, distinct):
    series = records(np.eye(distinct).repeat(3, axis=0))
    reranker = {"method": method, "neighbours": 50}
    collection = sqlite_api.collection(series, preset="plain", reranker=reranker)
    hits = collection.search("s0", k=100)
    assert (ids(hits[:2]), len(hits)) == (["s1", "s2"], len(series) - 1)


@pytest.mark.parametrize("method", METHODS)
def test_channels_are_ranked_apart_and_fused(sqlite_api, method):
    config = {"views": VIEWS, "fusion": "channels", "reranker": {"method": method}}
    collection, queries = sqlite_api.collection(two_shapes(30, 0), **config), two_shapes(4, 1)
    found = collection.search_batch([{"channels": q["channels"]} for q in queries], k=3)
    both = [
        (hit["label"], hit["metadata"]) == (query["label"], query["metadata"])
        for query, hits in zip(queries, found, strict=True)
        for hit in hits
    ]
    assert np.mean(both) > 0.7, "one channel alone gets a quarter right"


@pytest.mark.parametrize("config", [{}, {"fusion": "channels"}, {"preset": "plain"}], ids=str)
def test_a_query_names_the_channels_to_compare(sqlite_api, config):
    collection = sqlite_api.collection(two_shapes(40, 0), **{"preset": "fast"} | config)
    for query in two_shapes(1, 1):
        a, b, _ = query["channels"]
        by_a = collection.search({"channels": [a, b]}, channels=["a"], k=3)
        assert [hit["label"] for hit in by_a] == [query["label"]] * 3
        alone = collection.search({"channels": [a]}, channels=["a"], k=3)
        assert [h["distance"] for h in alone] == pytest.approx([h["distance"] for h in by_a], 1e-3)
        by_b = collection.search({"channels": [a, b]}, channels=["b"], k=3)
        assert [hit["metadata"] for hit in by_b] == [query["metadata"]] * 3
    for options in ({"channels": ["c"]}, {"channels": ["b"]}, {"channels": ["a"], "rerank": True}):
        collection.call("POST", "/search", {"query": {"channels": [a]}, **options}, status=422)


def test_own_vectors_are_compared_as_they_are(api):
    vectors = 1e6 + walks(30, 5)
    series = [{"id": f"s{n}", "vector": row} for n, row in enumerate(vectors.tolist())]
    collection = api.collection(series, views=[{"kind": "vector", "dimensions": 5}])
    assert collection.series("GET", "s3") == series[3] | {"label": None, "metadata": {}}
    query = vectors[0] + 0.5
    hits = collection.search({"vector": query.tolist()}, k=30, rerank=False)
    expected = np.sort(np.linalg.norm(vectors - query, axis=1))
    assert [hit["distance"] for hit in hits] == pytest.approx(expected)
    for wrong in ({"vector": [1, 2]}, {"values": [1, 2, 3, 4, 5]}):
        assert collection.upsert([{"id": "x", **wrong}], status=422)["code"] == "view_mismatch"
        assert collection.call("POST", "/search", {"query": wrong}, status=422)
    assert collection.call("PATCH", body={"preset": "fast"}, status=422)["code"] == "view_mismatch"


@pytest.mark.parametrize("count", [3, 60])
def test_own_vectors_join_other_views_or_rank_by_cosine(sqlite_api, count):
    sides = [{"vector": [n % 2 * (n + 1), 1 - n % 2]} for n in range(count)]
    series = [one | side for one, side in zip(records(walks(count)), sides, strict=True)]
    own = {"kind": "vector", "dimensions": 2, "unit_length": True}
    collection = sqlite_api.collection(series, views=[own | {"weight": 30}, {"kind": "raw"}])
    assert collection.search("s0", k=1)[0]["distance"] > 0
    assert int(collection.search("s0", k=1)[0]["id"][1:]) % 2 == 0
    collection.change(views=[own])
    assert collection.search({"vector": [7, 0]}, k=1)[0]["distance"] == pytest.approx(0)


def test_a_preset_replaces_all_settings_and_anything_else_only_itself(api):
    collection = api.collection(two_shapes(4, 0), views=VIEWS, fusion="views")
    before = collection.describe()
    assert collection.change(fusion="views") == before
    assert collection.change(normalize="none")["views"] == before["views"]
    after = collection.change(preset="plain")
    assert (after["fusion"], after["normalize"], after["count"]) == ("none", "series", 16)
    fresh = api.collection(two_shapes(4, 0), preset="plain")
    assert collection.search("saw-0-0") == fresh.search("saw-0-0")


@pytest.mark.parametrize(
    "reranker",
    [
        {"method": "lhrr", "neighbours": 1},
        {"method": "rfe", "neighbours": 20, "depth": 10},
        {"method": "bfstree", "iterations": 2},
        {"method": "rdpac", "decay": 1.0},
    ],
)
def test_impossible_parameters_are_refused(sqlite_api, reranker):
    collection = sqlite_api.collection(preset="plain")
    problem = collection.call("PATCH", body={"reranker": reranker}, status=422)
    assert problem["field"] in ("reranker", f"reranker.{[*reranker][-1]}")
