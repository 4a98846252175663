"""What the views share that draw a series and let a pretrained network describe the picture."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from app.methods.arrays import Arrays, Floats
from app.methods.views import device
from app.methods.views.base import View

if TYPE_CHECKING:
    from torch import Tensor

    from app.methods.views.backbone import Backbone

SHORT_NAMES = {
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
    "resnet152": "resnet152.a1_in1k",
    "vgg19": "vgg19.tv_in1k",
    "efficientnetv2": "tf_efficientnetv2_l.in21k_ft_in1k",
    "vit": "vit_base_patch16_224.augreg2_in21k_ft_in1k",
    "dinov2": "vit_small_patch14_dinov2.lvd142m",
    "swin": "swin_tiny_patch4_window7_224.ms_in1k",
}
# Pixels per batch: few enough to stay in a processor's cache, or enough to fill a GPU.
BATCH_PIXELS = {"cpu": 16 * 64 * 64, "cuda": 1024 * 64 * 64}
# Feature maps are averaged over a grid of this side, which keeps roughly where things happen.
POOLING_GRID = 2

BackboneName = Annotated[
    str,
    Field(
        pattern=r"^[A-Za-z0-9_][A-Za-z0-9_-]{0,79}(\.[A-Za-z0-9_-]{1,80})?$",
        description="A short name, a pretrained model of timm, or a folder in RHYME_WEIGHTS_DIR.",
    ),
    AfterValidator(lambda name: SHORT_NAMES.get(name, name)),
]


class Image(View):
    backbone: BackboneName = SHORT_NAMES["resnet18"]
    layer: int = Field(
        2, ge=-1, le=63, description="The stage or block to stop after. -1 is the pooled output."
    )
    size: int = Field(64, ge=32, le=512, description="The image's side in pixels.")

    def prepare(self) -> None:
        self._network((self.size, self.size))

    def batch_size(self) -> int:
        return max(1, BATCH_PIXELS[device.chosen()[0].type] // self.size**2)

    def features(self, panel: Floats, state: Arrays) -> Floats:
        shape, pooling = self.geometry(panel.shape[1])
        network = self._network(shape)
        return network.describe(panel, lambda part: self.draw(part, state), pooling)

    def geometry(self, channels: int) -> tuple[tuple[int, int], tuple[int, int]]:
        """The image's height and width, and those of the grid that its features are pooled on."""
        return (self.size, self.size), (POOLING_GRID, POOLING_GRID)

    @abstractmethod
    def draw(self, panel: Floats, state: Arrays) -> "Tensor":
        """On the device, as (series, 1 or 3 colours, height, width) in [0, 1]."""

    def _network(self, shape: tuple[int, int]) -> "Backbone":
        # Importing torch takes seconds, which collections without images never pay.
        from app.methods.views import backbone

        return backbone.load(self.backbone, self.layer, shape)
