"""What searches keep in memory stays within a budget, which changes no answer."""

import numpy as np
import pytest

from app.methods.metrics import Dtw
from app.methods.series import Channel, Series
from app.service import recordings, subsequences
from app.service.engine import Engine
from app.service.kept import Kept
from app.settings import Settings
from tests.api.test_recordings import append, matches
from tests.support.data import records, walks

ROWS, (PATTERN,) = walks(20, 500), walks(1, 30, seed=1)


@pytest.fixture
def engine(sqlite_api, sqlite_folder, monkeypatch):
    """On the server's database, with no memory to spare."""
    monkeypatch.setattr(Kept, "budget", Kept.budget)
    engine = Engine(Settings(data_dir=sqlite_folder, cache_mb=0))
    yield engine
    engine.close()


def test_caches_share_the_budget_and_the_longest_unused_gives_way(monkeypatch):
    monkeypatch.setattr(Kept, "budget", 10)
    first, second, third = (Kept(len) for _ in range(3))
    first.put({0: "aaaa"})
    second.put({0: "bbbb"})
    first.get([0])
    third.put({0: "cccc"})
    assert [cache.get([0]) for cache in (first, second, third)] == [["aaaa"], [None], ["cccc"]]
    first.put(dict.fromkeys(range(50), "aa"))
    assert (len(first), len(third)) == (5, 0)
    second.put({0: "far too large for it"})
    assert (len(first), len(second)) == (0, 1)


def test_recordings_that_do_not_fit_are_read_again(sqlite_api, engine, monkeypatch):
    monkeypatch.setattr(recordings, "POINTS_PER_READ", 1500)
    collection = sqlite_api.collection(records(ROWS), preset="plain")
    query = Series((Channel("", PATTERN),))
    options = subsequences.Options(10, True, [], (), None, None, False)
    for offset in (500, 530):
        append(collection, offset, PATTERN + np.linspace(0, offset / 100, 30))
        hits = subsequences.search(engine, collection.name, query, options)
        expected = [(h["id"], h["start"], h["distance"]) for h in matches(collection, PATTERN)]
        assert [(hit.record.id, hit.span.start, hit.distance) for hit in hits] == expected
    assert len(engine.replicas.recordings(engine.recent.get(collection.name).id)._kept) == 1


def test_a_metric_keeps_its_series_while_others_take_their_room(sqlite_api, engine):
    collection, metric = (
        sqlite_api.collection(records(ROWS[:, :20]), preset="plain"),
        Dtw(kind="dtw"),
    )
    loaded = engine.replicas.current(engine.recent.get(collection.name))
    replica, (nearest,) = loaded.replica, collection.search("s0", k=1, metric={"kind": "dtw"})
    rows = replica.vectors.array, replica.digests.array, replica.live.mask
    for _ in range(2):
        comparison = loaded.shapes.comparison(metric, (), replica.attributes.records, *rows)
        Kept(len).put({0: "another"})
        assert len(loaded.shapes._kept) == 0
        own, other = (replica.row_of_id[name] for name in ("s0", nearest["id"]))
        assert (
            comparison.distances(comparison.stored(own), np.array([other])) == nearest["distance"]
        )
