import pytest

from tests.support.client import ids
from tests.support.data import records, walks

PLAIN = {"label": None, "metadata": {}}


@pytest.fixture
def collection(api):
    return api.collection(preset="plain")


@pytest.mark.parametrize(
    "signal",
    [
        {"values": [0.1, None, 1e-300, -3e38, 1 / 3]},
        {"values": [3, 1, 2], "times": [5.5, 1, 1]},
        {"values": [3, 1], "timestamps": ["2026-03-01T00:00:00.123456789+01:00", "2026-03-02"]},
        {"channels": [{"name": "z", "values": [1], "times": [0]}, {"name": "a", "values": [None]}]},
        {"values": [3], "timestamps": ["2016-12-31t23:59:60z"]},
        {"values": walks(1, 300_000)[0].tolist()},
    ],
)
def test_values_come_back_exactly_as_sent(collection, signal):
    sent = {"id": "a", **signal, "label": "é", "metadata": {"n": 2**70, "deep": {"x": [1, "\0"]}}}
    collection.upsert([sent])
    assert collection.series("GET", "a") == sent


@pytest.mark.parametrize("name", ["a/b/../c", "/lead", "trail/", "é 中?#%2F", "delete", "x" * 256])
def test_any_text_is_an_id(collection, name):
    collection.upsert([{"id": name, "values": [1, 2]}])
    assert collection.series("GET", name)["id"] == name
    assert ids(collection.search([1, 2])) == [name]
    collection.delete(name)
    assert collection.series("GET", name, status=404)["series"] == name


def test_an_id_with_a_final_newline_is_not_its_neighbour(collection):
    collection.upsert([{"id": "a", "values": [1, 2]}])
    assert collection.api.http.delete(f"/v1/collections/{collection.name}/series/a%0A").is_error
    assert collection.describe()["count"] == 1


def test_an_upsert_replaces_the_whole_series(collection):
    collection.upsert([{"id": "a", "values": [1, 2, 3], "label": "up"}, *records(walks(3, 3))])
    written = collection.upsert(
        [{"id": "a", "values": [3, 2, 1]}, {"id": "b", "values": [1, 2, 3]}]
    )
    assert written == {"created": 1, "updated": 1, "searchable": True}
    assert collection.series("GET", "a") == {"id": "a", "values": [3, 2, 1], **PLAIN}
    assert ids(collection.search([3, 2, 1], k=1)) == ["a"]
    assert ids(collection.search([1, 2, 3], k=1)) == ["b"]


def test_without_waiting_a_write_is_stored_and_its_old_vector_hidden(collection):
    collection.upsert([{"id": "a", "values": [1, 2, 3]}, {"id": "b", "values": [1, 3, 2]}])
    collection.upsert_later([{"id": "a", "values": [3, 2, 1]}])
    assert collection.series("GET", "a")["values"] == [3, 2, 1]
    assert collection.search([1, 2, 3], max_distance=0.1) == []
    assert ids(collection.search("a")) == ["b"]
    assert collection.wait_ready()["pending"] == 0
    assert ids(collection.search([3, 2, 1], k=1)) == ["a"]


def test_listing_pages_through_every_series_once(collection):
    sent = sorted(records(walks(25, 4)), key=lambda series: series["id"])
    collection.upsert(sent)
    listed = collection.listing(limit=7, include_values=True)
    assert [{"id": s["id"], "values": s["values"]} for s in listed] == sent
    assert "values" not in collection.listing()[0]
    assert collection.call("GET", "/series?cursor=zz", status=422)["code"] == "invalid_cursor"


def test_labels_and_metadata_change_without_embedding_again(collection):
    sent = records(walks(5), label="old", metadata={"keep": 1, "drop": 2, "in": {"a": 1}})
    collection.upsert(sent)
    generation = collection.wait_ready()["generation"]
    assert len(collection.search("s0", filter=[{"field": "drop", "eq": 2}])) == 4
    collection.series("PATCH", "s1", {"metadata": {"drop": None, "in": {"b": 2}}})
    collection.series("PATCH", "s2", {"label": None, "metadata": None})
    collection.upsert_later([sent[3] | {"label": "new"}])
    described = collection.describe()
    assert (described["ready"], described["generation"]) == (True, generation)
    hits = {hit["id"]: (hit["label"], hit["metadata"]) for hit in collection.search("s0")}
    assert hits["s1"] == ("old", {"keep": 1, "in": {"a": 1, "b": 2}})
    assert hits["s2"] == (None, {})
    assert hits["s3"][0] == "new"
    assert set(ids(collection.search("s0", filter=[{"field": "drop", "eq": 2}]))) == {"s3", "s4"}


def test_deleting_by_ids_and_by_filter(collection):
    collection.upsert(s | {"metadata": {"n": n}} for n, s in enumerate(records(walks(10))))
    assert collection.call("POST", "/delete", {"ids": ["s0", "absent"]}) == {"deleted": 1}
    assert collection.call("POST", "/delete", {"filter": [{"field": "n", "gte": 3}]}) == {
        "deleted": 7
    }
    assert set(ids(collection.search([1, 2]))) == {"s1", "s2"}
    for everything in ({}, {"filter": []}, {"filter": [{"field": "n"}]}):
        collection.call("POST", "/delete", everything, status=422)
    assert collection.describe()["count"] == 2


def test_an_emptied_collection_starts_afresh(collection):
    collection.upsert([{"id": "a", "values": [1, 2]}])
    collection.delete("a")
    assert collection.search([1, 2]) == []
    collection.upsert([{"id": "a", "channels": [{"name": "hr", "values": [1, 2, 4]}]}])
    assert collection.search([1, 2, 4])[0]["distance"] == 0
