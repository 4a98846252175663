"""What every view provides."""

from abc import abstractmethod
from typing import ClassVar

from pydantic import Field

from app.methods.arrays import Arrays, Floats
from app.methods.series import Series
from app.methods.spec import Spec


class View(Spec):
    """Works on float32 panels of shape (series, channel, time)."""

    kind: str
    weight: float = Field(1.0, ge=0.001, le=1000, description="Its share in the joined vector.")

    # Whether features are brought to one scale before they are projected.
    standardise: ClassVar[bool] = True

    def prepare(self) -> None:
        """Load whatever the view needs from outside, or raise `Unavailable`."""

    def batch_size(self) -> int:
        return 32

    def fit(self, sample: Floats) -> Arrays:
        """Everything drawn at random or learned from the sample."""
        return {}

    @abstractmethod
    def features(self, panel: Floats, state: Arrays) -> Floats:
        """One float32 row per series, which does not depend on the other series in the panel."""


class Reader(View):
    """Needs what the common grid loses, so its panels are stacks of its own readings."""

    # Whether it reads normalised values, or those that were sent.
    scaled: ClassVar[bool] = True

    @abstractmethod
    def read(self, series: Series) -> Floats:
        """An array of one shape for any length, with channels first.

        The series has all the collection's channels in order. One that it lacked is a single gap.
        """
