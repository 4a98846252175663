"""A pretrained timm network up to some layer, as a frozen feature extractor."""

import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.fx.experimental.optimization import fuse
from torch.nn import functional

from app.errors import Unavailable
from app.methods.arrays import Floats
from app.methods.views import device
from app.methods.views.blueprint import Blueprint, Shape

KEPT_NETWORKS = 8
_loading = threading.Lock()


class Backbone:
    def __init__(self, name: str, layer: int, shape: Shape) -> None:
        self._blueprint, self._max_images = Blueprint.of(name, layer, shape), sys.maxsize
        self.device, self.dtype = device.chosen()
        # Batches take turns on a GPU, so that each has all of its memory.
        self._turn = threading.Lock() if self.device.type == "cuda" else nullcontext()
        model = self._blueprint.pretrained().eval()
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
        coloured = self._blueprint.fitted(images)
        found = self.network(coloured.to(self.dtype, memory_format=torch.channels_last))
        maps: Tensor = found[0] if isinstance(found, list) else found
        return maps.float()

    def _pooled(self, maps: Tensor, pooling: Shape) -> Tensor:
        if maps.ndim == 4:
            maps = maps.permute(0, 3, 1, 2) if self._channels_last else maps
            maps = functional.adaptive_avg_pool2d(maps, pooling).flatten(1)
        return maps.abs().sqrt().copysign(maps)


def load(name: str, layer: int, shape: Shape) -> Backbone:
    with _loading:
        return _load(name, layer, shape)


@lru_cache(KEPT_NETWORKS)
def _load(name: str, layer: int, shape: Shape) -> Backbone:
    torch.set_num_threads(1)
    return Backbone(name, layer, shape)
