"""A metric applied to stored series: all its distances, or exactly the nearest by fewer."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from app.errors import Invalid
from app.limits import MAX_METRIC_STEPS
from app.methods.arrays import Floats, Ints, Mask
from app.methods.intake import Layout
from app.methods.metrics import Metric, Term
from app.methods.metrics.shapes import Shapes, shape_of
from app.methods.series import Series

# Series whose pairs give a balanced term's median.
BALANCING_SAMPLE = 48
FIRST_ROUND, GROWTH = 128, 4

# A query in the form of each term.
Query = Sequence[Floats]


def queries_of(
    metric: Metric,
    layout: Layout,
    series: Callable[[], Iterable[Series]],
    vectors: Callable[[], Floats],
) -> list[Query]:
    """Asks either for the series or for their vectors."""
    if forms := metric.series_forms():
        return [[shape_of(layout, form, one) for form in forms] for one in series()]
    return [[vector[None]] for vector in vectors()]


class Stored(NamedTuple):
    """Row by row. `digests` order the rows at random."""

    vectors: Floats
    digests: Ints
    live: Mask
    # For each of a metric's `series_forms`, and the names of their channels.
    shapes: Sequence[Shapes]
    channels: Sequence[str]


class Comparison:
    def __init__(self, metric: Metric, stored: Stored, named: Sequence[str] = ()) -> None:
        """Compares the named channels, or else all. A vector counts as one channel."""
        vectors, digests, live, shapes, names = stored
        if not metric.series_forms():
            shapes, names, named = [Shapes.of_vectors(vectors)], [""], ()
        self._terms, self._shapes, self._width = metric.terms(), shapes, len(names)
        self._channels = np.array(sorted(map(names.index, set(named or names))))
        self.present = live & np.all([held.lengths[: len(digests)] > 0 for held in shapes], axis=0)
        self._weights = [
            term.weight / (self._median(n, digests) if term.balanced else 1)
            for n, term in enumerate(self._terms)
        ]

    def stored(self, row: int) -> Query:
        return [held.row(row, self._width) for held in self._shapes]

    def steps(self, queries: Sequence[Query], rows: Ints) -> float:
        steps = 0.0
        for n, (term, held) in enumerate(zip(self._terms, self._shapes, strict=True)):
            length = int(np.mean([query[n].shape[1] for query in queries]))
            steps += term.measure.steps(length, held.lengths[rows])
        return steps * len(queries) * len(self._channels)

    def distances(self, query: Query, rows: Ints, limit: float = np.inf) -> Floats:
        """Those beyond `limit` may be given as infinite."""
        total = np.zeros(len(rows))
        for term, weight, ours, held in self._parts(query):
            total += weight * term.measure.distances(
                ours, held, self._channels, rows, limit / weight
            )
        return total

    def nearest(self, query: Query, count: int, rows: Ints) -> tuple[Ints, Floats, float]:
        """The `count` nearest rows with any ties, their distances, and a bound on the others."""
        rows = rows[self.present[rows]]
        if len(rows) <= count:
            return rows, self.distances(query, rows), np.inf
        bounds = np.zeros(len(rows))
        for term, weight, ours, held in self._parts(query):
            bounds += weight * term.measure.lower_bounds(ours, held, self._channels, rows)
        best, found, limit, size = rows[:0], bounds[:0], np.inf, max(FIRST_ROUND, count)
        while len(rows):
            # The most promising go first, and soon leave the limit too low for most others.
            last = min(size, len(rows)) - 1
            now = bounds <= np.partition(bounds, last)[last]
            best = np.append(best, rows[now])
            found = np.append(found, self.distances(query, rows[now], limit))
            limit = float(np.partition(found, count - 1)[count - 1])
            best, found = best[found <= limit], found[found <= limit]
            waiting, size = ~now & (bounds <= limit), size * GROWTH
            rows, bounds = rows[waiting], bounds[waiting]
        return best, found, float(np.nextafter(limit, np.inf))

    def _parts(self, query: Query) -> list[tuple[Term, float, Floats, Shapes]]:
        return list(zip(self._terms, self._weights, query, self._shapes, strict=True))

    def _median(self, n: int, digests: Ints) -> float:
        rows, held, measure = np.flatnonzero(self.present), self._shapes[n], self._terms[n].measure
        rows = rows[np.unique(digests[rows], return_index=True)[1][:BALANCING_SAMPLE]]
        check_steps(measure.steps(int(held.lengths[rows].sum()), held.lengths[rows]) / 2)
        pairs = [
            measure.distances(held.row(row, self._width), held, self._channels, rows[:i], np.inf)
            for i, row in enumerate(rows.tolist())
        ]
        return float(len(rows) > 1 and np.median(np.concatenate(pairs))) or 1.0


def check_steps(steps: float, limit: float = MAX_METRIC_STEPS) -> None:
    if steps > limit:
        detail = (
            f"This metric would take {steps:.1e} steps, and the limit is {limit:.0e}. "
            "Use a narrower window, a filter or fewer queries."
        )
        raise Invalid("limit_exceeded", detail, field="metric")
