import json

import pytest

from tests.support.data import records, walks

GOOD = {"id": "good", "values": [1, 2, 3]}
JSON = {"Content-Type": "application/json"}
NESTED = json.loads("[" * 20 + "]" * 20)


@pytest.fixture(scope="module")
def collection(api):
    return api.collection(records(walks(3)), preset="plain")


@pytest.mark.parametrize("wait", [True, False])
@pytest.mark.parametrize(
    ("fields", "code", "cause"),
    [
        ({"values": [1, float("nan")]}, "not_finite", "values[1]"),
        ({"values": [float("-inf")]}, "not_finite", "infinity"),
        ({"values": [1e39]}, "not_finite", "within"),
        ({"values": ["NaN"]}, "invalid_request", "number"),
        ({"values": [True]}, "invalid_request", "number"),
        ({"values": [[1, 2]]}, "invalid_request", "number"),
        ({"values": []}, "invalid_request", "empty"),
        ({"values": [None, None]}, "invalid_request", "missing"),
        ({}, "invalid_request", "values or channels"),
        ({"values": [1, 2], "times": [0]}, "invalid_request", "2 values but 1 times"),
        ({"values": [1], "timestamps": ["soon"]}, "invalid_request", "'soon' is not a time"),
        (
            {"values": [1], "times": [0], "timestamps": ["2026-01-01"]},
            "invalid_request",
            "not both",
        ),
        ({"value": [1]}, "unknown_field", "value"),
        ({"values": [1], "metadata": {"x": [float("nan")]}}, "invalid_metadata", "NaN"),
        ({"values": [1], "metadata": {"x": 10**400}}, "invalid_metadata", "too large"),
        ({"values": [1], "metadata": {"x": NESTED}}, "invalid_metadata", "nested"),
        ({"values": [1], "metadata": {"x": "y" * 70_000}}, "invalid_metadata", "larger"),
        ({"values": [1], "label": "a\0"}, "invalid_request", "control"),
        ({"channels": [{"name": "a", "values": [1]}] * 2}, "invalid_request", "same name"),
        ({"channels": [{"name": "a", "values": [1]}]}, "channel_mismatch", "plain values"),
        ({"id": "good", "values": [1]}, "duplicate_id", "more than once"),
        ({"id": "..", "values": [1]}, "invalid_request", "URL"),
    ],
)
def test_a_bad_series_is_named_and_its_batch_is_not_stored(collection, fields, code, cause, wait):
    bad = {"id": "bad", **fields}
    content = json.dumps({"series": [GOOD, {"id": "s0", "values": [7]}, bad]})
    problem = collection.call(
        "POST", "/series", content=content, headers=JSON, params={"wait": wait}, status=422
    )
    assert (problem["code"], problem["series"]) == (code, bad["id"])
    assert cause in problem["detail"]
    assert collection.describe()["count"] == 3
    assert collection.series("GET", "s0")["values"] != [7]


def test_a_large_body_is_refused_in_the_same_words(collection):
    bad = {"id": "bad", "values": [1, float("nan")]}
    problems = [
        collection.call("POST", "/series", content=json.dumps(body), headers=JSON, status=422)
        for body in ({"series": [bad]}, {"series": [bad, *records(walks(500))]})
    ]
    assert problems[0] == problems[1]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"query": {}}, "invalid_request"),
        ({"query": {"id": "s0", "values": [1]}}, "invalid_request"),
        ({"query": {"values": [None]}}, "invalid_request"),
        ({"query": {"channels": [{"name": "x", "values": [1]}]}}, "channel_mismatch"),
        ({"k": 0}, "invalid_request"),
        ({"k": 10_001}, "invalid_request"),
        ({"top": 3}, "unknown_field"),
        ({"rerank": True}, "no_reranker"),
        ({"filter": [{"field": "a", "like": "b"}]}, "unknown_field"),
        ({"filter": [{"field": "a", "lt": None}]}, "invalid_request"),
        ({"filter": [{"field": "label", "eq": 1}]}, "invalid_request"),
        ({"filter": [{"field": "start_time", "gt": "today"}]}, "invalid_request"),
    ],
)
def test_a_bad_search_is_refused(collection, body, code):
    problem = collection.call("POST", "/search", {"query": {"id": "s0"}, **body}, status=422)
    assert problem["code"] == code


@pytest.mark.parametrize("content", [b"{", b"\xff", b"[" * 100_000, b'{"series": "\\ud800"}'])
def test_malformed_json_is_refused(collection, content):
    problem = collection.call("POST", "/series", content=content, headers=JSON, status=400)
    assert problem["code"] == "malformed_json"


def test_other_mistakes_say_what_to_change(api, collection):
    assert "Content-Type" in collection.call("POST", "/series", content=b"{}", status=415)["detail"]
    assert collection.call("GET", "/series?limt=3", status=422)["field"] == "limt"
    assert collection.call("POST", "/search", {"query": {"id": "x"}}, status=404)["series"] == "x"
    assert api.http.get("/v1/nothing").json()["code"] == "not_found"
    assert api.http.put("/v1/collections").json()["code"] == "method_not_allowed"


def test_counts_past_the_limits_are_refused(api, collection):
    assert collection.upsert(records(walks(10_001, 1)), status=422)["code"] == "limit_exceeded"
    too_many_hits = {"queries": [{"id": "s0"}] * 101, "k": 10_000}
    assert (
        "at most" in collection.call("POST", "/search/batch", too_many_hits, status=422)["detail"]
    )
    wide = [{"id": f"s{n}", "channels": [{"name": f"c{n}", "values": [1]}]} for n in range(257)]
    assert api.collection(preset="plain").upsert(wide, status=422)["code"] == "too_many_channels"
