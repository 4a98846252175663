"""Series drawn as grey images, a whole batch at a time, on whichever device holds them.

Each takes (series, channel, size) and gives (series, size, size) in [0, 1].
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional


def resized(panel: Tensor, size: int) -> Tensor:
    if panel.shape[2] > size:
        return functional.adaptive_avg_pool1d(panel, size)
    return functional.interpolate(panel, size, mode="linear", align_corners=True)


def recurrence(panel: Tensor) -> Tensor:
    """The distance between the values at each pair of times, over all channels."""
    if panel.shape[1] == 1:
        distances = (panel.mT - panel).abs_()
    else:
        distances = torch.cdist(panel.mT, panel.mT, compute_mode="donot_use_mm_for_euclid_dist")
    return _share(distances, distances.amax(dim=(1, 2), keepdim=True))


def difference(panel: Tensor) -> Tensor:
    """A recurrence plot with its sign, which tells a peak from a dip. Channels are averaged."""
    heights = _heights(panel.mean(dim=1))
    return (heights[:, :, None] - heights[:, None, :] + 1) / 2


def area(panel: Tensor) -> Tensor:
    """A line graph filled from below. Channels lie over one another, translucent."""
    size = panel.shape[2]
    rows = torch.arange(size - 1, -1, -1, device=panel.device)[:, None]
    return (_heights(panel)[:, :, None] * size - rows).clamp(0, 1).mean(dim=1)


PLOTS: dict[str, Callable[[Tensor], Tensor]] = {
    plot.__name__: plot for plot in (recurrence, difference, area)
}


def _heights(values: Tensor) -> Tensor:
    low, high = values.aminmax(dim=-1, keepdim=True)
    return _share(values - low, high - low)


def _share(values: Tensor, extent: Tensor) -> Tensor:
    return values / extent.clamp_min(torch.finfo(values.dtype).tiny)
