"""Classifiers that follow neighbours: by vote, by propagation, or by RFE's embeddings."""

from collections.abc import Callable
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.sparse import diags_array

from app.methods.arrays import Arrays, Floats, Ints, Mask
from app.methods.learn.links import gaussian_links, harmonic
from app.methods.learn.study import Batch, Classifier, Study, Trained, cross_validated
from app.methods.metrics import AnyMetric
from app.methods.rerank.rfe import Rfe

# A vote falls with this power of the distance, or in a re-ranked list, with the rank.
DISTANCE_POWER = 4
# Every class keeps this share of one vote, since no sample proves a class impossible.
DOUBT = 0.01
RFE_DEPTH = 200


class Knn(Classifier):
    """A weighted vote of the best labelled hits of a search."""

    method: Literal["knn"]
    k: int = Field(5, ge=1, le=100)
    rerank: bool = Field(False, description="Use the collection's re-ranked or fused lists.")
    metric: AnyMetric | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.rerank and self.metric:
            raise ValueError("a search by a metric cannot be re-ranked")
        return self

    def train(self, study: Study) -> Trained:
        def state_of(seen: Mask | slice) -> Arrays:
            classes = np.full(study.count, -1)
            classes[study.labelled[seen]] = study.targets[seen]
            return {"classes": classes, "count": np.array([study.classes])}

        def others(seen: Mask) -> Floats:
            batches = study.batches(study.labelled[~seen])
            return np.concatenate([self.predict(state_of(seen), batch) for batch in batches])

        return Trained(state_of(slice(None)), cross_validated(study, others))

    def predict(self, state: Arrays, batch: Batch) -> Floats:
        classes, count = state["classes"], int(state["count"][0])
        votes = []
        for rows, distances in batch.neighbours(classes >= 0, self.k, self.rerank, self.metric):
            ratios = np.ones(len(rows)) / np.arange(1, len(rows) + 1)
            if not self.rerank:
                nearest = distances.min(initial=np.inf)
                ratios = np.divide(nearest, distances, np.ones(len(rows)), where=distances > 0)
                ratios **= DISTANCE_POWER
            votes.append(np.bincount(classes[rows], ratios, count))
        return _shares(np.array(votes))


class Transductive(Classifier):
    """Labels all stored series together. A new one takes after its neighbours among them."""

    def predict(self, state: Arrays, batch: Batch) -> Floats:
        return batch.carried(state["probabilities"])

    def _spread(self, study: Study, nodes: Ints, spread: Callable[[Floats], Floats]) -> Trained:
        """What no label reaches goes to the nearest labelled series, with less confidence."""

        def probabilities(seen: Mask | slice, rows: Ints) -> Floats:
            known = np.zeros((nodes.max() + 1, study.classes))
            np.add.at(known, (nodes[study.labelled[seen]], study.targets[seen]), 1)
            found = spread(known / known.sum(axis=1, keepdims=True).clip(1))[nodes[rows]]
            if len(unreached := np.flatnonzero(found.sum(axis=1) < DOUBT)):
                among = np.zeros(study.count, bool)
                among[study.labelled[seen]] = True
                nearest = study.batch(rows[unreached]).neighbours(among, 1, False, None)
                places = study.labelled.searchsorted([best[0] for best, _ in nearest])
                found[unreached] = 0
                found[unreached, study.targets[places]] = DOUBT / study.classes
            return _shares(found)

        held_out = cross_validated(study, lambda seen: probabilities(seen, study.labelled[~seen]))
        everything = probabilities(slice(None), np.arange(study.count)).astype(np.float32)
        return Trained({"probabilities": everything}, held_out)


class Propagation(Transductive):
    """Labels spread along the neighbour graph, as a Gaussian random field."""

    method: Literal["propagation"]
    neighbours: int = Field(10, ge=1, le=100)

    def train(self, study: Study) -> Trained:
        nodes, lists, distances = study.direct_lists(self.neighbours + 1)
        links = gaussian_links(lists, distances)
        return self._spread(study, nodes, lambda known: harmonic(links, known))


class RfeEmbeddings(Transductive):
    """The nearest class by the cosine of RFE's embeddings, which describe shared components."""

    method: Literal["rfe"]

    def train(self, study: Study) -> Trained:
        nodes, lists, _ = study.direct_lists(RFE_DEPTH)
        units = Rfe(method="rfe").embeddings(lists)

        def spread(known: Floats) -> Floats:
            centres = units.T @ known
            cosines: Floats = (
                units @ centres @ diags_array(1 / np.linalg.norm(centres, axis=0).clip(1e-30))
            )
            return np.where(known.any(axis=1, keepdims=True), known, cosines**2)

        return self._spread(study, nodes, spread)


def _shares(votes: Floats) -> Floats:
    padded = votes + DOUBT / votes.shape[1]
    shares: Floats = padded / padded.sum(axis=1, keepdims=True)
    return shares
