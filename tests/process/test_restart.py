from tests.support.client import ids
from tests.support.data import records, shapes, walks
from tests.support.processes import Server


def test_a_restart_serves_the_same_answers_without_redoing_work(tmp_path):
    queries = [series["values"] for series in shapes(2, seed=2)] + ["sine-1-0"]
    with Server(tmp_path, NUMBA_DEBUG_CACHE=1, PYTHONUNBUFFERED=1) as server:
        collection = server.api.collection(shapes(50))
        collection.search("sine-0-1")
        collection.upsert(shapes(1, seed=1))
        collection.delete("sine-0-0")
        described, answers = collection.wait_ready(), collection.search_batch(queries, k=50)
        server.kill()
        first_run = len(server.output())

        server.start()
        assert collection.describe() == described
        assert collection.search_batch(queries, k=50) == answers
        assert collection.describe() == described
        server.api.collection(shapes(10, seed=3))
        assert "data loaded from" in server.output()[first_run:]
        assert "data saved to" not in server.output()[first_run:]


def test_acknowledged_series_become_searchable_after_a_crash(tmp_path):
    series = records(walks(1500, 64))
    with Server(tmp_path, RHYME_LEASE_SECONDS=1) as server:
        collection = server.api.collection(preset="fast")
        collection.upsert_later(series)
        server.kill()
        server.start()
        assert collection.wait_ready()["failed"] == 0
        assert sorted(ids(collection.search(series[0]["values"], k=2000))) == sorted(ids(series))
