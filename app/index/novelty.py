"""How unusual a series is: its distance to its neighbours, as a quantile of what is usual."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from app.index.subset import Subset
from app.index.vectors import Vectors
from app.methods.arrays import Floats, Ints

NEIGHBOURS, SAMPLE = 5, 1000


class Novelty:
    def __init__(self, usual: Floats) -> None:
        self.usual = np.sort(usual)

    @classmethod
    def among(cls, vectors: Vectors, reference: Subset, digests: Ints) -> Self:
        rows = reference.rows
        if len(rows) > SAMPLE:
            rows = rows[digests[rows].argpartition(SAMPLE)[:SAMPLE]]
        return cls(isolation(vectors, reference, vectors.array[rows], rows.tolist()))

    def quantiles(self, isolations: Floats) -> Floats:
        """The share of the reference that is less isolated. Ties count half."""
        below, through = (self.usual.searchsorted(isolations, side) for side in ("left", "right"))
        return (below + through) / (2 * len(self.usual))


def isolation(vectors: Vectors, among: Subset, queries: Floats, own_rows: Sequence[int]) -> Floats:
    """Each query's mean distance to its nearest rows, apart from its own."""
    count = max(1, min(NEIGHBOURS, among.size - 1))
    found = vectors.nearest(queries, count + 1, among, exact=False).each()
    nearest = (
        np.sort(d[rows != own])[:count] for (rows, d, _), own in zip(found, own_rows, strict=True)
    )
    return np.array([distances.sum() / count for distances in nearest])
