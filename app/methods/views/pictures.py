"""Views that draw a series on the common grid. They import torch only once they draw."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from app.methods.arrays import Arrays, Floats
from app.methods.views.device import on_device
from app.methods.views.image import Image

if TYPE_CHECKING:
    from torch import Tensor


class RecurrencePlot(Image):
    """The distance between the states at each pair of times, over all channels."""

    kind: Literal["recurrence_plot"]
    dimension: int = Field(1, ge=1, le=16, description="Values per state.")
    delay: int = Field(1, ge=1, le=256, description="Steps between a state's values.")
    threshold: float | None = Field(
        None, gt=0, description="Show only whether states are this close, in deviations."
    )

    def draw(self, panel: Floats, state: Arrays) -> "Tensor":
        from app.methods.views import plots

        states = plots.delayed(on_device(panel), self.dimension, self.delay)
        return plots.recurrence(plots.resized(states, self.size), self.threshold)


class AngularField(Image):
    """The Gramian angular field: values become angles, which are added or subtracted in pairs."""

    kind: Literal["angular_field"]
    form: Literal["sum", "difference"] = "sum"

    def draw(self, panel: Floats, state: Arrays) -> "Tensor":
        from app.methods.views import plots

        return plots.angular_field(plots.resized(on_device(panel), self.size), self.form == "sum")


class TransitionField(Image):
    """The Markov transition field: how often the level at one time is followed by another's."""

    kind: Literal["transition_field"]
    bins: int = Field(8, ge=2, le=64, description="Levels, by each series' own quantiles.")

    def draw(self, panel: Floats, state: Arrays) -> "Tensor":
        from app.methods.views import plots

        return plots.transition_field(on_device(panel), self.bins, self.size)


class LineGraph(Image):
    """The series as a line. Channels lie over one another, each at its own scale."""

    kind: Literal["line_graph"]
    filled: bool = Field(False, description="Fill the area below the line.")

    def draw(self, panel: Floats, state: Arrays) -> "Tensor":
        from app.methods.views import plots

        return plots.line_graph(on_device(panel), self.size, self.filled)
