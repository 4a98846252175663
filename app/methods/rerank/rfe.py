"""RFE: Valem, Pedronette and Latecki, IEEE Transactions on Image Processing 32, 2023."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array, diags_array, eye_array
from scipy.sparse.csgraph import connected_components

from app.methods.arrays import Floats, Ints
from app.methods.ordering import descending
from app.methods.parallel import kernel
from app.methods.rerank.base import Reranker
from app.methods.rerank.lists import pin_sort, reverse_ranks
from app.methods.rerank.sparse import (
    Matrix,
    Rows,
    listed_dots,
    listed_product,
    log_weight_matrix,
    product,
    row_tops,
)
from app.methods.rerank.widening import merge, wide_sort

STEEPNESS = 0.1
# Keeps the product of three sigmoids within the range of float32.
SIGMOID_FLOOR = 1e-12


class Hypergraph(NamedTuple):
    """Symmetric: row i is both item i's hyperedge and its share in all the others."""

    edges: Matrix
    weights: Floats

    @classmethod
    def of(cls, lists: Ints, k: int) -> Self:
        near = log_weight_matrix(lists, k)
        edges = product(near + eye_array(len(lists)), near, mutual=True)
        weights = row_tops(edges, k)[1].sum(axis=1)
        return cls(edges, weights / weights.max())


class Rfe(Reranker):
    """Refines lists by a hypergraph, and then by the components of its most confident links."""

    method: Literal["rfe"]
    iterations: int = Field(2, ge=1, le=10)
    steepness: float = Field(
        STEEPNESS, ge=0.001, le=1, description="Of the sigmoid that weights ranks at the start."
    )
    components: bool = Field(True, description="Bring each component's core members together.")
    edge_share: float | None = Field(
        None, gt=0, le=1, description="Of the links that form components. By default estimated."
    )
    by_embedding: bool = Field(False, description="End with a sort by the items' embeddings.")

    def _rerank(self, lists: Ints, k: int) -> Ints:
        lists = pin_sort(lists, sigmoid_scores(lists, k, self.steepness))
        for _ in range(self.iterations):
            edges = Hypergraph.of(lists, k).edges
            lists = _sorted_near_rank(lists, listed_product(edges, edges, lists))
        edges, weights = Hypergraph.of(lists, k)
        lists = wide_sort(lists, Rows.of(edges).scaled(weights), Rows.of(edges))
        if self.components:
            scores = Rows.of(self._core_scores(lists, k))
            lists = wide_sort(lists, Rows.of(eye_array(len(lists))), scores)
        if self.by_embedding:
            units = self._units(lists, k)
            lists = _sorted_near_rank(lists, 1 + listed_dots(units, lists[:, 0], lists))
        return lists

    def _fuse(self, inputs: Sequence[Ints], k: int) -> Ints:
        return self._rerank(merge_by_sigmoid(inputs, k, self.steepness), k)

    def embeddings(self, lists: Ints) -> Matrix:
        """A row of length 1 per item, or of zeros for one that is near no component."""
        if lists.shape[1] < 2:
            return csr_array((len(lists), 1))
        return self._units(self.rerank(lists), self.neighbours_for(lists))

    def _units(self, lists: Ints, k: int) -> Matrix:
        embeddings = self._embedded(lists, k)[1]
        lengths = np.sqrt(embeddings.power(2).sum(axis=1))
        return diags_array(1 / np.where(lengths > 0, lengths, 1)) @ embeddings

    def _embedded(self, lists: Ints, k: int) -> tuple[Matrix, Matrix]:
        """Each component's summed hyperedges, and each item's products with those sums."""
        count, (edges, weights), near = len(lists), Hypergraph.of(lists, k), lists[:, 1:k]
        confidence = listed_dots(edges, lists[:, 0], near) * weights[:, None] * weights[near]
        share = self.edge_share or float(weights.mean()) / 2
        kept = descending(confidence.ravel())[: int(np.ceil(share * near.size))]
        links = np.ones(len(kept), bool), (kept // (k - 1), near.ravel()[kept])
        _, labels = connected_components(csr_array(links, (count, count)), directed=False)
        members = csr_array((np.ones(count, np.float32), (labels, np.arange(count))))
        sums = members[np.bincount(labels) > 1] @ edges
        return sums, edges @ sums.T

    def _core_scores(self, lists: Ints, k: int) -> Matrix:
        """For the pairs among each component's k strongest items, summed over components."""
        sums, embeddings = self._embedded(lists, k)
        cores, strengths = row_tops(sums, k)
        components, places = strengths.nonzero()
        owners, others = cores[components, places], cores[components]
        scores = listed_dots(embeddings, owners, others)
        scores *= np.sqrt(np.outer(places + 1, np.arange(1, k + 1)))
        scores = (1 + scores) / _ranks(lists, owners, others) * (strengths[components] > 0)
        return csr_array((scores.ravel(), (owners.repeat(k), others.ravel())), (len(lists),) * 2)


def sigmoid_scores(lists: Ints, k: int, steepness: float) -> Callable[[slice], Floats]:
    """A pair's two ranks through a falling sigmoid, multiplied. The list's own counts twice."""
    ranks = np.append(np.arange(1, lists.shape[1] + 1), lists.shape[1] + 2)
    weights = np.exp(-np.logaddexp(0, steepness * (ranks - k // 2))).clip(SIGMOID_FLOOR)
    weights, reverse = np.append(1, weights[1:]).astype(np.float32), reverse_ranks(lists)
    return lambda part: weights[:-1] ** 2 * weights.take(reverse[part])


def merge_by_sigmoid(inputs: Sequence[Ints], k: int, steepness: float) -> Ints:
    scored = ((lists, 1 + sigmoid_scores(lists, k, steepness)(slice(None))) for lists in inputs)
    return merge(scored)[0]


def _sorted_near_rank(lists: Ints, scores: Floats) -> Ints:
    ranks = np.arange(1, lists.shape[1] + 1, dtype=np.float32)
    return pin_sort(lists, lambda part: scores[part] / ranks)


@kernel
def _ranks(lists: Ints, owners: Ints, others: Ints) -> Floats:
    """Of the others in their owners' lists, from 1. An absent one is two beyond the end."""
    depth = lists.shape[1]
    ranks, found = np.full(len(lists), depth + 2, np.float32), np.empty(others.shape, np.float32)
    for n in range(len(owners)):
        for rank in range(depth):
            ranks[lists[owners[n], rank]] = rank + 1
        for position in range(others.shape[1]):
            found[n, position] = ranks[others[n, position]]
        for rank in range(depth):
            ranks[lists[owners[n], rank]] = depth + 2
    return found
