"""From query vectors to hits.

A row's score depends on the query alone, never on k or a filter. Rows outside the query's context
score by distance only, so the best k are among the context's rows and the nearest ones. The
nearest are widened until no row beyond them could be a hit.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from app.index.attributes import Condition
from app.index.novelty import Novelty, isolation
from app.index.replica import Replica
from app.index.scans import Scan
from app.index.vectors import Nearest, Subset
from app.methods.arrays import Floats, Ints, Mask
from app.methods.metrics import Metric
from app.methods.parallel import parallel_map
from app.methods.rerank.context import SEEDS, scores
from app.store.series import Record

# Rows fetched beyond k, so that a tie or a rounding error seldom needs a second search.
SPARE = 8
WIDENING = 8
NO_ROW = -1
KEPT_NOVELTIES = 16


@dataclass(frozen=True)
class Options:
    k: int
    conditions: Sequence[Condition] = ()
    group_by: str | None = None
    max_distance: float | None = None
    exact: bool = False
    # None follows the collection.
    rerank: bool | None = None
    channels: Sequence[str] = ()
    metric: Metric | None = None
    novelty: bool = False


class Probe(NamedTuple):
    """A query's vector, or whatever a scan compares. `own_row` is left out of its hits."""

    subject: Any
    digest: int
    own_row: int = NO_ROW


class Hit(NamedTuple):
    record: Record
    score: float
    distance: float


class Ranking:
    """One request's search of a replica. The caller holds the replica's lock."""

    def __init__(self, replica: Replica, options: Options, among: Mask | None = None) -> None:
        self._replica, self._options = replica, options
        self._scan: Scan | None = None
        self._context = None if options.rerank is False else replica.context
        self._spread, self._records = replica.vectors.frame.spread, replica.attributes.records
        self._groups = replica.attributes.groups(options.group_by) if options.group_by else None
        self._allowed = replica.live
        if options.conditions or among is not None:
            matching = replica.attributes.matching(options.conditions) if among is None else among
            self._allowed = Subset(replica.live.mask & matching)

    def detach(self) -> Sequence[Record | None]:
        """Copy what writes would change, so that a long scan can do without the lock."""
        self._records, self._allowed = self._records.copy(), Subset(self._allowed.mask.copy())
        self._groups = None if self._groups is None else self._groups.copy()
        return self._records

    def scanned(self, scan: Scan, probes: Sequence[Probe]) -> list[list[Hit]]:
        """By another distance than the collection's, so nothing is re-ranked."""
        self._scan, self._context, self._spread = scan, None, 1.0
        return self.hits(probes)

    def novelties(self, probes: Sequence[Probe]) -> list[float | None]:
        """Among the series that the filter keeps, if there are at least two."""
        replica, among = self._replica, self._allowed
        if among.size < 2:
            return [None] * len(probes)
        key = repr(self._options.conditions)
        if (novelty := replica.novelties.get(key)) is None:
            if len(replica.novelties) >= KEPT_NOVELTIES:
                replica.novelties.clear()
            novelty = replica.novelties[key] = Novelty.among(
                replica.vectors, among, replica.digests.array
            )
        queries, own_rows = np.array([p.subject for p in probes]), [p.own_row for p in probes]
        return list(
            novelty.quantiles(isolation(replica.vectors, among, queries, own_rows)).tolist()
        )

    def allowed_rows(self) -> Ints:
        return np.flatnonzero(self._allowed.mask)

    def hits(self, probes: Sequence[Probe]) -> list[list[Hit]]:
        if not self._allowed.size:
            return [[] for _ in probes]
        queries = [probe.subject for probe in probes]
        found = around = self._nearest(queries, max(self._options.k, SEEDS), self._allowed)
        if self._context and self._allowed is not self._replica.live:
            # Context comes from the whole collection, whatever the filter keeps.
            around = self._nearest(queries, SEEDS, self._replica.live)
        return list(map(self._best, probes, found, around))

    def _best(self, probe: Probe, first: Nearest, around: Nearest) -> list[Hit]:
        shared, affinities = self._affinities(probe, around)
        k, threshold = self._options.k, self._options.max_distance
        for found in self._widening(probe, first, self._allowed):
            rows, distances = found.rows, found.distances
            if affinities is None:
                found_scores = scores(distances, self._spread, None)
            else:
                rows = np.concatenate([shared, rows[affinities[rows] == 0]])
                distances = self._replica.vectors.distances(probe.subject, rows)
                found_scores = scores(distances, self._spread, affinities[rows])
            best = self._order(probe, rows, distances, found_scores)[:k]
            if found.bound == np.inf or (threshold is not None and found.bound > threshold):
                break
            # A row at distance 0 has full affinity, so a bound of 0 rules nothing out.
            if len(best) == k and found.bound > 0:
                beyond = scores(found.bound, self._spread, 0.0 if self._context else None)
                if distances[best[-1]] < found.bound or found_scores[best[-1]] > beyond:
                    break
        records: Any = map(self._records.__getitem__, rows[best].tolist())
        return list(map(Hit, records, found_scores[best].tolist(), distances[best].tolist()))

    def _order(self, probe: Probe, rows: Ints, distances: Floats, scores: Floats) -> Ints:
        """Positions of the eligible rows, best first. Ties go to the query's twin, then by age."""
        eligible = rows != probe.own_row
        if self._options.max_distance is not None:
            eligible &= distances <= self._options.max_distance
        order: Ints = eligible.nonzero()[0]
        k = self._options.k
        if self._groups is None and len(order) > 8 * k:
            order = order[scores[order] >= np.partition(scores[order], -k)[-k]]
        ages = self._replica.keys.array[rows[order]]
        differs = self._replica.digests.array[rows[order]] != probe.digest
        order = order[np.lexsort((ages, differs, distances[order], -scores[order]))]
        if self._groups is not None:
            order = order[np.sort(np.unique(self._groups[rows[order]], return_index=True)[1])]
        return order

    def _affinities(self, probe: Probe, around: Nearest) -> tuple[Ints, Floats | None]:
        if self._context is None:
            return around.rows, None
        for found in self._widening(probe, around, self._replica.live):
            seeds = np.lexsort((self._replica.keys.array[found.rows], found.distances))[:SEEDS]
            if found.distances[seeds[-1]] < found.bound:
                break
        rows, affinities = self._context.affinities(found.rows[seeds], found.distances[seeds])
        return rows[self._allowed.mask[rows]], affinities

    def _widening(self, probe: Probe, found: Nearest, among: Subset) -> Iterator[Nearest]:
        while True:
            yield found
            (found,) = self._nearest([probe.subject], WIDENING * len(found.rows), among)

    def _nearest(self, queries: Sequence[Any], count: int, among: Subset) -> list[Nearest]:
        count += SPARE
        if scan := self._scan:
            rows = np.flatnonzero(among.mask)
            return parallel_map(lambda query: Nearest(*scan.nearest(query, count, rows)), queries)
        return self._replica.vectors.nearest(np.array(queries), count, among, self._options.exact)
