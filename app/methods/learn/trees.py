"""Boosted trees, by XGBoost."""

from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from app.methods.arrays import Arrays, Floats, Ints
from app.methods.learn.study import Batch, Classifier, Study, Trained, cross_validated
from app.methods.parallel import CORES

# Views with more features than this reach the trees only through the collection's vector.
NARROW = 512
ROUNDS_PER_CHECKPOINT = 50
# Two folds are fitted at a time.
THREADS = max(1, CORES // 2)


class Trees(Classifier):
    """Boosted trees on the collection's vectors, the features of its narrow views, and fields."""

    method: Literal["trees"]
    rounds: int = Field(200, ge=1, le=5000)
    depth: int = Field(4, ge=1, le=12)
    learning_rate: float = Field(0.04, gt=0, le=1)

    takes_fields: ClassVar[bool] = True

    def train(self, study: Study) -> Trained:
        table = np.concatenate(list(map(_table, study.batches(study.labelled))))
        held_out = cross_validated(
            study,
            lambda seen: _predict(self._fit(study, table[seen], study.targets[seen]), table[~seen]),
        )
        return Trained({"booster": self._fit(study, table, study.targets)}, held_out)

    def predict(self, state: Arrays, batch: Batch) -> Floats:
        return _predict(state["booster"], _table(batch))

    def _fit(self, study: Study, table: Floats, targets: Ints) -> Any:
        """The model in XGBoost's own format, as bytes."""
        import xgboost

        settings = {"objective": "multi:softprob", "num_class": study.classes, "seed": study.seed}
        settings |= {"max_depth": self.depth, "eta": self.learning_rate, "nthread": THREADS}
        settings |= {"subsample": 0.8, "colsample_bytree": 0.3, "max_bin": 32}
        # The usual least weight of a leaf would forbid any split of a few series.
        settings["min_child_weight"] = min(5, len(table) / study.classes**2 / 20)
        data, booster = xgboost.DMatrix(table, targets, nthread=THREADS), None
        for done in range(0, self.rounds, ROUNDS_PER_CHECKPOINT):
            study.checkpoint()
            rounds = min(ROUNDS_PER_CHECKPOINT, self.rounds - done)
            booster = xgboost.train(settings, data, rounds, xgb_model=booster)
        assert booster
        return np.frombuffer(booster.save_raw(), np.uint8)


def _table(batch: Batch) -> Floats:
    vectors = batch.vectors.clip(-1e38, 1e38)
    return np.hstack([vectors, *batch.features(NARROW), batch.fields], dtype=np.float32)


def _predict(model: Any, table: Floats) -> Floats:
    import xgboost

    booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(model))
    found: Floats = booster.inplace_predict(table)
    return found
