"""The early stages of a pretrained timm network, as a frozen feature extractor."""

import sys
import threading
from contextlib import nullcontext
from functools import cache

import numpy as np
import timm
import torch
from timm.models import get_pretrained_cfg
from torch import Tensor, nn
from torch.fx.experimental.optimization import fuse
from torch.nn import functional

from app.errors import Unavailable
from app.methods.arrays import Floats
from app.methods.views import device, plots

# Feature maps are averaged over a grid of this side, which keeps roughly where things happen.
POOLING_GRID = 2
_loading = threading.Lock()


class Backbone:
    def __init__(self, name: str, stage: int) -> None:
        model = _pretrained(name)
        config = get_pretrained_cfg(name)
        stages = ["conv1", "bn1", "act1", "maxpool", *(f"layer{n + 1}" for n in range(stage))]
        layers = nn.Sequential(*map(model.get_submodule, stages)).eval()
        self.device, self.dtype = device.chosen()
        self.network = fuse(layers).to(self.device, self.dtype)
        self.network.to(memory_format=torch.channels_last)
        self._gain = 1 / torch.tensor(config.std, device=self.device)[:, None, None]
        self._offset = -self._gain * torch.tensor(config.mean, device=self.device)[:, None, None]
        self._max_pixels = sys.maxsize
        # Batches take turns on a GPU, so that each has all of its memory.
        self._turn = threading.Lock() if self.device.type == "cuda" else nullcontext()

    def describe(self, panel: Floats, plot: str, size: int) -> Floats:
        """Draw each series and pool the network's feature maps, in batches that fit the device."""
        parts, done = [], 0
        with self._turn:
            while done < len(panel):
                batch = panel[done : done + max(1, self._max_pixels // size**2)]
                try:
                    parts.append(self._describe(batch, plot, size))
                    done += len(batch)
                except torch.OutOfMemoryError:
                    if len(batch) == 1:
                        detail = "The GPU has no memory left for even one image."
                        raise Unavailable("device_full", detail) from None
                    self._max_pixels = len(batch) // 2 * size**2
        return np.concatenate(parts)

    @torch.inference_mode()
    def _describe(self, panel: Floats, plot: str, size: int) -> Floats:
        images = plots.PLOTS[plot](plots.resized(torch.from_numpy(panel).to(self.device), size))
        pooled = functional.adaptive_avg_pool2d(self._maps(images).float(), POOLING_GRID)
        return pooled.flatten(1).sqrt().cpu().numpy()

    def _maps(self, images: Tensor) -> Tensor:
        coloured = torch.addcmul(self._offset, images[:, None], self._gain)
        maps: Tensor = self.network(coloured.to(self.dtype, memory_format=torch.channels_last))
        return maps


def load(name: str, stage: int) -> Backbone:
    with _loading:
        return _load(name, stage)


@cache
def _load(name: str, stage: int) -> Backbone:
    torch.set_num_threads(1)
    return Backbone(name, stage)


def _pretrained(name: str) -> nn.Module:
    file = device.options.weights_dir and device.options.weights_dir / name / "model.safetensors"
    try:
        overlay = {"file": str(file)} if file else None
        model: nn.Module = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay)
        return model
    except Exception as error:
        raise Unavailable(
            "weights_unavailable",
            f"The weights of {name} could not be loaded ({type(error).__name__}). Let the server "
            f"reach huggingface.co, or save model.safetensors of timm/{name} in the folder "
            f"$RHYME_WEIGHTS_DIR/{name}, or use the preset 'fast', which needs no network.",
        ) from error
