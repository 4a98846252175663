"""The approximate index, against a scan of all distances."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from app.index.graph import Graph
from app.index.neighbours import Points
from app.index.ranking import Options, Probe, Ranking
from app.index.replica import Changes, Replica
from app.methods.frame import Frame
from app.service.reference import bare_record
from app.store.generations import Segment
from tests.support.data import walks, z_normalised

COUNT, LENGTH = 21_000, 96


def ripples(count, seed):
    """Alike but for their fastest changes, which say nothing about walks."""
    noise = np.random.default_rng(seed).normal(size=(count, LENGTH))
    return z_normalised(np.diff(noise, 4, append=noise[:, :4])).astype(np.float32)


def smooth(count, seed):
    return z_normalised(walks(count, LENGTH, seed).cumsum(axis=1)).astype(np.float32)


def recall(replica, queries):
    found = Ranking(replica, Options(10)).hits([Probe(query, 0) for query in queries])
    truth = cdist(queries, replica.vectors.array).argsort()[:, :10]
    pairs = zip(found, truth, strict=True)
    return np.mean([len({hit.record.key for hit in hits} & {*true}) for hits, true in pairs]) / 10


@pytest.fixture(scope="module")
def graph():
    vectors = smooth(COUNT, 0)
    return Graph(Frame.of(vectors), vectors), vectors


def test_a_shortened_index_also_finds_a_kind_that_its_axes_miss(graph):
    (graph, built), late = graph, ripples(150, 1)
    assert 0 < graph.cells.axes.shape[1] <= LENGTH // 2
    keys = np.arange(COUNT + len(late))
    every = Segment(keys, keys, np.vstack([built, late]))
    replica = Replica(Frame.of(built), graph.cell_arrays(), np.float32, [every.take(keys < COUNT)])
    records = [bare_record(key, str(key), None, key) for key in keys.tolist()]
    replica.apply(Changes(1, [every.take(keys >= COUNT)], records, []))
    assert recall(replica, smooth(100, 2)) >= 0.98
    assert recall(replica, ripples(30, 3)) >= 0.98


def test_a_large_builds_lists_are_nearly_exact(graph):
    graph, vectors = graph
    assert (
        graph.direct(10)[0][:200] == cdist(vectors[:200], vectors).argsort()[:, :10]
    ).mean() > 0.95


@pytest.mark.parametrize("depth", [1, 7, 700, 1500])
def test_nearest_points_are_those_of_a_scan_of_the_opened_cells(depth):
    """Whole numbers make the products exact, and give many ties."""
    random = np.random.default_rng(depth)
    vectors, cells = random.integers(-9, 9, (1500, 5)).astype("f4"), random.integers(3, size=1500)
    points, queries = Points.of(Frame(np.zeros(5), 1.0), vectors, cells, 4), vectors[:600]
    squares = cdist(queries, vectors, "sqeuclidean")
    # With too few points in its cells, a query has to search all.
    among = squares if depth > (cells > 0).sum() else np.where(cells > 0, squares, np.inf)
    lists = points.nearest(queries, depth, lambda some: np.tile(np.arange(4) > 0, (len(some), 1)))
    expected = np.sort(among)[:, :depth]
    np.testing.assert_array_equal(np.take_along_axis(among, lists, axis=1), expected)
    assert all(len(set(row)) == depth for row in lists.tolist())


def test_noise_is_kept_whole():
    vectors = np.random.default_rng(0).normal(size=(COUNT, 32)).astype(np.float32)
    assert Graph(Frame.of(vectors), vectors).cells.axes.size == 0
