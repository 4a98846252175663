from functools import partial
from typing import get_args

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from app.methods.metrics.euclidean import euclidean
from app.methods.ordering import ascending, descending
from app.methods.rerank import BfsTree, Lhrr, Method, Rdpac, Rfe, base
from app.methods.rerank.context import Context, mixture_weights
from app.methods.rerank.lists import with_self_first
from tests.methods import dense_rerankers as dense
from tests.support.data import clustered_lists

TWINS = [
    (Rdpac(method="rdpac", decay=0.7, iterations=9), partial(dense.rdpac, decay=0.7, iterations=9)),
    (Lhrr(method="lhrr"), dense.lhrr),
    (BfsTree(method="bfstree"), dense.bfs_tree),
    (Rfe(method="rfe"), dense.rfe),
    (Rfe(method="rfe", by_embedding=True), partial(dense.rfe, by_embedding=True)),
]
METHODS = [kind(method=kind.tag()) for kind in get_args(Method)]
every_method = pytest.mark.parametrize("reranker", METHODS, ids=lambda reranker: reranker.method)


@pytest.mark.parametrize(("reranker", "twin"), TWINS, ids=lambda r: getattr(r, "method", ""))
@pytest.mark.parametrize(("count", "depth", "k"), [(30, 30, 5), (200, 41, 12)])
@pytest.mark.parametrize("sets", [1, 3])
def test_a_reranker_matches_its_dense_twin(reranker, twin, count, depth, k, sets):
    inputs = [clustered_lists(count, depth, seed)[0] for seed in range(sets)]
    found, expected = reranker.model_copy(update={"neighbours": k}).rerank(*inputs), twin(inputs, k)
    # Rounding may swap a near tie.
    assert (found == expected).mean() > 0.97
    assert (inputs[0] == expected).mean() < 0.5


@every_method
def test_fusion_ignores_the_order_of_its_inputs_and_beats_each(reranker):
    inputs, (classes, *_) = zip(*(clustered_lists(300, 60, seed) for seed in range(3)), strict=True)
    fused = reranker.rerank(*inputs)
    np.testing.assert_array_equal(fused, reranker.rerank(*reversed(inputs)))
    precisions = [(classes[ranked] == classes[:, None]).mean() for ranked in (fused, *inputs)]
    assert precisions[0] > max(precisions[1:]) + 0.02


@every_method
def test_renumbering_for_the_cache_changes_only_ties(reranker, monkeypatch):
    lists = clustered_lists(400, 40)[0]
    expected = reranker.rerank(lists)
    monkeypatch.setattr(base, "CACHED_LISTS", 100)
    assert (reranker.rerank(lists) == expected).mean() > 0.98


@every_method
@pytest.mark.parametrize(("count", "depth"), [(1, 1), (2, 2), (3, 3), (9, 2), (50, 7), (50, 50)])
def test_tiny_random_and_tied_lists_stay_well_formed(reranker, count, depth):
    random = np.random.default_rng(0)
    for distances in (random.random((count, count)), np.zeros((count, count))):
        lists = with_self_first(distances.argsort(kind="stable")[:, :depth])
        for found in (reranker.rerank(lists), reranker.rerank(lists, lists)):
            assert found[:, 0].tolist() == list(range(count))
            assert all(len({*row} & {*range(count)}) == depth for row in found.tolist())


def test_orders_match_a_stable_argsort():
    values = np.random.default_rng(0).integers(20, size=(5, 300)) ** 9.0
    np.testing.assert_array_equal(descending(values), (-values).argsort(kind="stable"))
    np.testing.assert_array_equal(ascending(values), values.argsort(kind="stable"))


def test_lists_start_with_their_owner():
    lists = with_self_first(np.array([[0, 1], [0, 1], [0, 1]]))
    assert lists.tolist() == [[0, 1], [1, 0], [2, 0]]


def test_affinities_match_dense_products():
    random, lists = np.random.default_rng(0), clustered_lists(40, 12)[0]
    nodes = np.array([*range(40), 3, 3], np.int32)
    context = Context(lists, np.ones(40), nodes)
    nearest, distances = random.integers(42, size=(6, 4)), np.sort(random.uniform(0.8, 1.3, (6, 4)))
    context.extend(nearest, distances)

    rows = np.zeros((40, 40))
    np.put_along_axis(rows, lists, (1 - np.log(np.arange(1, 13)) / np.log(13)) ** 0.7, axis=1)
    anchors = np.vstack([np.eye(40)[nodes], np.zeros((6, 40))])
    weights = mixture_weights(distances) * np.minimum(1, distances**-8)
    np.add.at(anchors, (np.arange(42, 48)[:, None], nodes[nearest]), weights)
    seeds, seed_distances = np.array([44, 3, 20]), np.array([0.5, 1.1, 1.2])
    expected = mixture_weights(np.array([0.85 * 1.1, 1.1, 1.2])) @ anchors[seeds] @ rows @ anchors.T
    expected *= anchors[seeds[0]].sum()
    expected[seeds] = np.maximum(expected[seeds], mixture_weights(seed_distances))
    expected[seeds[0]] = expected.max()

    allowed, others = np.arange(48) % 5 > 0, np.array([1, 2, 3, 4, 46, 47])
    # Twice, since a search must leave nothing behind for the next.
    for _ in range(2):
        found, affinities = context.affinities(seeds, seed_distances, others, allowed)
        assert sorted(found) == sorted({*np.flatnonzero(allowed * expected), *others})
        np.testing.assert_allclose(affinities, expected[found], rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_euclidean_matches_scipy(dtype):
    vectors, rows = (
        np.random.default_rng(0).normal(size=(20, 37)).astype(dtype),
        np.array([4, 0, 19]),
    )
    expected = cdist(vectors[:1], vectors[rows])[0]
    np.testing.assert_allclose(euclidean(vectors[0], vectors, rows, 0), expected, rtol=1e-6)
