"""From query vectors to hits.

A row's score depends on the query alone, never on k or a filter. Rows outside the query's context
score by distance only, so the best k are among the context's rows and the nearest ones. The
nearest are widened until no row beyond them could be a hit.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np

from app.index.attributes import Condition
from app.index.choosing import NO_GROUPS, best_first
from app.index.novelty import Novelty, isolation
from app.index.replica import KEPT_FILTERS, Replica
from app.index.scans import Scan
from app.index.vectors import Nearest, Subset
from app.methods.arrays import Floats, Ints, Mask
from app.methods.metrics import Metric
from app.methods.parallel import parallel_map
from app.methods.rerank.context import SEEDS, scores
from app.store.series import Record

# Rows fetched beyond k, so that a tie or a rounding error seldom needs a second search.
SPARE = 4
WIDENING = 8
NO_ROW = -1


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
    # Raise `NotBrief` instead of fetching more rows than at first.
    brief: bool = False


class NotBrief(Exception):
    pass


class Probe(NamedTuple):
    """A query's vector, or whatever a scan compares. `own_row` is left out of its hits."""

    subject: Any
    digest: int
    own_row: int = NO_ROW


class Hit(msgspec.Struct, gc=False):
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
        self._allowed = (
            replica.matching(options.conditions)
            if among is None
            else Subset(replica.live.mask & among)
        )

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
            if len(replica.novelties) >= KEPT_FILTERS:
                replica.novelties.clear()
            novelty = replica.novelties[key] = Novelty.among(
                replica.vectors, among, replica.digests.array
            )
        queries, own_rows = np.array([p.subject for p in probes]), [p.own_row for p in probes]
        return list(
            novelty.quantiles(isolation(replica.vectors, among, queries, own_rows)).tolist()
        )

    def allowed_rows(self) -> Ints:
        return self._allowed.rows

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
        seeds = self._seeds(probe, around) if self._context else None
        replica, k, threshold = self._replica, self._options.k, self._options.max_distance
        threshold = np.inf if threshold is None else float(threshold)
        for rows, distances, bound in self._widening(probe, first, self._allowed):
            affinities = None
            if self._context and seeds:
                rows, affinities = self._context.affinities(*seeds, rows, self._allowed.mask)
                distances = replica.vectors.distances(probe.subject, rows)
            rows, distances, found_scores = best_first(
                rows,
                distances,
                scores(distances, self._spread, affinities),
                probe.own_row,
                probe.digest,
                k,
                threshold,
                replica.digests.array,
                replica.keys.array,
                NO_GROUPS if self._groups is None else self._groups[rows],
            )
            if bound == np.inf or bound > threshold:
                break
            # A row at distance 0 has full affinity, so a bound of 0 rules nothing out.
            if len(rows) == k and bound > 0:
                if distances[-1] < bound:
                    break
                if found_scores[-1] > scores(bound, self._spread, 0.0 if self._context else None):
                    break
        records: Any = map(self._records.__getitem__, rows.tolist())
        return list(map(Hit, records, found_scores.tolist(), distances.tolist()))

    def _seeds(self, probe: Probe, around: Nearest) -> tuple[Ints, Floats]:
        for found in self._widening(probe, around, self._replica.live):
            seeds = np.lexsort((self._replica.keys.array[found.rows], found.distances))[:SEEDS]
            if found.distances[seeds[-1]] < found.bound:
                break
        return found.rows[seeds], found.distances[seeds]

    def _widening(self, probe: Probe, found: Nearest, among: Subset) -> Iterator[Nearest]:
        while True:
            yield found
            if self._options.brief:
                raise NotBrief
            (found,) = self._nearest([probe.subject], WIDENING * len(found.rows), among)

    def _nearest(self, queries: Sequence[Any], count: int, among: Subset) -> list[Nearest]:
        count += SPARE
        if scan := self._scan:
            return parallel_map(lambda one: Nearest(*scan.nearest(one, count, among.rows)), queries)
        return self._replica.vectors.nearest(np.array(queries), count, among, self._options.exact)
