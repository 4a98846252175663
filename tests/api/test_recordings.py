"""Appending to long series, and searching inside them."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.methods import naive
from tests.support.client import ids
from tests.support.data import records, walks, with_channels

(LONG, OTHER), (PATTERN,) = walks(2, 6000), walks(1, 40, seed=1)


def matches(collection, query, status=200, **options):
    query = query if isinstance(query, dict) else {"values": np.asarray(query).tolist()}
    found = collection.call(
        "POST", "/search/subsequences", {"query": query, **options}, status=status
    )
    return found.get("hits", found)


def append(collection, offset, values, status=200, **fields):
    body = {"id": "s0", "offset": offset, "values": np.asarray(values).tolist(), **fields}
    return collection.call("POST", "/append", body, status=status)


def places(hits):
    return [(hit["id"], hit["start"]) for hit in hits]


@pytest.mark.parametrize("match", ["shape", "level"])
def test_hits_are_the_best_windows_of_all_series_that_pass_the_filter(api, match):
    series = [
        *records([LONG, OTHER, LONG[:39]]),
        {"id": "x", "values": PATTERN.tolist(), "label": "x"},
    ]
    collection = api.collection(series, preset="plain")
    assert places(matches(collection, PATTERN, match=match, k=1)) == [("x", 0)]
    hits = matches(collection, PATTERN, match=match, filter=[{"field": "label", "eq": None}])
    expected = sorted(
        (distance, f"s{n}", start)
        for n, row in enumerate((LONG, OTHER))
        for distance, start in naive.best_apart(
            naive.profile(row, PATTERN, match == "shape"), 40, 10
        )
    )[:10]
    assert places(hits) == [found[1:] for found in expected]
    assert [hit["distance"] for hit in hits] == pytest.approx([found[0] for found in expected])
    assert all(hit["end"] == hit["start"] + 40 for hit in hits)
    near = matches(collection, PATTERN, match=match, max_distance=hits[3]["distance"] + 1e-9)
    assert near[1:] == hits[:4]
    collection.delete(hits[0]["id"])
    assert hits[0]["id"] not in ids(matches(collection, PATTERN, match=match))


def test_a_stored_range_finds_its_repeats_in_the_channels_asked_for(sqlite_api):
    x, y = LONG.copy(), OTHER.copy()
    x[3000:3100] = x[5000:5100] = 1e9 + 3 * x[100:200]
    y[5000:5100] = y[100:200]
    series = [with_channels("a", y=y, x=x), with_channels("lacks y", x=x[100:200])]
    collection, query = (
        sqlite_api.collection(series, preset="plain"),
        {"id": "a", "start": 100, "end": 200},
    )
    hits = matches(collection, query, k=1000, include_values=True)
    assert (places(hits)[0], {*ids(hits)}) == (("a", 5000), {"a"})
    assert hits[0]["channels"][0] == {"name": "y", "values": y[100:200].tolist()}
    assert np.diff(sorted([100, *(hit["start"] for hit in hits)])).min() >= 100
    by_x = matches(collection, query, channels=["x"], max_distance=1e-3)
    assert sorted(places(by_x)) == [("a", 3000), ("a", 5000), ("lacks y", 0)]


def test_hits_have_timestamps_and_never_span_a_gap(sqlite_api):
    values = np.tile(PATTERN, 3).tolist()
    values[20] = None
    start = datetime(2026, 1, 1, tzinfo=UTC)
    stamps = [(start + timedelta(minutes=n + 600 * (n >= 60))).isoformat() for n in range(120)]
    collection = sqlite_api.collection(
        [{"id": "a", "values": values, "timestamps": stamps}], preset="plain"
    )
    (hit,) = matches(collection, PATTERN, max_distance=0.1)
    assert (hit["start_timestamp"], hit["end_timestamp"]) == (
        "2026-01-01T11:20:00Z",
        "2026-01-01T11:59:00Z",
    )
    assert len(matches(collection, PATTERN, max_distance=0.1, max_step=1e6)) == 2
    assert matches(collection, PATTERN, max_step=59) == []


@pytest.mark.parametrize(
    "query",
    [
        {"values": [1]},
        {"values": [1, None, 2]},
        {"values": [1, 2], "start": 0},
        {"id": "s0", "start": 5, "end": 5},
        {"id": "s0", "end": 41},
        {"channels": [{"name": "x", "values": [1, 2]}]},
    ],
    ids=str,
)
def test_a_pattern_that_cannot_be_searched_for_is_refused(sqlite_api, query):
    assert matches(sqlite_api.collection(records([PATTERN]), preset="plain"), query, 422)["field"]


def test_appends_are_read_and_searched_like_a_series_sent_whole(api):
    collection = api.collection(records([LONG[:3000], OTHER]), preset="plain")
    for start, stop in zip(
        edges := [3000, 3001, 3002, 3004, 3005, 5000, 5001], [*edges[1:], 6000], strict=True
    ):
        assert append(collection, start, LONG[start:stop])["length"] == stop
        assert places(matches(collection, LONG[stop - 30 : stop], k=1)) == [("s0", stop - 30)]
        assert collection.series("GET", "s0")["values"] == LONG[:stop].tolist()
    assert (collection.wait_ready()["count"], collection.listing()[0]["length"]) == (2, 6000)
    for options in ({}, {"metric": {"kind": "dtw", "window": 0.01}}):
        assert [(h["id"], h["distance"]) for h in collection.search(LONG, k=1, **options)] == [
            ("s0", 0)
        ]
    collection.upsert(records([LONG[:3000]]))
    assert collection.series("GET", "s0")["values"] == LONG[:3000].tolist()
    assert matches(collection, LONG[-30:], max_distance=1e-6) == []


def test_retried_overlapping_and_racing_appends_store_each_point_once(api):
    collection = api.collection(preset="plain")
    collection.upsert_later(records([LONG[:10]]))
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: append(collection, 10, LONG[10:20]), range(4)))
    assert sorted(reply["appended"] for reply in replies) == [0, 0, 0, 10]
    assert append(collection, 5, LONG[5:30])["appended"] == 10
    assert append(collection, 12, LONG[12:15])["length"] == 30
    for offset, values in ((31, [1.0]), (29, [1.0, 2.0]), (0, OTHER[:40])):
        assert "has 30 points" in append(collection, offset, values, 409)["detail"]
    assert append(collection, 30, [1], 422, times=[5])["code"] == "channel_mismatch"
    append(collection, 30, [None])
    assert collection.series("GET", "s0")["values"] == [*LONG[:30], None]


def test_channels_are_appended_with_their_times_together_or_apart(sqlite_api):
    def channels(*names, times):
        return [{"name": name, "values": [t % 3 for t in times], "times": times} for name in names]

    collection = sqlite_api.collection(
        [{"id": "a", "channels": channels("x", "y", times=[0, 1])}], preset="fast"
    )
    for names, times, status in (
        ("xy", [2], 200),
        ("x", [3, 4], 200),
        ("xy", [5], 422),
        ("y", [3], 200),
        ("x", [3], 200),
    ):
        body = {"id": "a", "offset": times[0], "channels": channels(*names, times=times)}
        collection.call("POST", "/append", body, status=status)
    expected = channels("x", times=[0, 1, 2, 3, 4]) + channels("y", times=[0, 1, 2, 3])
    assert collection.series("GET", "a")["channels"] == expected
    (hit,) = matches(collection, {"channels": channels("x", "y", times=[2, 3])}, k=1)
    assert (hit["start"], hit["end_time"]) == (2, 3)


def test_a_short_channel_beside_a_long_one_keeps_its_length_and_its_kind_of_times(sqlite_api):
    dated = {"name": "dated", "values": [1, 2], "timestamps": ["2026-01-01", "2026-01-02"]}
    slow = {"name": "slow", "values": [3, 9, 4], "times": [0, 1, 2]}
    series = with_channels("a", long=np.arange(100_000) % 7)
    series["channels"] += [dated, slow]
    collection = sqlite_api.collection([series, with_channels("b", slow=[0, 5, 1])], preset="plain")
    alone, together = (
        collection.call("POST", "/outlines", {"ids": names, "points": 10})["items"][0]
        for names in (["a"], ["a", "b"])
    )
    assert alone == together
    assert ids(matches(collection, {"id": "a"}, channels=["slow"])) == ["b"]
    (hit,) = matches(collection, {"id": "b"})
    assert (hit["end_time"], "end_timestamp" in hit) == (2, False)


def test_timed_channels_must_be_in_step_whichever_comes_first(sqlite_api):
    series = with_channels("a", untimed=[1, 2, 4], x=[1, 2, 4], y=[1, 2, 4])
    query = {"channels": [dict(channel) for channel in series["channels"]]}
    series["channels"][1]["times"], series["channels"][2]["times"] = [0, 1, 2], [5, 6, 7]
    collection = sqlite_api.collection([series], preset="plain")
    assert matches(collection, query, 422)["code"] == "channel_mismatch"
    assert matches(collection, query, channels=["untimed", "y"])[0]["start_time"] == 5
