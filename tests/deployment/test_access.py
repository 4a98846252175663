import json
import re

import pytest

from tests.support.data import records, walks
from tests.support.processes import Server, http_client

WRITER, NEXT_WRITER, READER = "writer-k3y", "next-k3y", "reader-k3y"
OPEN = {"check_health", "check_readiness"}
READING_POSTS = {"search", "search_batch", "search_subsequences", "classify_series", "get_outlines"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    keys = {"RHYME_API_KEY": f"{WRITER}, {NEXT_WRITER}", "RHYME_READ_ONLY_KEY": READER}
    with Server(tmp_path_factory.mktemp("guarded"), RHYME_LOG_LEVEL="debug", **keys) as server:
        server.http.headers["Authorization"] = f"Bearer {WRITER}"
        yield server


@pytest.fixture(scope="module")
def keyless(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("keyless"), RHYME_ALLOWED_HOSTS="Rhyme.test") as server:
        yield server


def operations(server):
    for path, methods in server.api.document["paths"].items():
        for method, operation in methods.items():
            yield operation["operationId"], method.upper(), re.sub("{.+?}", "search", path)


@pytest.mark.parametrize("key", [None, "wrong", WRITER[:-1], f"{WRITER}, {NEXT_WRITER}"])
def test_every_route_but_the_probes_needs_a_key(guarded, key):
    with http_client(guarded.url, key) as http:
        for name, method, path in operations(guarded):
            assert http.request(method, path).status_code == (200 if name in OPEN else 401), name


def test_a_read_only_key_reads_and_searches_and_nothing_else(guarded):
    collection = guarded.api.collection(records(walks(3)), preset="plain")
    with http_client(guarded.url, READER) as http:
        for name, method, path in operations(guarded):
            reads = method == "GET" or name in READING_POSTS
            assert (http.request(method, path).status_code == 403) != reads, name
        found = http.post(f"/v1/collections/{collection.name}/search", json={"query": {"id": "s0"}})
        assert len(found.json()["hits"]) == 2


def test_requests_are_logged_with_their_id_and_without_keys(guarded):
    with http_client(guarded.url, NEXT_WRITER) as http:
        assert http.get("/v1/collections", headers={"X-Request-Id": "mine-1"}).is_success
        made_up = http.get(f"/v1/jobs?key={READER}").headers["X-Request-Id"]
    guarded.wait_for(made_up)
    lines = {
        line.get("request_id"): line for line in map(json.loads, guarded.output().splitlines())
    }
    assert (lines["mine-1"]["path"], lines["mine-1"]["status"]) == ("/v1/collections", 200)
    assert lines[made_up]["status"] == 422
    assert "k3y" not in guarded.output()


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "rebound.example"}, "foreign_host"),
        ({"Host": "localhost.rebound.example:8000"}, "foreign_host"),
        ({"Origin": "https://elsewhere.example"}, "foreign_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
    ],
)
def test_a_foreign_page_cannot_drive_a_keyless_server(keyless, headers, code):
    body = {"name": "planted", "preset": "plain"}
    assert (
        keyless.api.call("POST", "/collections", body, headers=headers, status=403)["code"] == code
    )
    assert keyless.api.call("GET", "/collections")["items"] == []


@pytest.mark.parametrize("host", ["localhost:8000", "[::1]:8000", "127.0.0.1", "rhyme.test"])
def test_the_servers_own_pages_can(keyless, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert keyless.api.call("GET", "/collections", headers=headers) == {"items": []}
