import numpy as np
import pytest

from tests.support.client import ids
from tests.support.data import records, walks, z_normalised

ROWS = walks(8)
METADATA = [
    {"site": "north", "rpm": 900, "on": True, "tags": ["a", "b"], "at": {"floor": 1}},
    {"site": "north", "rpm": 1200.5, "on": False, "tags": ["b"], "label": "inner"},
    {"site": "south", "rpm": 1, "on": 1, "day": "2026-02-01"},
    {"site": "south", "rpm": "fast", "day": "2026-03-01", "a.b": 5},
    {"site": None, "serial": 2**60},
    {"serial": 2**60 + 1},
    {"site": "west"},
    {"site": "west"},
]


@pytest.fixture(scope="module")
def tagged(api):
    series = [s | {"metadata": m} for s, m in zip(records(ROWS), METADATA, strict=True)]
    series[0]["label"] = "normal"
    series[7]["times"] = list(range(86_400, 86_432))
    return api.collection(series, preset="plain")


def test_plain_is_euclidean_distance_between_z_normalised_series(api):
    rows, queries = walks(300), walks(5, seed=1)
    collection = api.collection(records(rows), preset="plain")
    for query, hits in zip(queries, collection.search_batch(queries), strict=True):
        distances = np.linalg.norm(z_normalised(rows) - z_normalised(query), axis=1)
        assert ids(hits) == [f"s{n}" for n in distances.argsort()[:10]]
        assert [hit["distance"] for hit in hits] == pytest.approx(np.sort(distances)[:10], 1e-5)


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ([{"field": "site", "eq": "north"}], [0, 1]),
        ([{"field": "site", "eq": None}], [4, 5]),
        ([{"field": "site", "ne": "north"}], [2, 3, 4, 5, 6, 7]),
        ([{"field": "site", "in": ["south", "west", 3]}], [2, 3, 6, 7]),
        ([{"field": "site", "in": []}], []),
        ([{"field": "rpm", "gte": 900}], [0, 1]),
        ([{"field": "rpm", "gt": 1, "lt": 1200.5}], [0]),
        ([{"field": "rpm", "eq": 900.0}], [0]),
        ([{"field": "site", "eq": "south"}, {"field": "rpm", "lte": 1}], [2]),
        ([{"field": "on", "eq": True}], [0]),
        ([{"field": "on", "eq": 1}], [2]),
        ([{"field": "tags", "eq": "b"}], [0, 1]),
        ([{"field": "at.floor", "eq": 1}], [0]),
        ([{"field": "a.b", "eq": 5}], [3]),
        ([{"field": "day", "gt": "2026-02-15"}], [3]),
        ([{"field": "serial", "eq": 2**60 + 1}], [5]),
        ([{"field": "serial", "lte": 2**60}], [4]),
        ([{"field": "serial", "gt": 2**60}], [5]),
        ([{"field": "label", "eq": "normal"}], [0]),
        ([{"field": "metadata.label", "eq": "inner"}], [1]),
        ([{"field": "start_time", "gte": "1970-01-02T00:00:00Z"}], [7]),
        ([{"field": "start_time", "lt": 86_400}], []),
    ],
)
def test_filters(tagged, conditions, expected):
    assert sorted(ids(tagged.search(ROWS[0], filter=conditions))) == [f"s{n}" for n in expected]


def test_grouping_keeps_the_best_hit_per_value(tagged):
    best = {}
    for hit in tagged.search(ROWS[3]):
        best.setdefault(hit["metadata"].get("site"), hit)
    assert tagged.search(ROWS[3], group_by="site") == list(best.values())
    assert len(best) == 4


def test_grouping_reaches_past_a_large_group(api):
    crowd = records(ROWS[0] + 0.01 * walks(500), metadata={"machine": "near"})
    collection = api.collection([*crowd, *records(-ROWS[:1], "far")], preset="plain")
    assert ids(collection.search(ROWS[0], k=2, group_by="machine"))[1] == "far0"


def test_hits_carry_values_on_request(tagged):
    assert "values" not in tagged.search("s0")[0]
    for hit in tagged.search("s0", include_values=True):
        assert hit.items() >= tagged.series("GET", hit["id"]).items()


def test_a_query_by_id_leaves_itself_out(tagged):
    assert tagged.search("s2") == tagged.search(ROWS[2])[1:]


@pytest.mark.parametrize("config", [{"preset": "plain"}, {"views": [{"kind": "raw"}]}])
def test_a_large_collection_is_searched_approximately_and_exactly(sqlite_api, config):
    rows, queries = walks(24_000, 24), walks(50, 24, seed=1)
    rows[:1500] = rows[0]
    series = [s | {"metadata": {"n": n % 1000}} for n, s in enumerate(records(rows))]
    collection = sqlite_api.collection(**config)
    for start in range(0, len(series), 8000):
        collection.upsert_later(series[start : start + 8000])
    collection.wait_ready()
    collection.upsert(records(queries[:1], "late"))
    collection.delete("s2000")

    assert ids(collection.search(queries[0], k=1)) == ["late0"]
    assert "s2000" not in ids(collection.search(rows[2000]))
    assert {hit["distance"] for hit in collection.search(rows[0], k=1500)} == {0}
    distances = np.linalg.norm(z_normalised(rows) - z_normalised(queries[1]), axis=1)
    hits = collection.search(queries[1], exact=True, rerank=False)
    assert [hit["distance"] for hit in hits] == pytest.approx(np.sort(distances)[:10], 1e-5)
    for kept in (1000, 500, 10, 1):
        options = {"filter": [{"field": "n", "lt": kept}]}
        found = collection.search_batch(queries, **options)
        truth = collection.search_batch(queries, exact=True, **options)
        assert all(len(hits) == 10 for hits in found)
        assert all(hit["metadata"]["n"] < kept for hits in found for hit in hits)
        shared = [len({*ids(a)} & {*ids(b)}) for a, b in zip(found, truth, strict=True)]
        assert np.mean(shared) >= 9.7


def test_a_repeated_search_gets_the_same_hits_refusals_and_metrics(sqlite_api):
    """From the second on, brief searches take a shorter way through the server."""
    collection = sqlite_api.collection(records(walks(50)), preset="plain")

    def counted():
        line = 'rhyme_request_seconds_count{operation="search",status="200"} '
        return float(sqlite_api.http.get("/metrics").text.partition(line)[2].split()[0])

    for query in ("s3", [1, None, 3, 2]):
        assert collection.search(query) == collection.search_batch([query])[0]
    before = counted()
    assert "values" in collection.search("s3", include_values=True)[0]
    assert "values" not in collection.search("s3")[0]
    assert counted() == before + 2
    for body, status, code in (
        ({"query": {"id": "absent"}}, 404, "series_not_found"),
        ({"query": {"id": "s3"}, "rerank": True}, 422, "no_reranker"),
        ({"query": {"id": "s3"}, "k": "3"}, 422, "invalid_request"),
    ):
        assert collection.call("POST", "/search", body, status=status)["code"] == code
    collection.call("DELETE", status=204)
    collection.call("POST", "/search", {"query": {"id": "s3"}}, status=404)
