import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.client import eventually, ids
from tests.support.data import records, walks
from tests.support.processes import Server, rhyme
from tests.support.services import Postgres


def metric(server, name, **labels):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    (value,) = (s.value for s in samples if s.name == name and s.labels == labels)
    return value


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_migrations_can_start_at_once(tmp_path, database, request):
    url = request.getfixturevalue("postgres").new_database() if database == "postgres" else ""
    settings = {"RHYME_DATA_DIR": tmp_path, "RHYME_DATABASE_URL": url}
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: rhyme("migrate", **settings), range(3)))
    assert [(run.returncode, run.stderr) for run in runs] == [(0, "")] * 3


def test_a_database_from_a_newer_release_is_left_alone(tmp_path):
    assert rhyme("migrate", "--data-dir", tmp_path).returncode == 0
    with closing(sqlite3.connect(tmp_path / "rhyme.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "newer Rhyme" in rhyme("migrate", "--data-dir", tmp_path).stderr


def test_a_file_that_is_no_database_is_reported_in_one_line(tmp_path):
    (tmp_path / "rhyme.db").write_text("Some other file, which was restored by mistake.")
    (line,) = rhyme("migrate", "--data-dir", tmp_path).stderr.splitlines()
    assert "not a database" in line


def test_a_database_outage_gets_503_and_heals(tmp_path):
    with (
        Postgres() as postgres,
        Server(tmp_path, RHYME_DATABASE_URL=postgres.new_database()) as server,
    ):
        collection = server.api.collection(records(walks(5)), preset="plain")
        hits = collection.search("s0")
        assert metric(server, "rhyme_series", collection=collection.name, state="searchable") == 5
        assert metric(server, "rhyme_jobs", kind="embed", state="succeeded") == 1
        assert metric(server, "rhyme_request_seconds_count", operation="search", status="200") == 1
        postgres.kill()
        for path, body in [("/search", {"query": {"id": "s0"}}), ("/delete", {"ids": ["s1"]})]:
            assert collection.call("POST", path, body, status=503)["code"] == "database_unavailable"
        assert [server.http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        assert metric(server, "rhyme_database_up") == 0
        postgres.start()
        assert collection.search("s0") == hits
        assert collection.upsert(records(walks(1), "new"))["searchable"]
        assert "secret" not in server.output()


def test_overload_gets_429_and_shutdown_answers_the_waiting(tmp_path, deployed):
    """No worker runs, so each write waits."""
    limits = {"RHYME_MAX_REQUESTS": 3, "RHYME_MAX_PENDING": 4, "RHYME_MAX_BODY_MB": 1}
    with Server(tmp_path, **deployed, **limits) as server, ThreadPoolExecutor(3) as pool:
        full, collection = (
            server.api.collection(preset="plain"),
            server.api.collection(preset="plain"),
        )
        full.upsert_later(records(walks(4)))
        assert full.upsert(records(walks(1), "more"), status=429)["code"] == "backlog_full"
        waiting = [
            pool.submit(collection.upsert, [series], status=202) for series in records(walks(3))
        ]
        eventually(
            lambda: metric(server, "rhyme_series", collection=collection.name, state="pending") == 3
        )
        refusal = server.http.get("/v1/collections")
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
        assert server.stop() == -signal.SIGTERM
        assert [write.result()["searchable"] for write in waiting] == [False] * 3
    with Server(tmp_path, RHYME_DATABASE_URL=deployed["RHYME_DATABASE_URL"]) as server:
        collection.through(server.api).wait_ready()
        assert sorted(ids(collection.through(server.api).search([1, 2]))) == ["s0", "s1", "s2"]
