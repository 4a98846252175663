"""A pretrained timm network up to some layer, as a frozen feature extractor."""

import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext
from functools import lru_cache
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.fx.experimental.optimization import fuse
from torch.nn import functional

from app.errors import Invalid, Unavailable
from app.methods.arrays import Floats
from app.methods.views import device

Shape = tuple[int, int]
OUTPUT = -1
KEPT_NETWORKS = 8
_loading = threading.Lock()


class Backbone:
    def __init__(self, name: str, layer: int, shape: Shape) -> None:
        source, config = locate(name)
        options: dict[str, Any] = {"img_size": shape} if config.fixed_input_size else {}
        if layer == OUTPUT:
            options |= {"num_classes": 0}
        else:
            options |= {"features_only": True, "out_indices": [layer]}
        self.device, self.dtype = device.chosen()
        self._shape, self._max_images = shape, sys.maxsize
        self._gain = 1 / torch.tensor(config.std, device=self.device)[:, None, None]
        self._offset = -self._gain * torch.tensor(config.mean, device=self.device)[:, None, None]
        # Batches take turns on a GPU, so that each has all of its memory.
        self._turn = threading.Lock() if self.device.type == "cuda" else nullcontext()
        self._try_out(name, source, options)
        model = _pretrained(name, source, options).eval()
        self._channels_last = getattr(model, "output_fmt", None) == "NHWC"
        self.network = fuse(model) if name.startswith("resnet") else model
        self.network.to(self.device, self.dtype).to(memory_format=torch.channels_last)

    def describe(self, panel: Floats, draw: Callable[[Floats], Tensor], pooling: Shape) -> Floats:
        """Draw each series and pool the network's feature maps, in batches that fit the device."""
        parts, done = [], 0
        with self._turn, torch.inference_mode():
            while done < len(panel):
                batch = panel[done : done + self._max_images]
                try:
                    parts.append(self._pooled(self._maps(draw(batch)), pooling).cpu().numpy())
                    done += len(batch)
                except torch.OutOfMemoryError:
                    if len(batch) == 1:
                        detail = "The GPU has no memory left for even one image."
                        raise Unavailable("device_full", detail) from None
                    self._max_images = len(batch) // 2
        return np.concatenate(parts)

    def _maps(self, images: Tensor) -> Tensor:
        if images.shape[2:] != self._shape:
            images = functional.interpolate(images, self._shape, mode="bilinear")
        coloured = torch.addcmul(self._offset, images, self._gain)
        found = self.network(coloured.to(self.dtype, memory_format=torch.channels_last))
        maps: Tensor = found[0] if isinstance(found, list) else found
        return maps.float()

    def _pooled(self, maps: Tensor, pooling: Shape) -> Tensor:
        if maps.ndim == 4:
            maps = maps.permute(0, 3, 1, 2) if self._channels_last else maps
            maps = functional.adaptive_avg_pool2d(maps, pooling).flatten(1)
        return maps.abs().sqrt().copysign(maps)

    def _try_out(self, name: str, source: str, options: dict[str, Any]) -> None:
        """On the `meta` device, which computes shapes alone, before any weights are fetched."""
        try:
            with torch.device("meta"):
                model = timm.create_model(source, **options).eval()
                if patch := getattr(getattr(model, "model", model), "patch_embed", None):
                    # Or the patches would leave out the image's edge, which is the series' end.
                    side = getattr(patch, "patch_size", (1,))[0]
                    height, width = (-(-size // side) * side for size in self._shape)
                    self._shape = height, width
                if "img_size" in options:
                    options["img_size"] = self._shape
                    model = timm.create_model(source, **options).eval()
                found = model(torch.zeros(1, 3, *self._shape))
                assert len(found) == 1, "it has no such layer"
        except (AssertionError, IndexError, RuntimeError, TypeError, ValueError) as error:
            detail = f"{name} cannot take this layer or image size: {str(error)[:200]}"
            raise Invalid("invalid_backbone", detail, field="views") from None


def load(name: str, layer: int, shape: Shape) -> Backbone:
    with _loading:
        return _load(name, layer, shape)


def locate(name: str) -> tuple[str, Any]:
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


@lru_cache(KEPT_NETWORKS)
def _load(name: str, layer: int, shape: Shape) -> Backbone:
    torch.set_num_threads(1)
    return Backbone(name, layer, shape)


def _pretrained(name: str, source: str, options: dict[str, Any]) -> nn.Module:
    if device.options.weights_dir and source == name:
        file = device.options.weights_dir / name / "model.safetensors"
        options = options | {"pretrained_cfg_overlay": {"file": str(file), "custom_load": False}}
    try:
        model: nn.Module = timm.create_model(source, pretrained=True, **options)
        return model
    except Exception as error:
        raise Unavailable(
            "weights_unavailable",
            f"The weights of {name} could not be loaded ({type(error).__name__}). Let the server "
            f"reach huggingface.co, or save model.safetensors of timm/{name} in the folder "
            f"$RHYME_WEIGHTS_DIR/{name}, or use the preset 'fast', which needs no network.",
        ) from error
