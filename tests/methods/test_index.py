"""The approximate index, against a scan of all distances."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from app.index.graph import Graph
from app.index.neighbours import Points
from app.index.opening import Rule, opened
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


def recall(replica, queries, among=None):
    found = Ranking(replica, Options(10), among).hits([Probe(query, 0) for query in queries])
    distances = cdist(queries, replica.vectors.array)
    truth = np.where(True if among is None else among, distances, np.inf).argsort()[:, :10]
    pairs = zip(found, truth, strict=True)
    return np.mean([len({hit.record.key for hit in hits} & {*true}) for hits, true in pairs]) / 10


@pytest.fixture(scope="module")
def graph():
    vectors = smooth(COUNT, 0)
    return Graph(Frame.of(vectors), vectors), vectors


@pytest.fixture(scope="module")
def replica(graph):
    (graph, built), late = graph, ripples(150, 1)
    keys = np.arange(COUNT + len(late))
    every = Segment(keys, keys, np.vstack([built, late]))
    replica = Replica(Frame.of(built), graph.cell_arrays(), np.float32, [every.take(keys < COUNT)])
    records = [bare_record(key, str(key), None, key) for key in keys.tolist()]
    replica.apply(Changes(1, [every.take(keys >= COUNT)], records, []))
    return replica


def test_a_shortened_index_also_finds_a_kind_that_its_axes_miss(graph, replica):
    assert 0 < graph[0].cells.axes.shape[1] <= LENGTH // 2
    assert recall(replica, smooth(100, 2)) >= 0.98
    assert recall(replica, ripples(30, 3)) >= 0.98


def test_a_filter_that_keeps_only_distant_series_finds_the_nearest_of_them(replica):
    queries = smooth(200, 4)
    assert recall(replica, queries[queries[:, 0] < 0], replica.vectors.array[:, 0] > 1) >= 0.98


def test_a_batch_gets_the_hits_of_single_searches(replica):
    probes = [Probe(query, 0) for query in np.vstack([smooth(140, 5), ripples(10, 6)])]
    ranking = Ranking(replica, Options(10))
    assert ranking.hits(probes) == [ranking.hits([probe])[0] for probe in probes]


@pytest.mark.parametrize("rule", [Rule(0.0, 50, 9999), Rule(20.0, 5, 9999), Rule(1e9, 5, 200)])
def test_cells_open_as_they_would_one_by_one(rule):
    """Whole numbers keep unequal distances far enough apart to be told from one another."""
    random = np.random.default_rng(0)
    centroids, queries = random.integers(-6, 6, (2, 150, 4)).astype(np.float32)
    sizes = random.integers(9, size=150, dtype=np.int32)
    found = opened(queries, centroids, np.square(centroids).sum(axis=1), sizes, rule)
    for cells, squares in zip(found, cdist(queries, centroids, "sqeuclidean"), strict=True):
        order = [cell for cell in squares.argsort(kind="stable") if sizes[cell]]
        nearest, expected = squares[order[0]], []
        for cell in order:
            rows = sizes[squares < squares[cell]].sum()
            within = (squares[cell] - nearest) * rows**0.5 <= rule.reach * nearest
            if rows < rule.least or (within and rows < rule.most):
                expected.append(cell)
        assert cells[cells >= 0].tolist() == expected


def test_a_large_builds_lists_are_nearly_exact(graph):
    graph, vectors = graph
    assert (
        graph.direct(10)[0][:200] == cdist(vectors[:200], vectors).argsort()[:, :10]
    ).mean() > 0.95


@pytest.mark.parametrize("depth", [1, 7, 700])
def test_nearest_points_are_those_of_a_scan_of_the_opened_cells(depth):
    """Whole numbers make the products exact, and give many ties."""
    random = np.random.default_rng(depth)
    vectors, cells = random.integers(-9, 9, (1500, 5)).astype("f4"), random.integers(3, size=1500)
    points, queries = Points.of(Frame(np.zeros(5), 1.0), vectors, cells, 4), vectors[:600]
    squares = cdist(queries, vectors, "sqeuclidean")
    among = np.where(cells > 0, squares, np.inf)
    lists = points.nearest(queries, depth, lambda some: np.tile(np.arange(4) > 0, (len(some), 1)))
    expected = np.sort(among)[:, :depth]
    np.testing.assert_array_equal(np.take_along_axis(among, lists, axis=1), expected)
    assert all(len(set(row)) == depth for row in lists.tolist())


def test_noise_is_kept_whole():
    vectors = np.random.default_rng(0).normal(size=(COUNT, 32)).astype(np.float32)
    assert Graph(Frame.of(vectors), vectors).cells.axes.size == 0
