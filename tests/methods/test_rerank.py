import numpy as np
import pytest
from scipy.spatial.distance import cdist

from app.methods.metrics.euclidean import euclidean
from app.methods.rerank import Rdpac
from app.methods.rerank.context import Context, mixture_weights
from app.methods.rerank.lists import with_self_first
from tests.methods import naive


def ranked_lists(count, depth):
    random = np.random.default_rng(count)
    points = random.normal(size=(count, 6)) + 2 * random.integers(2, size=(count, 2)).repeat(3, 1)
    return cdist(points, points).argsort()[:, :depth].astype(np.int32)


@pytest.mark.parametrize(("count", "depth", "neighbours"), [(4, 4, 25), (30, 30, 5), (200, 41, 15)])
def test_rdpac_matches_its_dense_twin(count, depth, neighbours):
    lists = ranked_lists(count, depth)
    found = Rdpac(method="rdpac", neighbours=neighbours, decay=0.6, iterations=9).rerank(lists)
    expected, scores = naive.rdpac(lists, neighbours, 0.6, 9)
    np.testing.assert_array_equal(np.sort(found), np.sort(lists))
    # Scores rather than ids, since rounding may swap a near tie.
    in_order = [np.take_along_axis(scores, order, axis=1) for order in (found, expected)]
    np.testing.assert_allclose(*in_order, rtol=1e-4, atol=1e-12)


def test_lists_start_with_their_owner():
    lists = with_self_first(np.array([[0, 1], [0, 1], [0, 1]]))
    assert lists.tolist() == [[0, 1], [1, 0], [2, 0]]


def test_affinities_match_dense_products():
    random, lists = np.random.default_rng(0), ranked_lists(40, 12)
    nodes = np.array([*range(40), 3, 3], np.int32)
    context = Context(lists, np.ones(40), nodes)
    nearest, distances = random.integers(42, size=(6, 4)), np.sort(random.uniform(0.8, 1.3, (6, 4)))
    context.extend(nearest, distances)

    rows = np.zeros((40, 40))
    np.put_along_axis(rows, lists, 1 - np.log(np.arange(1, 13)) / np.log(13), axis=1)
    anchors = np.vstack([np.eye(40)[nodes], np.zeros((6, 40))])
    weights = mixture_weights(distances) * np.minimum(1, distances**-8)
    np.add.at(anchors, (np.arange(42, 48)[:, None], nodes[nearest]), weights)
    seeds, seed_distances = np.array([44, 3, 20]), np.array([1, 1.1, 1.2])
    expected = mixture_weights(seed_distances) @ anchors[seeds] @ rows @ anchors.T
    expected[seeds] = np.maximum(expected[seeds], mixture_weights(seed_distances))

    found, affinities = context.affinities(seeds, seed_distances)
    assert sorted(found) == list(expected.nonzero()[0])
    np.testing.assert_allclose(affinities, expected, rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_euclidean_matches_scipy(dtype):
    vectors, rows = (
        np.random.default_rng(0).normal(size=(20, 37)).astype(dtype),
        np.array([4, 0, 19]),
    )
    expected = cdist(vectors[:1], vectors[rows])[0]
    np.testing.assert_allclose(euclidean(vectors[0], vectors, rows), expected, rtol=1e-6)
