"""The rows that were found near queries."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from app.methods.arrays import Floats, Ints

# Rows in no order, their exact distances, and a distance that no other row is below.
Near = tuple[Ints, Floats, float]


class Nearest(NamedTuple):
    """What is near several queries, one after another. `starts` also has the last one's end."""

    rows: Ints
    distances: Floats
    starts: Ints
    bounds: Floats

    @classmethod
    def joined(cls, parts: Sequence[Near]) -> Self:
        rows, distances, bounds = zip(*parts, strict=True)
        starts = np.cumsum([0, *map(len, rows)])
        return cls(np.concatenate(rows), np.concatenate(distances), starts, np.array(bounds))

    def each(self) -> Iterator[Near]:
        for span, bound in zip(self.spans(), self.bounds.tolist(), strict=True):
            yield self.rows[span], self.distances[span], bound

    def queries(self) -> Ints:
        """The query of each row."""
        return np.arange(len(self.bounds)).repeat(np.diff(self.starts))

    def spans(self) -> list[slice]:
        return [slice(*pair) for pair in pairwise(self.starts.tolist())]


def nearest_among(rows: Ints, distances: Floats, count: int) -> Near:
    if len(rows) <= count:
        return rows, distances, np.inf
    # Rows tied with the last are all kept, so one scan is enough however many there are.
    kept = distances <= np.partition(distances, count)[count]
    return rows[kept], distances[kept], distances.min(where=~kept, initial=np.inf)
