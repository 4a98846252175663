"""The series itself."""

from typing import ClassVar, Literal

from app.methods.arrays import Arrays, Floats
from app.methods.views.base import View


class Raw(View):
    """The normalised values. Alone, it gives plain Euclidean distance."""

    kind: Literal["raw"]

    standardise: ClassVar[bool] = False

    def features(self, panel: Floats, state: Arrays) -> Floats:
        return panel.reshape(len(panel), -1)
