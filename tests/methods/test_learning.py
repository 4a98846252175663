import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import RidgeCV

from app.methods.learn import links, ridge
from app.methods.learn.study import folds_of
from tests.support.data import clustered_lists

LISTS, CLASSES = clustered_lists(150, 16)


@pytest.mark.parametrize("width", [10, 400])
def test_ridge_matches_scikit_learn_up_to_its_sharpness(width):
    design = np.random.default_rng(0).normal(size=(150, width)) + CLASSES[:, None] * (
        np.arange(width) < 5
    )
    design = (design / width**0.5).astype(np.float32)
    found = ridge.Ridge.fit(design, CLASSES, 4).weights
    expected = RidgeCV(ridge.PENALTIES).fit(design.astype(float), np.eye(4)[CLASSES]).coef_.T
    np.testing.assert_allclose(
        found / np.abs(found).max(), expected / np.abs(expected).max(), atol=1e-3
    )


def test_a_few_rows_are_not_penalised_until_they_are_forgotten():
    design = (np.random.default_rng(0).normal(size=(6, 400)) / 20).astype(np.float32)
    targets = np.arange(6) % 3
    logits = ridge.Ridge.fit(design, targets, 3).logits(design)
    assert softmax(logits, axis=1)[np.arange(6), targets].min() > 0.4


def test_the_random_field_solves_its_equations():
    graph, known = links.link_matrix(LISTS), np.eye(4)[CLASSES] * (np.arange(150) < 12)[:, None]
    dense = graph.toarray()
    expected = np.linalg.solve((np.diag(dense.sum(axis=1)) - dense)[12:, 12:], dense[12:] @ known)
    np.testing.assert_allclose(links.harmonic(graph, known)[12:], expected, atol=1e-4)


def test_diffusion_coordinates_match_a_dense_decomposition():
    graph = links.link_matrix(LISTS)
    scales = graph.sum(axis=1) ** -0.5
    values, vectors = np.linalg.eigh(graph.toarray() * scales * scales[:, None])
    expected = (vectors / (1 - 0.99 * values))[:, -20:]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    found = links.diffusion_coordinates(graph, 20)
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=0.01)


def test_folds_spread_each_class_and_keep_groups_whole():
    folds = folds_of(CLASSES, None, 5, seed=0)
    assert all(np.ptp(np.bincount(folds[c == CLASSES])) <= 1 for c in range(4))
    assert (
        np.ptp(folds_of(CLASSES, np.arange(150) // 10, 5, seed=0).reshape(15, 10), axis=1) == 0
    ).all()
    assert (folds_of(CLASSES, 0 * CLASSES, 5, seed=0) == -1).all()
