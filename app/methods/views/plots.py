"""Series drawn as grey images, a whole batch at a time, on whichever device holds them.

Each takes (series, channel, time) and gives (series, 1, size, size) in [0, 1]. The fields of
several channels are averaged.
"""

import torch
from torch import Tensor
from torch.nn import functional


def resized(panel: Tensor, size: int) -> Tensor:
    if panel.shape[2] == size:
        return panel
    if panel.shape[2] > size:
        return functional.adaptive_avg_pool1d(panel, size)
    return functional.interpolate(panel, size, mode="linear", align_corners=True)


def delayed(panel: Tensor, dimension: int, delay: int) -> Tensor:
    """Each channel beside its later values. A series too short for them repeats its last one."""
    if dimension == 1:
        return panel
    span = (dimension - 1) * delay
    padded = functional.pad(panel, (0, max(0, span + 2 - panel.shape[2])), mode="replicate")
    return padded.unfold(2, padded.shape[2] - span, delay).flatten(1, 2)


def recurrence(states: Tensor, threshold: float | None) -> Tensor:
    if states.shape[1] == 1:
        scaled = states if threshold else _heights(states)
        distances = (scaled.mT - scaled).abs_()
    else:
        distances = torch.cdist(states.mT, states.mT, compute_mode="donot_use_mm_for_euclid_dist")
        if not threshold:
            distances = _share(distances, distances.amax(dim=(1, 2), keepdim=True))
    return (distances.lt_(threshold) if threshold else distances)[:, None]


def angular_field(panel: Tensor, summed: bool) -> Tensor:
    """In product form, which needs no arc cosine. A flat series has the cosine -1 throughout."""
    cosines = 2 * _heights(panel) - 1
    sines = ((1 - cosines) * (1 + cosines)).sqrt()
    left, right = (cosines, sines) if summed else (sines, cosines), (cosines, -sines)
    # The last factor of each moves the field from [-1, 1] to [0, 1].
    ones = torch.ones_like(panel[:, :1])
    rows = torch.cat([*(part / panel.shape[1] for part in left), ones], dim=1) / 2
    return (rows.mT @ torch.cat([*right, ones], dim=1)).clamp_(0, 1)[:, None]


def transition_field(panel: Tensor, bins: int, size: int) -> Tensor:
    """From the whole series, and then averaged down. Equal quantiles just leave bins empty."""
    rows = panel.flatten(0, 1)
    # Ranks stand for the quantiles between them, so rounding cannot move a value to another bin.
    below = torch.arange(1, bins, device=panel.device) * (rows.shape[1] - 1) // bins
    edges = rows.sort().values[:, below]
    levels = torch.searchsorted(edges, rows)[:, None]
    members = (levels == torch.arange(bins, device=panel.device)[:, None]).to(panel.dtype)
    counts = members[..., :-1] @ members[..., 1:].mT
    chances = counts / counts.sum(dim=2, keepdim=True).clamp_min(1) / panel.shape[1]
    shares = resized(members, size)
    starts, ends = (part.reshape(len(panel), -1, size) for part in (shares, chances @ shares))
    return (starts.mT @ ends)[:, None]


def line_graph(panel: Tensor, size: int, filled: bool) -> Tensor:
    """Each column is inked over all that the line reaches within it, so no spike is lost."""
    heights = _heights(panel)
    if heights.shape[2] < size:
        heights = resized(heights, size)
    joints = (heights + torch.cat([heights[..., :1], heights[..., :-1]], dim=2)) / 2
    reached = torch.stack([heights, joints, torch.cat([joints[..., 1:], heights[..., -1:]], dim=2)])
    top = functional.adaptive_max_pool1d(reached.amax(dim=0), size)[:, :, None] * (size - 1)
    low = functional.adaptive_max_pool1d(-reached.amin(dim=0), size)[:, :, None] * (1 - size)
    rows = torch.arange(size - 1, -1, -1, device=panel.device)[:, None]
    ink = top - rows if filled else torch.minimum(top - rows, rows - low)
    return (-ink).clamp_(0, 1).mean(dim=1, keepdim=True)


def own_range(images: Tensor) -> Tensor:
    """Averages channels that are already pictures, and stretches the result to [0, 1]."""
    averaged = images.mean(dim=1, keepdim=True)
    return _heights(averaged.flatten(2)).reshape(averaged.shape)


def _heights(values: Tensor) -> Tensor:
    low, high = values.amin(dim=-1, keepdim=True), values.amax(dim=-1, keepdim=True)
    return _share(values - low, high - low)


def _share(values: Tensor, extent: Tensor) -> Tensor:
    return values / extent.clamp_min(torch.finfo(values.dtype).tiny)
