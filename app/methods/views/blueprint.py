"""Finds a timm model by name, and settles how it is to be built for a layer and an image size."""

from dataclasses import dataclass
from typing import Any, Self

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from app.errors import Invalid, Unavailable
from app.methods.views import device

Shape = tuple[int, int]
OUTPUT = -1


@dataclass(frozen=True)
class Blueprint:
    name: str
    source: str
    options: dict[str, Any]
    shape: Shape
    # Of the pooled output.
    width: int
    gain: Tensor
    offset: Tensor

    @classmethod
    def of(cls, name: str, layer: int, shape: Shape) -> Self:
        """Tried on the `meta` device, which computes shapes alone, before weights are fetched."""
        source, config = _locate(name)
        options: dict[str, Any] = {"num_classes": 0}
        if layer != OUTPUT:
            options = {"features_only": True, "out_indices": [layer]}
        try:
            with torch.device("meta"):
                model = timm.create_model(source)
                # Or the patches would leave out the image's edge, which is the series' end.
                side = getattr(getattr(model, "patch_embed", None), "patch_size", (1,))[0]
                shape = -(-shape[0] // side) * side, -(-shape[1] // side) * side
                options |= {"img_size": shape} if config.fixed_input_size else {}
                found = timm.create_model(source, **options).eval()(torch.zeros(1, 3, *shape))
                assert len(found) == 1, "it has no such layer"
        except (AssertionError, IndexError, RuntimeError, TypeError, ValueError) as error:
            detail = f"{name} cannot take this layer or image size: {str(error)[:200]}"
            raise Invalid("invalid_backbone", detail, field="views") from None
        mean, deviation = torch.tensor([config.mean, config.std], device=device.chosen()[0])
        gain = 1 / deviation[:, None, None]
        return cls(name, source, options, shape, len(found[0]), gain, -gain * mean[:, None, None])

    def fitted(self, images: Tensor) -> Tensor:
        """Grey or coloured images in [0, 1], as the network expects them."""
        if images.shape[2:] != self.shape:
            images = functional.interpolate(images, self.shape, mode="bilinear")
        return torch.addcmul(self.offset, images, self.gain)

    def untrained(self) -> nn.Module:
        model: nn.Module = timm.create_model(self.source, **self.options)
        return model

    def pretrained(self) -> nn.Module:
        name, options, folder = self.name, self.options, device.options.weights_dir
        if folder and self.source == name:
            overlay = {"file": str(folder / name / "model.safetensors"), "custom_load": False}
            options = options | {"pretrained_cfg_overlay": overlay}
        try:
            model: nn.Module = timm.create_model(self.source, pretrained=True, **options)
            return model
        except Exception as error:
            raise Unavailable(
                "weights_unavailable",
                f"The weights of {name} could not be loaded ({type(error).__name__}). Let the "
                f"server reach huggingface.co, or save model.safetensors of timm/{name} in the "
                f"folder $RHYME_WEIGHTS_DIR/{name}, or use the preset 'fast', which needs none.",
            ) from error


def _locate(name: str) -> tuple[str, Any]:
    """What timm is to load, and its configuration: of the operator's folder, or of its registry."""
    folder = device.options.weights_dir and device.options.weights_dir / name
    if folder and (folder / "config.json").exists():
        config = timm.models.load_model_config_from_path(folder)[0]
        return f"local-dir:{folder}", timm.models.PretrainedCfg(**config)
    if name not in timm.list_pretrained(f"{name}*") and not timm.is_model_pretrained(name):
        detail = (
            f"{name!r} is neither a pretrained model of timm nor a folder in RHYME_WEIGHTS_DIR."
        )
        raise Invalid("invalid_backbone", detail, field="views")
    return name, timm.get_pretrained_cfg(name)
