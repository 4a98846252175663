"""Series seen as images by a pretrained network."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from app.methods.arrays import Arrays, Floats
from app.methods.views.base import View

if TYPE_CHECKING:
    from app.methods.views.backbone import Backbone

# Pixels per batch: few enough to stay in a processor's cache, or enough to fill a GPU.
BATCH_PIXELS = {"cpu": 16 * 64 * 64, "cuda": 1024 * 64 * 64}


class Image(View):
    """A plot of the series, described by the middle of a pretrained network."""

    kind: Literal["image"]
    plot: Literal["recurrence", "difference", "area"] = "recurrence"
    size: int = Field(64, ge=32, le=224, description="The image's side in pixels.")
    backbone: Literal["resnet18.a1_in1k"] = "resnet18.a1_in1k"
    stage: int = Field(2, ge=1, le=4, description="The network stops after this stage.")

    def prepare(self) -> None:
        self._network()

    def batch_size(self) -> int:
        return max(1, BATCH_PIXELS[self._network().device.type] // self.size**2)

    def features(self, panel: Floats, state: Arrays) -> Floats:
        return self._network().describe(panel, self.plot, self.size)

    def _network(self) -> "Backbone":
        # Importing torch takes seconds, which collections without images never pay.
        from app.methods.views import backbone

        return backbone.load(self.backbone, self.stage)
