"""What classifiers are given, and what they provide."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from app.methods.arrays import Arrays, Floats, Ints, Mask
from app.methods.metrics import Metric
from app.methods.parallel import parallel_map, slices
from app.methods.spec import Spec
from app.methods.views.base import View


class Batch(Protocol):
    """Some series, which are stored ones or new ones."""

    @property
    def vectors(self) -> Floats: ...

    @property
    def fields(self) -> Floats:
        """Their metadata as numbers, NaN where it is absent."""

    def features(self, widest: float = np.inf) -> list[Floats]:
        """Of each view that has at most so many, before any projection."""

    def inputs(self, view: View) -> Floats:
        """The panel that a view takes."""

    def carried(self, by_row: Floats) -> Floats:
        """A stored series' own row. For a new one, a mixture of its neighbours' rows."""

    def neighbours(
        self, among: Mask, k: int, rerank: bool, metric: Metric | None
    ) -> list[tuple[Ints, Floats]]:
        """Each one's best stored rows, and their distances."""


class Study(Protocol):
    """The stored series, of which the rows `labelled` have the classes `targets`."""

    count: int
    classes: int
    labelled: Ints
    targets: Ints
    # For each labelled row, the fold in which it is held out, or -1 for none.
    folds: Ints
    # Whether the folds follow groups of series, such as machines or patients.
    grouped: bool
    seed: int
    views: Sequence[View]

    def batch(self, rows: Ints) -> Batch: ...

    def batches(self, rows: Ints) -> Iterator[Batch]:
        """Small enough for their features to fit in memory."""

    def checkpoint(self, share: float | None = None) -> None: ...

    def coordinates(self) -> Floats:
        """Of every row, from diffusion along the neighbour graph."""

    def direct_lists(self, depth: int) -> tuple[Ints, Ints, Floats]:
        """Each row's node, and the nodes' lists with their distances."""


class Trained(NamedTuple):
    state: Arrays
    # Each labelled row's probabilities from a model that did not see its label, or NaN.
    held_out: Floats


class Classifier(Spec):
    method: str

    takes_fields: ClassVar[bool] = False

    def prepare(self) -> None:
        """Load whatever it needs from outside, or raise `Unavailable`."""

    @abstractmethod
    def train(self, study: Study) -> Trained: ...

    @abstractmethod
    def predict(self, state: Arrays, batch: Batch) -> Floats:
        """A row of probabilities for each series."""


def cross_validated(study: Study, predict: Callable[[Mask], Floats]) -> Floats:
    """`predict` takes the labelled rows to learn from, and gives a row for each of the others."""
    held_out = np.full((len(study.targets), study.classes), np.nan)

    def hold_out(fold: int) -> None:
        study.checkpoint()
        held_out[study.folds == fold] = predict(study.folds != fold)

    folds = np.unique(study.folds[study.folds >= 0]).tolist()
    # Two at a time at most, since each may hold a copy of the training data.
    for pair in slices(len(folds), 2):
        parallel_map(hold_out, folds[pair])
    return held_out


def folds_of(targets: Ints, groups: Ints | None, count: int, seed: int) -> Ints:
    """Whole groups, or else single series, dealt out in turn class by class.

    A group is never held out if it has all of a class, which could then not be learned.
    """
    groups = np.arange(len(targets)) if groups is None else groups
    _, first, numbers = np.unique(groups, return_index=True, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(first))
    folds = (order[targets[first][order].argsort(kind="stable")].argsort() % count)[numbers]
    for target in range(targets.max() + 1):
        if np.ptp(folds[targets == target]) == 0:
            folds[np.isin(numbers, numbers[targets == target])] = -1
    return folds
