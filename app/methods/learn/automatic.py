"""The default classifier, which picks among the cheap ones by cross-validation."""

from typing import ClassVar, Literal

import numpy as np

from app.methods.arrays import Arrays, Floats, nested, unnested
from app.methods.learn.linear import Design, Linear, view_shares
from app.methods.learn.study import Batch, Classifier, Study, Trained
from app.methods.learn.trees import Trees
from app.methods.parallel import parallel_map
from app.methods.views.summaries import Summaries

LINEAR = {"linear": Linear(method="linear"), "linear_on_graph": Linear(method="linear", context=2)}
TREES = Trees(method="trees")
CANDIDATES: dict[str, Classifier] = {**LINEAR, "trees": TREES}
# With fewer labels per class, cross-validation is mostly noise, and the graph nearly always wins.
FEW_LABELS = 5
# Up to this many labelled series, trying each view alone and the graph costs little.
CHEAP_CHOICE = 1000
# Trees are cheap up to this many labelled series times classes.
CHEAP_TREES = 200_000


class Automatic(Classifier):
    """The linear classifier on all views or the best one, with trees where inputs are tabular."""

    method: Literal["auto"]

    takes_fields: ClassVar[bool] = True

    def train(self, study: Study) -> Trained:
        scarce = len(study.labelled) < FEW_LABELS * study.classes
        name, design = _best_linear(study, scarce)
        study.checkpoint(0.3)
        trained, teams = {name: LINEAR[name].train_on(study, design)}, [[name]]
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


def _best_linear(study: Study, scarce: bool) -> tuple[str, Design]:
    design = Design.of(study, with_context=True)
    # Leaving out single series would favour whichever view best recognises a group.
    if scarce or study.grouped or len(study.labelled) > CHEAP_CHOICE:
        return "linear_on_graph" if scarce else "linear", design
    choices = [(name, design) for name in LINEAR]
    if len(shares := view_shares(study)) > 1:
        choices += parallel_map(
            lambda n: ("linear", design.of_view(n, shares[n])), range(len(shares))
        )
    errors = parallel_map(lambda choice: LINEAR[choice[0]].error(study, choice[1]), choices)
    return choices[int(np.argmin(errors))]


def chosen(state: Arrays) -> list[str]:
    return [name for name in CANDIDATES if unnested(name, state)]
