"""A linear classifier on all the features of the views."""

from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from app.methods.arrays import Arrays, Floats
from app.methods.learn.ridge import Ridge, decomposed
from app.methods.learn.study import Batch, Classifier, Study, Trained, cross_validated
from app.methods.projection import DEVIATION_FLOOR

# Features are reduced to the span of this many labelled series, which loses nothing for fewer.
BASIS_SAMPLE = 2048
DESIGN_NUMBERS = 32_000_000
# In deviations of the collection's spread, so that one wild series cannot decide the fit.
LIMIT = 1e3
FIELD_WEIGHT = 0.3


class Design(NamedTuple):
    """The labelled series in three blocks, and what it takes to bring other series there."""

    state: Arrays
    features: Floats
    vectors: Floats
    coordinates: Floats

    @classmethod
    def of(cls, study: Study, with_context: bool) -> Self:
        random = np.random.default_rng(study.seed)
        sample = random.permutation(study.labelled)[:BASIS_SAMPLE]
        # With few labels, unlabelled series help to measure each feature's spread.
        more = random.permutation(study.count)[: max(0, BASIS_SAMPLE // 4 - len(sample))]
        found = [_blocks(batch) for batch in study.batches(np.append(sample, more))]
        blocks = [np.concatenate(parts) for parts in zip(*found, strict=True)]
        total = sum(view.weight for view in study.views)
        shares = [*(view.weight / total for view in study.views), FIELD_WEIGHT]
        gains = np.concatenate([_gains(b, share) for b, share in zip(blocks, shares, strict=True)])
        joined, vectors = np.hstack(blocks), study.batch(np.append(sample, more)).vectors
        del found, blocks
        state = {"centre": np.nan_to_num(_mean(joined)), "gains": gains, "middle": _mean(vectors)}
        state["spread"] = np.sqrt(np.square(vectors - state["middle"]).sum(axis=1).mean()[None])
        scaled = _scaled(state, joined[: len(sample)])
        basis = state["basis"] = decomposed(scaled)[2][:, -DESIGN_NUMBERS // len(study.labelled) :]
        if len(sample) == len(study.labelled):
            features = (scaled @ basis)[sample.argsort()]
        else:
            parts = (_scaled(state, np.hstack(_blocks(b))) for b in study.batches(study.labelled))
            features = np.concatenate([part @ basis for part in parts])
        nothing = np.zeros((study.count, 0), np.float32)
        state["coordinates"] = study.coordinates() if with_context else nothing
        placed = _placed(state, study.batch(study.labelled).vectors)
        return cls(state, features, placed, state["coordinates"][study.labelled])


class Linear(Classifier):
    """Ridge regression on the views' features, and on each series' place in the neighbour graph."""

    method: Literal["linear"]
    context: float = Field(
        0.1, ge=0, le=10, description="The graph's weight, beside 1. Few labels need more."
    )

    takes_fields: ClassVar[bool] = True

    def train(self, study: Study) -> Trained:
        design = Design.of(study, self.context > 0)
        matrix = np.hstack([design.features, self._context(design.vectors, design.coordinates)])
        held_out = cross_validated(
            study,
            lambda seen: Ridge.fit(matrix[seen], study.targets[seen], study.classes)(matrix[~seen]),
        )
        weights, offsets = Ridge.fit(matrix, study.targets, study.classes)
        state, width = dict(design.state), design.features.shape[1]
        weights = np.vstack([state.pop("basis") @ weights[:width], weights[width:]])
        return Trained(state | {"weights": weights, "offsets": offsets}, held_out)

    def predict(self, state: Arrays, batch: Batch) -> Floats:
        context = self._context(_placed(state, batch.vectors), batch.carried(state["coordinates"]))
        design = np.hstack([_scaled(state, np.hstack(_blocks(batch))), context])
        return Ridge(state["weights"], state["offsets"])(design)

    def _context(self, vectors: Floats, coordinates: Floats) -> Floats:
        weighted = [min(4, 2 * self.context) ** 0.5 * vectors, self.context**0.5 * coordinates]
        return np.hstack(weighted, dtype=np.float32)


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


def _placed(state: Arrays, vectors: Floats) -> Floats:
    placed: Floats = (vectors - state["middle"]) / (state["spread"].item() or 1)
    return placed.clip(-LIMIT, LIMIT)
