"""A linear classifier on all the features of the views."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.special import softmax

from app.methods.arrays import Arrays, Floats, Mask
from app.methods.learn.ridge import Ridge, calibrating_factor, decomposed
from app.methods.learn.study import Batch, Classifier, Study, Trained, cross_validated
from app.methods.projection import DEVIATION_FLOOR

# Features are reduced to the span of this many labelled series, which loses nothing for fewer.
BASIS_SAMPLE = 2048
DESIGN_NUMBERS = 32_000_000
# In deviations of the collection's spread, so that one wild series cannot decide the fit.
LIMIT = 1e3
FIELD_WEIGHT = 0.3
TEMPERINGS = np.geomspace(0.01, 1, 25)


class Linear(Classifier):
    """Ridge regression on the views' features, and on each series' place in the neighbour graph."""

    method: Literal["linear"]
    context: float = Field(
        0.1, ge=0, le=10, description="The graph's weight, beside 1. Few labels need more."
    )

    takes_fields: ClassVar[bool] = True

    def train(self, study: Study) -> Trained:
        state, basis, features = _reduced_features(study)
        nothing = np.zeros((study.count, 0), np.float32)
        state["coordinates"] = study.coordinates() if self.context else nothing
        design = np.hstack([features, self._context(state, study.batch(study.labelled))])

        def others(seen: Mask) -> Floats:
            return Ridge.fit(design[seen], study.targets[seen], study.classes).logits(design[~seen])

        logits = cross_validated(study, others)
        tempering = _tempering(study, logits)
        weights, offsets = Ridge.fit(design, study.targets, study.classes)
        width = features.shape[1]
        state["weights"] = tempering * np.vstack([basis @ weights[:width], weights[width:]])
        state["offsets"] = tempering * offsets
        return Trained(state, softmax(tempering * logits, axis=1))

    def predict(self, state: Arrays, batch: Batch) -> Floats:
        design = np.hstack([_scaled(state, np.hstack(_blocks(batch))), self._context(state, batch)])
        logits = Ridge(state["weights"], state["offsets"]).logits(design)
        probabilities: Floats = softmax(logits, axis=1)
        return probabilities

    def _context(self, state: Arrays, batch: Batch) -> Floats:
        placed = (batch.vectors - state["middle"]) / (state["spread"].item() or 1)
        vectors, coordinates = placed.clip(-LIMIT, LIMIT), batch.carried(state["coordinates"])
        weighted = [min(4, 2 * self.context) ** 0.5 * vectors, self.context**0.5 * coordinates]
        return np.hstack(weighted, dtype=np.float32)


def _reduced_features(study: Study) -> tuple[Arrays, Floats, Floats]:
    """The scales of features and vectors, a basis, and the labelled series' features in it."""
    random = np.random.default_rng(study.seed)
    sample = random.permutation(study.labelled)[:BASIS_SAMPLE]
    # With few labels, unlabelled series help to measure each feature's spread.
    more = random.permutation(study.count)[: max(0, BASIS_SAMPLE // 4 - len(sample))]
    rows = np.append(sample, more)
    found = [_blocks(batch) for batch in study.batches(rows)]
    blocks = [np.concatenate(parts) for parts in zip(*found, strict=True)]
    total = sum(view.weight for view in study.views)
    shares = [*(view.weight / total for view in study.views), FIELD_WEIGHT]
    gains = np.concatenate([_gains(b, share) for b, share in zip(blocks, shares, strict=True)])
    joined, vectors = np.hstack(blocks), study.batch(rows).vectors
    del found, blocks
    state = {"centre": _mean(joined), "gains": gains, "middle": _mean(vectors)}
    state["spread"] = np.sqrt(np.square(vectors - state["middle"]).sum(axis=1).mean()[None])
    scaled = _scaled(state, joined[: len(sample)])
    basis = decomposed(scaled)[2][:, -DESIGN_NUMBERS // len(study.labelled) :]
    if len(sample) == len(study.labelled):
        return state, basis, (scaled @ basis)[sample.argsort()]
    parts = (_scaled(state, np.hstack(_blocks(b))) for b in study.batches(study.labelled))
    return state, basis, np.concatenate([part @ basis for part in parts])


def _tempering(study: Study, logits: Floats) -> float:
    """The ridge calibrates on single series, which are easier than a whole new group."""
    held = study.folds >= 0
    if not (study.grouped and held.any()):
        return 1
    return calibrating_factor(logits[held], np.eye(study.classes)[study.targets[held]], TEMPERINGS)


def _blocks(batch: Batch) -> list[Floats]:
    return [*batch.features(), batch.fields]


def _mean(values: Floats) -> Floats:
    seen = ~np.isnan(values)
    mean: Floats = values.sum(axis=0, where=seen) / np.maximum(
        seen.sum(axis=0), 1, dtype=np.float32
    )
    return mean


def _gains(block: Floats, share: float) -> Floats:
    """Standardises a block, and gives it a mean square of `share`."""
    deviations = np.sqrt(_mean(np.square(block - _mean(block))))
    gains = 1 / (deviations + (DEVIATION_FLOOR * deviations.sum() / max(len(deviations), 1) or 1))
    scaled: Floats = gains * np.sqrt(share / (np.square(gains * deviations).sum() or 1))
    return scaled.astype(np.float32)


def _scaled(state: Arrays, features: Floats) -> Floats:
    scaled = (features - state["centre"]) * state["gains"]
    return np.nan_to_num(scaled.clip(-LIMIT, LIMIT, out=scaled), copy=False)
