import pytest

from tests.support.data import records, shapes, walks


def test_a_collection_is_created_listed_and_deleted(api):
    collection = api.collection(preset="plain")
    described = collection.describe()
    assert (described["count"], described["ready"]) == (0, True)
    assert described in api.call("GET", "/collections")["items"]
    taken = api.call(
        "POST", "/collections", {"name": collection.name, "preset": "plain"}, status=409
    )
    assert taken["code"] == "collection_exists"
    collection.call("DELETE", status=204)
    assert collection.call("GET", status=404)["code"] == "collection_not_found"


def test_a_namesake_inherits_nothing(api):
    collection = api.collection(records(walks(5)), preset="plain")
    assert collection.search("s0")
    collection.call("DELETE", status=204)
    api.call("POST", "/collections", {"name": collection.name, "preset": "plain"}, status=201)
    collection.upsert(records(walks(1, 9), "new"))
    assert [hit["id"] for hit in collection.search([1, 2, 3])] == ["new0"]


def test_the_default_joins_kernels_images_and_topology(api):
    described = api.collection().describe()
    assert {"minirocket", "recurrence_plot", "persistence"} <= {
        view["kind"] for view in described["views"]
    }
    assert described["reranker"]["method"] == "rdpac"


@pytest.mark.parametrize(
    ("preset", "channels", "expected"),
    [("fast", 1, "series"), ("fast", 2, "collection"), ("plain", 2, "series")],
)
def test_the_first_write_settles_normalisation(api, preset, channels, expected):
    named = [{"name": f"c{n}", "values": [1, 2, n]} for n in range(channels)]
    described = api.collection([{"id": "a", "channels": named}], preset=preset).describe()
    assert described["normalize"] == expected
    assert described["channels"] == [channel["name"] for channel in named]


def test_views_and_reranker_override_the_preset(api):
    config = {"views": [{"kind": "raw"}], "reranker": {"method": "rdpac", "neighbours": 5}}
    collection = api.collection(shapes(10), preset="fast", **config)
    plain = api.collection(shapes(10), preset="plain")
    direct = collection.search("sine-0-0", k=39, rerank=False)
    assert direct == plain.search("sine-0-0", k=39)
    assert [hit["id"] for hit in collection.search("sine-0-0", k=39)] != [h["id"] for h in direct]


@pytest.mark.parametrize(
    "body",
    [
        {"name": ""},
        {"name": "a/b"},
        {"name": "a\n"},
        {"name": "a", "preset": "best"},
        {"name": "a", "views": []},
        {"name": "a", "views": [{"kind": "dwt", "wavelet": "morl"}]},
        {"name": "a", "views": [{"kind": "welch", "sample_rate": 100, "max_frequency": 51}]},
        {"name": "a", "reranker": {"method": "rdpac", "neighbours": 0}},
    ],
)
def test_bad_settings_are_refused(api, body):
    assert api.call("POST", "/collections", body, status=422)["field"].startswith([*body][-1])


@pytest.mark.parametrize(
    ("body", "detail"),
    [
        ({}, "name: it is missing."),
        ({"name": "my pumps"}, "name: a collection's name is 1 to 64 letters"),
        ({"name": "a", "reranker": "lhrr"}, "reranker: it must be a JSON object."),
        ({"name": "a", "views": [{}]}, "views[0]: it needs the field 'kind'."),
        ({"name": "a", "reranker": {"method": "x"}}, "reranker: its 'method' must be one of '"),
    ],
)
def test_a_refusal_says_what_to_send(sqlite_api, body, detail):
    assert sqlite_api.call("POST", "/collections", body, status=422)["detail"].startswith(detail)


def test_an_unknown_route_is_named(sqlite_api):
    assert "no route GET /collections." in sqlite_api.http.get("/collections").json()["detail"]
