"""From query vectors to hits.

A row's score depends on the query alone, never on k or a filter. Rows outside the query's context
score by distance only, so the best k are among the context's rows and the nearest ones. The
nearest are widened until no row beyond them could be a hit.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from app.index.attributes import Condition
from app.index.axes import SPARE
from app.index.choosing import NO_GROUPS, best_first
from app.index.nearest import Near, Nearest
from app.index.novelty import Novelty, isolation
from app.index.replica import Replica
from app.index.scans import Scan
from app.index.subset import Subset
from app.methods.arrays import Floats, Ints, Mask
from app.methods.metrics import Metric
from app.methods.parallel import parallel_map, slices
from app.methods.rerank.context import SEEDS, Context, scores
from app.store.series import Record

WIDENING = 8
# Queries are widened and scored together until they have this many rows.
ROWS_AT_ONCE = 100_000
BRIEF_ROWS = 200
NO_ROW = -1

Choice = TypeVar("Choice")


class Options(NamedTuple):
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
    with_values: bool = False
    # Raise `NotBrief` instead of fetching very many rows.
    brief: bool = False


class NotBrief(Exception):
    pass


class Probe(NamedTuple):
    """A query's vector, or whatever a scan compares. `own_row` is left out of its hits."""

    subject: Any
    digest: int
    own_row: int = NO_ROW
    # Its nearest rows, in order, once they are known.
    seeds: Near | None = None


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
        if among.isolations is None:
            among.isolations = Novelty.among(replica.vectors, among, replica.digests.array).usual
        queries, own_rows = np.array([p.subject for p in probes]), [p.own_row for p in probes]
        isolations = isolation(replica.vectors, among, queries, own_rows)
        return list(Novelty(among.isolations).quantiles(isolations).tolist())

    def allowed_rows(self) -> Ints:
        return self._allowed.rows

    def hits(self, probes: Sequence[Probe]) -> list[list[Hit]]:
        if not (probes and self._allowed.size):
            return [[] for _ in probes]
        count, live = max(self._options.k, SEEDS), self._replica.live
        found = self._nearest(probes, count, self._allowed)
        if self._context:
            # Context comes from the whole collection, whatever the filter keeps.
            around = found if self._allowed is live else self._nearest(probes, SEEDS, live)
            seeds = self._widened(self._seeds, probes, around, SEEDS, live)
            probes = [one._replace(seeds=own) for one, own in zip(probes, seeds, strict=True)]
        return self._widened(self._hits, probes, found, count, self._allowed)

    def _widened(
        self,
        choose: Callable[[Sequence[Probe], Nearest], tuple[list[Choice], Mask]],
        probes: Sequence[Probe],
        found: Nearest,
        count: int,
        among: Subset,
    ) -> list[Choice]:
        """Each probe's choice, made again from more rows for as long as it is not settled."""
        choices, settled = choose(probes, found)
        if settled.all():
            return choices
        unsettled, count = np.flatnonzero(~settled).tolist(), WIDENING * count
        if self._options.brief and count > BRIEF_ROWS:
            raise NotBrief
        for part in slices(len(unsettled), max(1, ROWS_AT_ONCE // count)):
            some = [probes[n] for n in unsettled[part]]
            again = self._widened(choose, some, self._nearest(some, count, among), count, among)
            for n, choice in zip(unsettled[part], again, strict=True):
                choices[n] = choice
        return choices

    def _seeds(self, probes: Sequence[Probe], found: Nearest) -> tuple[list[Near], Mask]:
        best, _, settled = best_first(
            found,
            -found.distances,
            -found.bounds,
            np.array([(probe.digest, NO_ROW) for probe in probes]),
            SEEDS,
            np.inf,
            self._replica.digests.array,
            self._replica.keys.array,
            NO_GROUPS,
        )
        return list(best.each()), settled

    def _hits(self, probes: Sequence[Probe], found: Nearest) -> tuple[list[list[Hit]], Mask]:
        if self._context is None:
            return self._chosen(probes, found, None)
        chosen = [self._chosen(*run) for run in self._with_context(self._context, probes, found)]
        return [one for hits, _ in chosen for one in hits], np.concatenate([s for _, s in chosen])

    def _with_context(
        self, context: Context, probes: Sequence[Probe], found: Nearest
    ) -> Iterator[tuple[Sequence[Probe], Nearest, Floats]]:
        """Runs of probes, with the rows that share their context too, and all rows' affinities."""
        parts, shares, size = [], [], 0
        for done, (probe, (near, _, bound)) in enumerate(zip(probes, found.each(), strict=True), 1):
            assert probe.seeds
            rows, affinities = context.affinities(*probe.seeds[:2], near, self._allowed.mask)
            parts.append((rows, self._replica.vectors.distances(probe.subject, rows), bound))
            shares.append(affinities)
            size += len(rows)
            if size >= ROWS_AT_ONCE or done == len(probes):
                yield (
                    probes[done - len(parts) : done],
                    Nearest.joined(parts),
                    np.concatenate(shares),
                )
                parts, shares, size = [], [], 0

    def _chosen(
        self, probes: Sequence[Probe], found: Nearest, affinities: Floats | None
    ) -> tuple[list[list[Hit]], Mask]:
        threshold = self._options.max_distance
        best, best_scores, settled = best_first(
            found,
            scores(found.distances, self._spread, affinities),
            scores(found.bounds, self._spread, None if affinities is None else 0.0),
            np.array([(probe.digest, probe.own_row) for probe in probes]),
            self._options.k,
            np.inf if threshold is None else float(threshold),
            self._replica.digests.array,
            self._replica.keys.array,
            NO_GROUPS if self._groups is None else self._groups[found.rows],
        )
        records: Any = list(map(self._records.__getitem__, best.rows.tolist()))
        hits = list(map(Hit, records, best_scores.tolist(), best.distances.tolist()))
        return [hits[span] for span in best.spans()], settled

    def _nearest(self, probes: Sequence[Probe], count: int, among: Subset) -> Nearest:
        queries, count = [probe.subject for probe in probes], count + SPARE
        if scan := self._scan:
            found = parallel_map(lambda query: scan.nearest(query, count, among.rows), queries)
            return Nearest.joined(found)
        return self._replica.vectors.nearest(np.array(queries), count, among, self._options.exact)
