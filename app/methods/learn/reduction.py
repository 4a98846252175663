"""Fewer dimensions, before clustering or for a plot."""

import warnings
from typing import Literal

import numpy as np
from pydantic import Field

from app.methods.arrays import Floats, Ints
from app.methods.spec import Spec

UMAP_NEIGHBOURS = 15

warnings.filterwarnings("ignore", module="umap")


class Reduction(Spec):
    method: Literal["pca", "umap"]
    dimensions: int = Field(10, ge=2, le=128)

    def reduce(self, points: Floats, lists: Ints, distances: Floats, seed: int) -> Floats:
        """Of distinct points, given their nearest neighbours. Too few for UMAP get PCA."""
        if self.method == "pca" or len(points) <= max(UMAP_NEIGHBOURS, self.dimensions) + 2:
            return principal_components(points, self.dimensions)
        from umap import UMAP

        options = {"n_neighbors": lists.shape[1], "n_components": self.dimensions, "min_dist": 0}
        known = lists.copy(), distances.astype(np.float32)
        model = UMAP(
            **options, precomputed_knn=known, force_approximation_algorithm=True, random_state=seed
        )
        reduced: Floats = model.fit_transform(points)
        return reduced


def principal_components(points: Floats, count: int) -> Floats:
    """Columns of zeros stand for those that the points lack."""
    from sklearn.utils.extmath import randomized_svd

    left, lengths, _ = randomized_svd(points - points.mean(axis=0), count, random_state=0)
    return np.pad(left * lengths, ((0, 0), (0, count - len(lengths))))
