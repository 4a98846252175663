"""Re-ranks any query, and any series added later, from lists that were re-ranked at build time.

Each distinct vector of a build is a node with a context row: its re-ranked list, weighted by
rank. Everything else stands in for a weighted mixture of nodes, its anchors. A query's score for
a series is the mean, over both their anchors, of one's weight in the other's row.
"""

from typing import Any

import numpy as np

from app.methods.arrays import Floats, Ints, Mask
from app.methods.growing import Growing
from app.methods.parallel import kernel

SEEDS = 8
# Mixture weights fall with this power of the distance.
FALL_OFF = 8
# The direct similarity's weight in a score, beside 1 for the context.
DIRECT_WEIGHT = 0.7
# A power below 1 lets the lower ranks of a row count.
RANK_POWER = 0.7
# The nearest seed is taken to be at least this far, as a share of the second one's distance.
LEAD_LIMIT = 0.85
# A node's radius is its distance to the neighbour of this rank.
RADIUS_RANK = 10


class Context:
    def __init__(self, lists: Ints, radii: Floats, nodes: Ints) -> None:
        """`nodes` gives the node of each row that the generation was built on."""
        self._lists, self._radii, self._nodes = lists, radii, nodes
        ranks = np.arange(1, lists.shape[1] + 1, dtype=np.float32)
        self._rank_weights = (1 - np.log(ranks) / np.log1p(ranks[-1])) ** RANK_POWER
        # An entry ties a row to one anchor. A row's entries are adjacent, and a node's are chained.
        self._row_starts = Growing(np.int64)
        self._row_starts.extend([0])
        self._entries = Growing(np.int32, 3)
        self._weights = Growing(np.float32)
        self._last_entries = np.full(len(lists), -1, np.int32)
        # Zeros by node and by row, for one query at a time. Fresh ones would cost it O(n).
        self._scratches: list[tuple[Floats, Growing]] = []
        self._attach(nodes[:, None], np.ones((len(nodes), 1)))

    def extend(self, nearest: Ints, distances: Floats) -> None:
        """Add rows, given each one's nearest built rows in order."""
        anchors = self._nodes[nearest]
        # The graph knows little about a series that lies far outside its anchors' surroundings.
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            trust = np.fmin(1, self._radii[anchors] / distances) ** FALL_OFF
        self._attach(anchors, mixture_weights(distances) * trust)

    def affinities(
        self, seeds: Ints, distances: Floats, others: Ints, allowed: Mask
    ) -> tuple[Ints, Floats]:
        """The allowed rows that share context with a query nearest to `seeds`, and their shares.

        Those of `others` that share none follow.
        """
        try:
            by_node, by_row = self._scratches.pop()
        except IndexError:
            by_node, by_row = np.zeros(len(self._lists), np.float32), Growing(np.float32)
        by_row.extend(np.zeros(len(self._row_starts) - 1 - len(by_row)))
        # Even a stored series gains from its neighbours' rows, though it stays its own best match.
        shared = np.maximum(distances, LEAD_LIMIT * distances[:2].max())
        weights, floors = mixture_weights(np.array([shared, distances]))
        found = _affinities(
            seeds,
            distances,
            weights,
            floors,
            self._lists,
            self._rank_weights,
            self._row_starts.array,
            self._entries.array,
            self._weights.array,
            self._last_entries,
            by_node,
            by_row.array,
            others,
            allowed,
        )
        self._scratches.append((by_node, by_row))
        return found

    def _attach(self, anchors: Ints, weights: Floats) -> None:
        count, width = anchors.shape
        first_row, first_entry = len(self._row_starts) - 1, len(self._weights)
        rows = np.arange(first_row, first_row + count).repeat(width)
        self._entries.extend(np.column_stack([rows, anchors.ravel(), rows]))
        self._weights.extend(weights.ravel())
        self._row_starts.extend(first_entry + width * np.arange(1, count + 1))
        _chain(self._entries.array, first_entry, self._last_entries)


def mixture_weights(distances: Floats) -> Floats:
    """Weights along the last axis, which is sorted. Exact matches take all the weight."""
    ratios = np.divide(
        distances[..., :1], distances, out=np.ones_like(distances), where=distances > 0
    )
    weights = ratios**FALL_OFF
    shares: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return shares


def scores(distances: Any, spread: float, affinities: Floats | float | None) -> Any:
    """At most 1. Without affinities they follow the distances."""
    similarities = spread / (spread + distances)
    if affinities is None:
        return similarities
    shared = np.where(distances > 0, affinities, 1)
    return (shared + DIRECT_WEIGHT * similarities) / (1 + DIRECT_WEIGHT)


ROW, NODE, PREVIOUS = range(3)


@kernel
def _chain(entries: Ints, first: int, last_entries: Ints) -> None:
    for entry in range(first, len(entries)):
        entries[entry, PREVIOUS] = last_entries[entries[entry, NODE]]
        last_entries[entries[entry, NODE]] = entry


@kernel
def _affinities(
    seeds: Ints,
    seed_distances: Floats,
    seed_weights: Floats,
    seed_floors: Floats,
    lists: Ints,
    rank_weights: Floats,
    row_starts: Ints,
    entries: Ints,
    weights: Floats,
    last_entries: Ints,
    by_node: Floats,
    by_row: Floats,
    others: Ints,
    allowed: Mask,
) -> tuple[Ints, Floats]:
    negligible = 1e-6
    nodes, rows = [], []
    # A query beside a new series that the graph knows little about is just as unknown to it.
    trust = weights[row_starts[seeds[0]] : row_starts[seeds[0] + 1]].sum()
    for s in range(len(seeds)):
        for entry in range(row_starts[seeds[s]], row_starts[seeds[s] + 1]):
            weight, listed = trust * seed_weights[s] * weights[entry], lists[entries[entry, NODE]]
            for rank in range(len(listed) if weight > negligible else 0):
                if by_node[listed[rank]] == 0:
                    nodes.append(listed[rank])
                by_node[listed[rank]] += weight * rank_weights[rank]
    for node in nodes:
        entry, share = last_entries[node], by_node[node]
        by_node[node] = 0
        while entry >= 0:
            if weights[entry] > negligible:
                if by_row[entries[entry, ROW]] == 0:
                    rows.append(np.int64(entries[entry, ROW]))
                by_row[entries[entry, ROW]] += weights[entry] * share
            entry = entries[entry, PREVIOUS]
    # A row added since the build is in no list, not even first in its own.
    for s in range(len(seeds)):
        if by_row[seeds[s]] == 0:
            rows.append(seeds[s])
        by_row[seeds[s]] = max(by_row[seeds[s]], seed_floors[s], negligible)
    _put_nearest_first(seeds, seed_distances, rows, by_row)
    kept = np.array([row for row in rows if allowed[row]] + [r for r in others if by_row[r] == 0])
    shares = np.minimum(by_row[kept], np.float32(1))
    for row in rows:
        by_row[row] = 0
    return kept, shares


@kernel
def _put_nearest_first(seeds: Ints, distances: Floats, rows: list[Any], by_row: Floats) -> None:
    """No other series is as likely to be of the query's kind, so none gets more affinity.

    Exact matches are left aside: they come first anyway, and one may be the query itself.
    """
    exact = np.count_nonzero(distances == 0)
    most = np.float32(0)
    for row in rows:
        if by_row[row] > most and not (seeds[:exact] == row).any():
            most = by_row[row]
    for s in range(exact, len(seeds)):
        if distances[s] == distances[exact]:
            by_row[seeds[s]] = most
