"""Distances that a search can rank by. A new one is a class here and an entry in `EveryMetric`."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal, NamedTuple

from pydantic import Field

from app.methods.metrics import lockstep
from app.methods.metrics.dtw import Warping
from app.methods.metrics.lockstep import Lockstep
from app.methods.metrics.shapes import Form
from app.methods.spec import Spec


class Term(NamedTuple):
    form: Form
    measure: Lockstep | Warping
    weight: float = 1.0
    # Whether it is first divided by its median over pairs of stored series.
    balanced: bool = False


class Metric(Spec):
    kind: str

    @abstractmethod
    def terms(self) -> list[Term]:
        """The distance is their weighted sum."""

    def series_terms(self) -> list[Term]:
        """Those that compare the series themselves. Empty if it compares vectors."""
        return [term for term in self.terms() if term.form != "vector"]

    def series_forms(self) -> list[Form]:
        return [term.form for term in self.series_terms()]


class Pointwise(Metric):
    on: Literal["series", "vectors"] = Field(
        "series", description="The normalised series, or the vectors of the collection's views."
    )

    rule: ClassVar[int]

    def terms(self) -> list[Term]:
        return [Term("even" if self.on == "series" else "vector", self._measure())]

    def _measure(self) -> Lockstep:
        return Lockstep(self.rule)


class Euclidean(Pointwise):
    """The root of the summed squared differences."""

    kind: Literal["euclidean"]

    rule: ClassVar[int] = lockstep.SQUARES


class Manhattan(Pointwise):
    """The summed absolute differences."""

    kind: Literal["manhattan"]

    rule: ClassVar[int] = lockstep.ABSOLUTES


class Chebyshev(Pointwise):
    """The largest difference."""

    kind: Literal["chebyshev"]

    rule: ClassVar[int] = lockstep.LARGEST


class Minkowski(Pointwise):
    """The p-th root of the summed p-th powers of the differences."""

    kind: Literal["minkowski"]
    p: float = Field(3.0, ge=1, le=100)

    def _measure(self) -> Lockstep:
        return Lockstep(lockstep.POWERS, float(self.p))


class Canberra(Pointwise):
    """The summed differences, each as a share of its two values' sizes. Two zeros add nothing."""

    kind: Literal["canberra"]

    rule: ClassVar[int] = lockstep.CANBERRA


class Cosine(Pointwise):
    """One minus the cosine. All zeros are at 0 from all zeros, and at 1 from the rest."""

    kind: Literal["cosine"]

    rule: ClassVar[int] = lockstep.COSINE


class Dtw(Metric):
    """Dynamic time warping: the root of the summed squares along the best alignment."""

    kind: Literal["dtw"]
    window: float = Field(
        1.0, ge=0, le=1, description="The band's radius, as a share of the longer series."
    )

    def terms(self) -> list[Term]:
        return [Term("own", Warping(float(self.window), squared=True))]


class Ensemble(Metric):
    """A distance between the series, mixed with that between their stabilized life curves."""

    kind: Literal["ensemble"]
    base: Literal["manhattan", "dtw"] = Field(
        "manhattan", description="Here DTW has no window, and sums absolute differences."
    )
    alpha: float = Field(
        0.5, ge=0, le=1, description="The series' weight. The curves get the rest."
    )
    balanced: bool = Field(False, description="First divide each by its median in the collection.")

    def terms(self) -> list[Term]:
        warped = self.base == "dtw"
        measure = Warping(1.0, squared=False) if warped else Lockstep(lockstep.ABSOLUTES)
        terms = [
            Term("own" if warped else "even", measure, self.alpha, self.balanced),
            Term("curve", measure, 1 - self.alpha, self.balanced),
        ]
        return [term for term in terms if term.weight]


EveryMetric = Euclidean | Manhattan | Chebyshev | Minkowski | Canberra | Cosine | Dtw | Ensemble
AnyMetric = Annotated[EveryMetric, Field(discriminator="kind")]
