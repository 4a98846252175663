"""Jobs that fail or overlap with writes. The server runs in this process, to be tampered with."""

import threading

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from fastapi.testclient import TestClient

from app.methods.embedder import Embedder
from app.server import create_app
from app.service import building, replicas
from app.service.analysis import Embedded, Snapshot
from app.settings import Settings
from app.store.tables import schema
from tests.support.client import Api, eventually, ids
from tests.support.data import records, shapes, walks


@pytest.fixture(params=["sqlite", "postgres"])
def local(request, tmp_path):
    url = request.param == "postgres" and request.getfixturevalue("postgres").new_database()
    settings = Settings(data_dir=tmp_path, database_url=url or None)
    with TestClient(create_app(settings), "http://localhost") as http:
        yield Api(http)


@pytest.fixture
def embedded(monkeypatch):
    """Counts embedded series, and fails on any that starts with 666."""
    counts, embed = [], Embedder.embed

    def counting(self, batch):
        if (batch.gridded[:, 0, 0] == 666).any():
            raise ValueError("cursed")
        counts.append(len(batch.gridded))
        return embed(self, batch)

    monkeypatch.setattr(Embedder, "embed", counting)
    return counts


def test_migrations_give_the_declared_schema(local):
    with local.http.app.state.engine.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema) == []


def test_a_restart_embeds_nothing(tmp_path, embedded):
    with TestClient(create_app(Settings(data_dir=tmp_path)), "http://localhost") as http:
        collection = Api(http).collection(records(walks(50)), preset="plain")
    embedded.clear()
    with TestClient(create_app(Settings(data_dir=tmp_path)), "http://localhost") as http:
        assert len(collection.through(Api(http)).search("s0")) == 10
    assert embedded == []


@pytest.mark.parametrize("first_write", [True, False])
def test_one_bad_series_fails_alone(local, embedded, first_write):
    collection = local.collection(
        () if first_write else records(walks(9, seed=1), "old"), preset="plain"
    )
    rows = walks(12)
    rows[5, 0] = 666
    problem = collection.upsert(records(rows), status=503)
    assert (problem["code"], problem["series"]) == ("embedding_failed", "s5")
    assert collection.wait_ready()["failed"] == 1
    assert [s["error"] for s in collection.listing() if s["state"] == "failed"] == [
        "ValueError: cursed"
    ]
    assert {*ids(records(rows))} - {*ids(collection.search("s0", k=50))} == {"s0", "s5"}
    collection.upsert([{"id": "s5", "values": [1, 2]}])
    assert collection.describe()["failed"] == 0


def hold(monkeypatch, owner, name):
    """Make a function wait. Returns the events that say it was called, and that let it go on."""
    function, started, resume = getattr(owner, name), threading.Event(), threading.Event()

    def held(*arguments):
        started.set()
        resume.wait(60)
        return function(*arguments)

    monkeypatch.setattr(owner, name, held)
    return started, resume


def test_a_cancelled_build_is_never_swapped_in(local, monkeypatch):
    collection = local.collection(records(walks(30)), preset="plain")
    generation = collection.describe()["generation"]
    started, resume = hold(monkeypatch, building, "build_graph")
    job = collection.start("build")
    assert started.wait(60)
    running = local.call("GET", f"/jobs/{job['id']}")
    assert (running["state"], 0 < running["progress"] < 1) == ("running", True)
    assert local.call("POST", f"/jobs/{job['id']}/cancel")["state"] == "cancelled"
    resume.set()
    # The lane takes this job only after it has let go of the cancelled one.
    local.collection(records(walks(3)), preset="plain")
    assert local.wait_job(job)["state"] == "cancelled"
    assert collection.wait_ready()["generation"] == generation
    assert len(collection.search("s0")) == 10


def test_the_series_of_a_cancelled_job_stay_stored_and_can_be_sent_again(local, monkeypatch):
    collection, new = local.collection(records(walks(3)), preset="plain"), records([[1, 2]], "new")
    started, resume = hold(monkeypatch, Embedder, "embed")
    collection.upsert_later(new)
    assert started.wait(60)
    (job,) = collection.jobs(state="running")
    local.call("POST", f"/jobs/{job['id']}/cancel")
    resume.set()
    assert collection.wait_ready()["failed"] == 1
    assert collection.series("GET", "new0")["values"] == [1, 2]
    collection.upsert(new)
    assert ids(collection.search([1, 2], k=1)) == ["new0"]


def test_writes_and_searches_go_on_during_a_build(local, monkeypatch):
    collection = local.collection(records(walks(100)), preset="fast")
    generation = collection.describe()["generation"]
    started, resume = hold(monkeypatch, building, "build_graph")
    collection.upsert(records(walks(50, seed=1), "more"))
    assert started.wait(60)
    (during,) = records(walks(1, seed=2), "during")
    collection.upsert([during])
    collection.delete("s0")
    before = collection.search(during["values"], k=200)
    assert (collection.describe()["generation"], collection.describe()["ready"]) == (
        generation,
        False,
    )
    resume.set()
    assert collection.wait_ready()["generation"] == generation + 1
    after = collection.search(during["values"], k=200)
    assert before[0]["id"] == after[0]["id"] == "during0"
    assert sorted(ids(before)) == sorted(ids(after)) == sorted(ids(collection.listing()))


