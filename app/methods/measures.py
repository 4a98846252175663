"""How good a ranked list is."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from app.methods.arrays import Ints, Mask
from app.methods.parallel import parallel_map


class Measures(NamedTuple):
    map: float
    precision: float
    recall: float
    first_hit: float


class Truth:
    """A hit is relevant if it has the query's label. Unlabelled hits count neither way."""

    def __init__(self, classes: Ints, groups: Ints) -> None:
        self._classes, self._groups = classes, groups

    def answerable(self) -> list[int]:
        """The rows that have something to find outside their own group."""
        _, pairs = np.unique([self._classes, self._groups], axis=1, return_inverse=True)
        others = np.bincount(self._classes + 1)[self._classes + 1] - np.bincount(pairs)[pairs]
        rows: list[int] = np.flatnonzero((self._classes >= 0) & (others > 0)).tolist()
        return rows

    def mean_measures(
        self, queries: Sequence[int], order_for: Callable[[int], Ints], k: int
    ) -> Measures:
        def of(row: int) -> Measures:
            order = order_for(row)
            classes = self._classes[order]
            counted = (classes >= 0) & (self._groups[order] != self._groups[row])
            return measures(classes[counted] == self._classes[row], k)

        return Measures(*np.mean(parallel_map(of, queries), axis=0).tolist())


def measures(relevant: Mask, k: int) -> Measures:
    """Of one whole list, in which at least one item is relevant."""
    ranks = np.flatnonzero(relevant) + 1
    found = int(np.count_nonzero(relevant[:k]))
    average = float((np.arange(1, len(ranks) + 1) / ranks).mean())
    return Measures(average, found / len(relevant[:k]), found / len(ranks), float(relevant[0]))
