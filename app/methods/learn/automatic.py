"""The default classifier, which suits itself to the labels and the inputs."""

from typing import ClassVar, Literal

import numpy as np

from app.methods.arrays import Arrays, Floats, nested, unnested
from app.methods.learn.linear import Linear
from app.methods.learn.study import Batch, Classifier, Study, Trained
from app.methods.learn.trees import Trees
from app.methods.views.summaries import Summaries

LINEAR = {"linear": Linear(method="linear"), "linear_on_graph": Linear(method="linear", context=8)}
TREES = Trees(method="trees")
CANDIDATES: dict[str, Classifier] = {**LINEAR, "trees": TREES}
# With fewer labels per class, the neighbour graph has to carry most of the weight.
FEW_LABELS = 5
# Trees are cheap up to this many labelled series times classes.
CHEAP_TREES = 200_000


class Automatic(Classifier):
    """The linear classifier on all views, with trees where inputs are tabular."""

    method: Literal["auto"]

    takes_fields: ClassVar[bool] = True

    def train(self, study: Study) -> Trained:
        scarce = len(study.labelled) < FEW_LABELS * study.classes
        name = "linear_on_graph" if scarce else "linear"
        trained, teams = {name: LINEAR[name].train(study)}, [[name]]
        summarised = any(isinstance(view, Summaries) for view in study.views)
        tabular = summarised or study.batch(study.labelled[:1]).fields.size
        if tabular and not scarce and len(study.labelled) * study.classes <= CHEAP_TREES:
            study.checkpoint(0.6)
            trained["trees"] = TREES.train(study)
            teams += [["trees"], [name, "trees"]]
        held_out = [np.mean([trained[name].held_out for name in team], axis=0) for team in teams]
        wanted = np.eye(study.classes)[study.targets]
        best = int(np.argmin([np.nansum(np.square(found - wanted)) for found in held_out]))
        state = {k: v for name in teams[best] for k, v in nested(name, trained[name].state).items()}
        return Trained(state, held_out[best])

    def predict(self, state: Arrays, batch: Batch) -> Floats:
        found = [CANDIDATES[name].predict(unnested(name, state), batch) for name in chosen(state)]
        mean: Floats = np.mean(found, axis=0)
        return mean


def chosen(state: Arrays) -> list[str]:
    return [name for name in CANDIDATES if unnested(name, state)]