def test_searches_see_writes_while_a_large_generation_loads(local, monkeypatch):
    monkeypatch.setattr(replicas, "QUICK_LOAD", 10)
    collection = local.collection(records(walks(1700)), preset="plain")
    built, finish = hold(monkeypatch, building, "build_graph")
    collection.upsert(records(walks(100, seed=1), "more"))
    assert built.wait(60)
    generation = collection.describe()["generation"]
    assert ids(collection.search(walks(1)[0], k=1)) == ["s0"]
    collection.delete("s0")
    loading, resume = hold(monkeypatch, replicas.Replicas, "load")
    finish.set()
    eventually(lambda: collection.describe()["generation"] > generation)
    assert loading.wait(60)
    collection.upsert(records(walks(1, seed=2), "late"))
    during = collection.search(walks(1, seed=2)[0], k=2000)
    assert (during[0]["id"], len(during), "s0" in ids(during)) == ("late0", 1800, False)
    assert not collection.describe()["ready"]
    resume.set()
    collection.wait_ready()
    assert collection.search(walks(1, seed=2)[0], k=2000) == during


def test_new_settings_serve_only_once_they_are_built(local, monkeypatch):
    collection = local.collection(records(walks(40)), preset="plain")
    before = collection.search("s0")
    started, resume = hold(monkeypatch, building, "build_graph")
    changed = collection.call("PATCH", body={"preset": "fast"})
    assert (changed["preset"], changed["ready"]) == ("fast", False)
    assert started.wait(60)
    assert collection.search("s0") == before
    collection.upsert(records(walks(1, seed=1), "during"))
    resume.set()
    collection.wait_ready()
    assert collection.search("s0") != before
    assert "during0" in ids(collection.search("s0", k=50, rerank=True))


def test_a_change_of_reranker_embeds_nothing(local, embedded):
    collection = local.collection(records(walks(60)), preset="plain")
    direct = collection.search("s0", k=59)
    embedded.clear()
    collection.change(reranker={"method": "lhrr"})
    assert ids(collection.search("s0", k=59)) != ids(direct)
    assert collection.search("s0", k=59, rerank=False) == direct
    assert embedded == []


def test_an_analysis_outlives_deletes_and_can_be_cancelled(local, monkeypatch):
    collection = local.collection(shapes(8), preset="plain")
    started, resume = hold(monkeypatch, Snapshot, "embedded")
    job = collection.start("evaluate", views=[{"kind": "quantiles"}], rerankers=[])
    queued = local.call("POST", "/rerank", {"inputs": [{"lists": [[0], [1]]}]}, status=202)
    assert started.wait(60)
    assert local.call("GET", f"/jobs/{job['id']}/result", status=409)["code"] == "no_result"
    assert local.call("DELETE", f"/jobs/{job['id']}", status=409)["code"] == "job_active"
    assert local.call("POST", f"/jobs/{queued['id']}/cancel")["state"] == "cancelled"
    collection.call("POST", "/delete", {"filter": [{"field": "label", "eq": "saw"}]})
    resume.set()
    assert local.result(job)["items"][0]["map"] > 0.5


@pytest.mark.parametrize("kind", ["classify", "cluster"])
def test_series_deleted_while_a_job_runs_leave_a_sound_result(local, monkeypatch, kind):
    hidden = [series | {"label": None} for series in shapes(3, seed=1)]
    collection = local.collection(shapes(8) + hidden, views=[{"kind": "quantiles"}])
    started, resume = hold(monkeypatch, Embedded, "by_digest")
    job = collection.start(kind)
    assert started.wait(60)
    collection.call("POST", "/delete", {"ids": ["saw-0-0", hidden[0]["id"]]})
    resume.set()
    result = local.result(job)
    if kind == "classify":
        assert (result["labelled"], ids(result["items"])) == (31, ids(hidden[1:]))
    else:
        assert sum(cluster["size"] for cluster in result["clusters"]) == len(result["items"]) == 44


def test_a_failed_build_is_reported_and_the_old_generation_serves(local, monkeypatch):
    collection = local.collection(records(walks(20)), preset="plain")
    with monkeypatch.context() as patch:
        patch.setattr(building, "build_graph", lambda *_: 1 / 0)
        collection.upsert(records(walks(20, seed=1), "more"))
        assert "ZeroDivisionError" in eventually(lambda: collection.describe()["build_error"])
    assert not collection.describe()["ready"]
    assert len(collection.search("s0", k=50)) == 39
    collection.delete("s1")
    assert collection.wait_ready()["build_error"] is None


def test_embedding_work_stays_proportional_to_what_was_written(local, embedded):
    collection, series = local.collection(preset="plain"), records(walks(12_000, 8))
    for start in range(0, len(series), 200):
        collection.upsert(series[start : start + 200])
    collection.wait_ready()
    assert len(series) <= sum(embedded) < 3 * len(series)
