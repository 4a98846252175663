import textwrap
from concurrent.futures import ThreadPoolExecutor

import redis

from app.service.embedding import QUICK_BATCH
from tests.support.client import eventually, ids
from tests.support.data import records, walks
from tests.support.processes import Server, Worker, tampered


def on_embedding(action):
    """A worker that runs `action` whenever it is about to embed `batch`, and gives up sooner."""
    patch = """
        import os, pathlib, signal, time
        from app.methods.embedder import Embedder
        from workers import runner
        runner.MAX_LOSSES = 3
        embed = Embedder.embed
        def tampered(self, batch):
        {}
            return embed(self, batch)
        Embedder.embed = tampered
    """
    body = textwrap.indent(textwrap.dedent(action), "    ")
    return tampered(textwrap.dedent(patch).format(body), "worker")


def test_a_write_through_one_api_process_is_seen_at_once_through_the_other(tmp_path, deployed):
    with (
        Worker(tmp_path, **deployed),
        Worker(tmp_path, **deployed),
        Server(tmp_path, **deployed) as one,
        Server(tmp_path, **deployed) as other,
    ):
        collection = one.api.collection(preset="plain")
        sides = collection, collection.through(other.api)

        def write(number):
            for step, series in enumerate(records(walks(15, seed=number), f"w{number}-")):
                writer, reader = sides[step % 2], sides[1 - step % 2]
                writer.upsert([series])
                assert ids(reader.search(series["values"], k=1)) == [series["id"]]
                writer.series("PATCH", series["id"], {"label": "seen"})
                assert reader.search(series["values"], k=1)[0]["label"] == "seen"
                if step % 3 == 0:
                    writer.delete(series["id"])
                    assert series["id"] not in ids(reader.search(series["values"], k=1))

        with ThreadPoolExecutor(6) as pool:
            list(pool.map(write, range(6)))
        collection.wait_ready()
        assert sides[0].search([1, 2], k=100) == sides[1].search([1, 2], k=100)
        assert len(sides[0].search([1, 2], k=100)) == 60


def test_workers_embed_one_write_side_by_side(tmp_path, deployed):
    """Each waits inside its batch until the other is inside one too."""
    meeting = tmp_path / "meeting"
    meeting.mkdir()
    command = on_embedding(f"""
        meeting = pathlib.Path({str(meeting)!r})
        (meeting / str(os.getpid())).touch()
        while len(list(meeting.iterdir())) < 2:
            time.sleep(0.01)
    """)
    with (
        Worker(tmp_path, command, **deployed),
        Worker(tmp_path, command, **deployed),
        Server(tmp_path, RHYME_WAIT_SECONDS=60, **deployed) as server,
    ):
        collection = server.api.collection(preset="plain")
        assert collection.upsert(records(walks(QUICK_BATCH + 1000, 8)))["searchable"]


def test_redis_carries_job_ids_and_a_worker_stops_cleanly(tmp_path, deployed):
    never_sweeping = "from workers.lanes import WorkLane; WorkLane.sweep = lambda _: None"
    with Server(tmp_path, **deployed) as server:
        collection = server.api.collection(preset="plain")
        collection.upsert_later(records(walks(5)))
        eventually(redis.Redis.from_url(deployed["RHYME_REDIS_URL"]).dbsize)
        assert collection.describe()["pending"] == 5
        with Worker(tmp_path, tampered(never_sweeping, "worker"), **deployed) as worker:
            eventually(lambda: collection.describe()["pending"] == 0)
            assert worker.stop() == 0


def test_work_goes_on_without_redis(tmp_path, deployed):
    with Worker(tmp_path, **deployed), Server(tmp_path, **deployed) as server:
        redis.Redis.from_url(deployed["RHYME_REDIS_URL"]).shutdown(nosave=True)
        assert len(server.api.collection(records(walks(5)), preset="plain").search("s0")) == 4


def test_a_series_that_keeps_killing_its_worker_fails_alone(tmp_path, deployed):
    command = on_embedding("if (batch.gridded == 666).any(): os.kill(os.getpid(), signal.SIGKILL)")
    with (
        Worker(tmp_path, command, RHYME_LEASE_SECONDS=1, **deployed) as worker,
        Server(tmp_path, **deployed) as server,
    ):
        collection = server.api.collection(preset="plain")
        collection.upsert_later(records([[666, 1], [1, 2]]))

        def supervised():
            if worker.process.poll() is not None:
                worker.start()
            return collection.describe()["ready"]

        eventually(supervised, 240)
        assert [series["state"] for series in collection.listing()] == ["failed", "searchable"]
        assert {job["error"] for job in collection.jobs(state="failed")} == {
            "Its worker died or stopped answering."
        }
        assert ids(collection.search([1, 2])) == ["s1"]
