"""Ridge regression on classes, with its penalty and its probabilities set by leave-one-out."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_softmax

from app.methods.arrays import Floats, Ints

PENALTIES = np.logspace(-3, 1, 9)
# Leaving out one of a few rows unbalances the classes, which makes any fit look worse than none.
MOST_PENALTY_PER_ROW = 0.1
SHARPNESSES = np.geomspace(0.5, 50, 25)


class Ridge(NamedTuple):
    weights: Floats
    offsets: Floats

    @classmethod
    def fit(cls, design: Floats, targets: Ints, classes: int) -> Self:
        """For rows of about length 1."""
        wanted = np.eye(classes, dtype=np.float32)[targets]
        centre, shares = design.mean(axis=0), wanted.mean(axis=0)
        centred = design - centre
        left, variances, right = decomposed(centred)
        loads, squares = left.T @ (wanted - shares), np.square(left)

        def left_out(penalty: float) -> Floats:
            kept = (variances / (variances + penalty)).astype(np.float32)
            leverage = (squares @ kept + 1 / len(design)).clip(max=1 - 1e-5)
            errors = wanted - shares - left @ (kept[:, None] * loads)
            scores: Floats = wanted - errors / (1 - leverage[:, None])
            return scores

        penalties = PENALTIES[MOST_PENALTY_PER_ROW * len(design) >= PENALTIES]
        penalty = min(penalties, key=lambda p: np.square(left_out(p) - wanted).sum())
        sharpness = calibrating_factor(left_out(penalty), wanted, SHARPNESSES)
        weights = right @ (loads * (np.sqrt(variances) / (variances + penalty))[:, None])
        weights = (sharpness * weights).astype(np.float32)
        return cls(weights, sharpness * shares - centre @ weights)

    def logits(self, design: Floats) -> Floats:
        return design @ self.weights + self.offsets


def decomposed(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """Left singular vectors, rising squared singular values, right ones. By the smaller Gram."""
    if len(matrix) < matrix.shape[1]:
        right, variances, left = decomposed(matrix.T)
        return left, variances, right
    variances, right = np.linalg.eigh((matrix.T @ matrix).astype(np.float64))
    kept = variances > 1e-6 * variances.max(initial=0)
    variances, right = variances[kept], right[:, kept].astype(np.float32)
    return matrix @ (right / np.sqrt(variances).astype(np.float32)), variances, right


def calibrating_factor(scores: Floats, wanted: Floats, factors: Floats) -> float:
    """The factor that makes the best logits of held-out scores.

    Targets are softened as Platt's are, so a few easy examples do not give certainty.
    """
    doubt = 1 / (wanted @ wanted.sum(axis=0) + 2)[:, None]
    softened = wanted * (1 - doubt) + doubt / wanted.shape[1]
    return float(max(factors, key=lambda f: (softened * log_softmax(f * scores, axis=1)).sum()))
