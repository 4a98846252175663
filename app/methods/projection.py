"""Linear maps from many features to a short vector, learned without labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.methods.arrays import Arrays, Floats
from app.methods.parallel import kernel

VIEW_DIMENSIONS = 48
JOINED_DIMENSIONS = 128
# Added to each feature's deviation, as a share of the mean one: a nearly constant feature is noise.
DEVIATION_FLOOR = 0.1
WHITENING_ROUNDS = 2
# Of the joined views, and of one view alone.
WHITENING_SHRINKAGE, VIEW_SHRINKAGE = 0.2, 0.1
# Neighbours per series, as a multiple of the root of the sample's size.
NEIGHBOUR_SHARE = 0.3


@dataclass(frozen=True)
class Projection:
    """Centres, multiplies, and scales the result to length 1."""

    centre: Floats
    matrix: Floats

    @classmethod
    def of(cls, centre: Floats, matrix: Floats) -> Self:
        return cls(centre.astype(np.float32), np.ascontiguousarray(matrix, np.float32))

    def __call__(self, features: Floats) -> Floats:
        return unit_rows((features - self.centre) @ self.matrix)

    def arrays(self) -> Arrays:
        return {"centre": self.centre, "matrix": self.matrix}


@kernel
def unit_rows(vectors: Floats) -> Floats:
    """Scale each row to length 1. A zero row stays zero."""
    scaled = np.zeros_like(vectors)
    for i in range(len(vectors)):
        square = 0.0
        for value in vectors[i]:
            square += np.float64(value) ** 2
        for column in range(vectors.shape[1] if square > 0 else 0):
            scaled[i, column] = vectors[i, column] / np.sqrt(square)
    return scaled


def principal_projection(features: Floats, standardise: bool) -> Projection:
    """Onto the leading principal components of one view."""
    # Importing scikit-learn takes a second, which a start need not wait for.
    from sklearn.utils.extmath import randomized_svd

    centre = features.mean(axis=0)
    centred = features - centre
    deviations = centred.std(axis=0) if standardise else np.ones_like(centre)
    deviations += DEVIATION_FLOOR * deviations.mean() or 1
    centred /= deviations
    count = min(VIEW_DIMENSIONS, *centred.shape)
    _, _, axes = randomized_svd(centred, count, n_iter=3, random_state=0)
    return Projection.of(centre, axes.T / deviations[:, None])


def whitened_projection(features: Floats, standardise: bool) -> Projection:
    """The same, then whitened by the view's own neighbours. The two maps make one matrix."""
    principal = principal_projection(features, standardise)
    components = (features - principal.centre) @ principal.matrix
    if not components.any():
        return principal
    whitening = neighbour_whitening(components / np.abs(components).max(), VIEW_SHRINKAGE)
    return Projection.of(principal.centre, principal.matrix @ whitening.matrix)


def neighbour_whitening(joined: Floats, shrinkage: float = WHITENING_SHRINKAGE) -> Projection:
    """Shrinks the directions in which near neighbours differ.

    Near neighbours are mostly the same kind of thing, so what separates them is mostly noise,
    phase or warping. Whitening by the covariance of their differences is discriminant analysis
    with neighbours standing in for classes. It also weights the views for this collection.
    """
    centre = joined.mean(axis=0)
    centred = projected = joined - centre
    for _ in range(WHITENING_ROUNDS):
        variances, axes = np.linalg.eigh(_neighbour_covariance(centred, unit_rows(projected)))
        variances = np.maximum(variances, 1e-12)
        floor = shrinkage * np.square(variances).sum() / variances.sum()
        whitening = axes / np.sqrt(variances + floor)
        whitened = centred @ whitening
        _, directions = np.linalg.eigh(whitened.T @ whitened)
        matrix = whitening @ directions[:, -JOINED_DIMENSIONS:]
        projected = (centred @ matrix).astype(np.float32)
    return Projection.of(centre, matrix)


def _neighbour_covariance(vectors: Floats, judged_by: Floats) -> Floats:
    similarities = judged_by @ judged_by.T
    np.fill_diagonal(similarities, -np.inf)
    count = max(2, round(NEIGHBOUR_SHARE * np.sqrt(len(vectors))))
    neighbours = np.argpartition(similarities, -count, axis=1)[:, -count:]
    differences = (vectors[:, None] - vectors[neighbours]).reshape(-1, vectors.shape[1])
    return (differences.T @ differences).astype(np.float64) / len(differences)
