"""From the panels of some views to one short vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.methods.arrays import Arrays, Floats, nested, unnested
from app.methods.parallel import parallel_map, slices
from app.methods.projection import (
    Projection,
    neighbour_whitening,
    principal_projection,
    whitened_projection,
)
from app.methods.views.base import View

MAX_SAMPLE = 2048
# What all channels share when each is encoded alone, and the bounds on one channel's part.
CHANNEL_BUDGET, CHANNEL_DIMENSIONS = 384, (2, 48)
CHANNELS_AT_ONCE = 1024


@dataclass(frozen=True)
class Encoder:
    """Projects each view's features, joins them and whitens the result."""

    views: Sequence[View]
    states: Sequence[Arrays]
    projections: Sequence[Projection]
    whitening: Projection

    @classmethod
    def fit(cls, views: Sequence[View], panels: Sequence[Floats]) -> tuple[Self, Floats]:
        """Also returns the sample's vectors."""
        numbers = range(len(views))
        states = parallel_map(lambda n: views[n].fit(panels[n]), numbers)
        features = features_of(views, states, panels)
        project = whitened_projection if len(views) > 1 else principal_projection
        projections = parallel_map(lambda n: project(features[n], views[n].standardise), numbers)
        joined = _join(views, projections, features)
        whitening = neighbour_whitening(joined)
        return cls(views, states, projections, whitening), whitening(joined)

    @classmethod
    def restore(cls, views: Sequence[View], arrays: Arrays) -> Self:
        states = [unnested(f"state{n}", arrays) for n in range(len(views))]
        projections = [Projection(**unnested(f"projection{n}", arrays)) for n in range(len(views))]
        return cls(views, states, projections, Projection(**unnested("whitening", arrays)))

    def arrays(self) -> Arrays:
        arrays = nested("whitening", self.whitening.arrays())
        for n, (state, projection) in enumerate(zip(self.states, self.projections, strict=True)):
            arrays |= nested(f"state{n}", state) | nested(f"projection{n}", projection.arrays())
        return arrays

    @property
    def widths(self) -> list[int]:
        return [self.whitening.matrix.shape[1]]

    def __call__(self, panels: Sequence[Floats]) -> Floats:
        return self.of_features(features_of(self.views, self.states, panels))

    def of_features(self, features: Sequence[Floats]) -> Floats:
        return self.whitening(_join(self.views, self.projections, features))


@dataclass(frozen=True)
class ChannelEncoder:
    """Encodes each channel alone. All share one encoder, and each keeps its own leading axes."""

    shared: Encoder
    centres: Floats
    axes: Floats

    @classmethod
    def fit(cls, views: Sequence[View], panels: Sequence[Floats]) -> tuple[Self, Floats]:
        count, channels = panels[0].shape[:2]
        chosen = np.random.default_rng(0).permutation(count * channels)[:MAX_SAMPLE]
        shared, _ = Encoder.fit(views, [_one_channel_each(panel)[chosen] for panel in panels])
        encoded = _encode_channels(shared, panels)
        centres = encoded.mean(axis=1, keepdims=True)
        encoded -= centres
        kept = int(np.clip(CHANNEL_BUDGET // channels, *CHANNEL_DIMENSIONS))
        # Scaled so that all channels together weigh as much as one vector of length 1.
        axes = np.linalg.eigh(encoded.mT @ encoded)[1][..., -kept:] / channels**0.5
        return cls(shared, centres, axes), _side_by_side(encoded @ axes)

    @classmethod
    def restore(cls, views: Sequence[View], arrays: Arrays) -> Self:
        return cls(Encoder.restore(views, arrays), arrays["centres"], arrays["axes"])

    def arrays(self) -> Arrays:
        return self.shared.arrays() | {"centres": self.centres, "axes": self.axes}

    @property
    def widths(self) -> list[int]:
        return [self.axes.shape[2]] * len(self.axes)

    def __call__(self, panels: Sequence[Floats]) -> Floats:
        return _side_by_side((_encode_channels(self.shared, panels) - self.centres) @ self.axes)


def features_of(
    views: Sequence[View], states: Sequence[Arrays], panels: Sequence[Floats]
) -> list[Floats]:
    count = len(panels[0])
    if count == 1:
        # Handing the GIL between threads would cost more than the views do.
        return [v.features(p, s) for v, p, s in zip(views, panels, states, strict=True)]
    found: list[dict[int, Floats]] = [{} for _ in views]

    def compute(task: tuple[int, slice]) -> None:
        n, part = task
        found[n][part.start] = views[n].features(panels[n][part], states[n])

    tasks = [(n, part) for n, view in enumerate(views) for part in slices(count, view.batch_size())]
    parallel_map(compute, tasks)
    return [np.concatenate([parts[start] for start in sorted(parts)]) for parts in found]


def _join(
    views: Sequence[View], projections: Sequence[Projection], features: Sequence[Floats]
) -> Floats:
    parts = zip(views, projections, features, strict=True)
    return np.hstack([view.weight * project(values) for view, project, values in parts])


def _one_channel_each(panel: Floats) -> Floats:
    return panel.reshape(-1, 1, *panel.shape[2:])


def _encode_channels(encoder: Encoder, panels: Sequence[Floats]) -> Floats:
    """As (channel, series, dimension)."""
    alone = list(map(_one_channel_each, panels))
    parts = slices(len(alone[0]), CHANNELS_AT_ONCE)
    vectors = np.concatenate([encoder([panel[part] for panel in alone]) for part in parts])
    return vectors.reshape(*panels[0].shape[:2], -1).transpose(1, 0, 2)


def _side_by_side(by_channel: Floats) -> Floats:
    return by_channel.transpose(1, 0, 2).reshape(by_channel.shape[1], -1)
