"""A collection's fitted way from series to vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from app.methods.arrays import Arrays, Floats, distinct_rows, nested, unnested
from app.methods.layout import Grid, Normalize, Scaling
from app.methods.parallel import parallel_map, slices
from app.methods.projection import Projection, neighbour_whitening, principal_projection
from app.methods.views.base import View
from app.methods.views.raw import Raw

# Series are resampled into these bounds, which cap the cost of a long recording.
RAW_MAX_NUMBERS = 32_768
VIEW_MAX_NUMBERS = 16_384
VIEW_LENGTHS = (16, 1024)
# A sample this small says too little about how series vary, and generated ones fill it up.
MIN_SAMPLE = 20
MAX_SAMPLE = 2048
# In deviations. Views see only the logarithm of any excess, so an outlier cannot swamp their fit.
LINEAR_RANGE = 32
# Keeps what follows from a value finite, however small the collection's deviation.
VALUE_LIMIT = 1e100


@dataclass(frozen=True)
class Embedder:
    """`raw` alone gives the normalised series itself. Other views are projected and joined."""

    views: Sequence[View]
    grid: Grid
    scaling: Scaling
    states: Sequence[Arrays] = ()
    projections: Sequence[Projection] = ()
    whitening: Projection | None = None

    @classmethod
    def fit(
        cls, views: Sequence[View], normalize: Normalize, grid: Grid, sample: Floats
    ) -> tuple[Self, Floats]:
        """The embedder for a sample on `grid`, and the sample's vectors."""
        scaling = Scaling.fit(normalize, sample)
        if _is_raw(views):
            embedder = cls(views, grid, scaling)
            return embedder, embedder.embed(sample)
        panel = _view_input(scaling, sample)
        first, numbers = distinct_rows(panel)
        panel = _filled_up(panel[first])
        states = parallel_map(lambda view: view.fit(panel), views)
        features = _features(views, states, panel)
        projections = parallel_map(
            lambda n: principal_projection(features[n], views[n].standardise), range(len(views))
        )
        joined = _join(views, projections, features)
        whitening = neighbour_whitening(joined)
        embedder = cls(views, grid, scaling, states, projections, whitening)
        return embedder, whitening(joined)[numbers]

    @classmethod
    def restore(
        cls, views: Sequence[View], normalize: Normalize, channels: Sequence[str], arrays: Arrays
    ) -> Self:
        grid = Grid(tuple(channels), int(arrays["length"][0]))
        scaling = Scaling(normalize, arrays["centres"], arrays["scales"])
        if _is_raw(views):
            return cls(views, grid, scaling)
        states = [unnested(f"state{n}", arrays) for n in range(len(views))]
        projections = [Projection(**unnested(f"projection{n}", arrays)) for n in range(len(views))]
        whitening = Projection(**unnested("whitening", arrays))
        return cls(views, grid, scaling, states, projections, whitening)

    def arrays(self) -> Arrays:
        arrays: Arrays = {"length": np.array([self.grid.length])}
        arrays |= {"centres": self.scaling.centres, "scales": self.scaling.scales}
        for n, (state, projection) in enumerate(zip(self.states, self.projections, strict=True)):
            arrays |= nested(f"state{n}", state) | nested(f"projection{n}", projection.arrays())
        return arrays | (nested("whitening", self.whitening.arrays()) if self.whitening else {})

    @property
    def dtype(self) -> type[np.floating[Any]]:
        """Where raw levels count, float32 would lose small differences beside a large offset."""
        levels_count = self.whitening is None and self.scaling.normalize != "series"
        return np.float64 if levels_count else np.float32

    def embed(self, gridded: Floats) -> Floats:
        if self.whitening is None:
            vectors = self.scaling(gridded).reshape(len(gridded), -1)
            return vectors.clip(-VALUE_LIMIT, VALUE_LIMIT).astype(self.dtype, copy=False)
        features = _features(self.views, self.states, _view_input(self.scaling, gridded))
        return self.whitening(_join(self.views, self.projections, features))


def grid_for(views: Sequence[View], channels: Sequence[str], lengths: Sequence[int]) -> Grid:
    """Takes the longest length, unless that of a few long recordings would set everyone's."""
    usual = np.quantile(lengths, 0.9, method="higher")
    typical = max(length for length in lengths if length <= 2 * usual)
    if _is_raw(views):
        return Grid(tuple(channels), min(typical, RAW_MAX_NUMBERS // len(channels)))
    shortest, longest = VIEW_LENGTHS
    length = max(shortest, min(typical, longest, VIEW_MAX_NUMBERS // len(channels)))
    return Grid(tuple(channels), length)


def _is_raw(views: Sequence[View]) -> bool:
    return len(views) == 1 and isinstance(views[0], Raw)


def _view_input(scaling: Scaling, gridded: Floats) -> Floats:
    panel = scaling(gridded)
    if scaling.normalize == "none":
        # One scale for all channels keeps their proportions.
        panel = (panel - scaling.centres) / scaling.scales.max()
    if (beyond := np.abs(panel) > LINEAR_RANGE).any():
        excess = np.minimum(np.abs(panel[beyond]), VALUE_LIMIT) - LINEAR_RANGE
        panel[beyond] = np.copysign(LINEAR_RANGE + np.log1p(excess), panel[beyond])
    return panel.astype(np.float32)


def _filled_up(panel: Floats) -> Floats:
    missing = MIN_SAMPLE - len(panel)
    if missing <= 0:
        return panel
    random = np.random.default_rng(0)
    noise = random.normal(size=(missing, *panel.shape[1:]))
    shapes = noise.cumsum(axis=2) + noise * random.exponential(1, (missing, 1, 1))
    shapes = (shapes - shapes.mean(axis=2, keepdims=True)) / shapes.std(axis=2, keepdims=True)
    return np.concatenate([panel, shapes.astype(np.float32)])


def _features(views: Sequence[View], states: Sequence[Arrays], panel: Floats) -> list[Floats]:
    if len(panel) == 1:
        # Handing the GIL between threads would cost more than the views do.
        return [view.features(panel, state) for view, state in zip(views, states, strict=True)]
    found: list[dict[int, Floats]] = [{} for _ in views]

    def compute(task: tuple[int, slice]) -> None:
        n, part = task
        found[n][part.start] = views[n].features(panel[part], states[n])

    tasks = [(n, p) for n, view in enumerate(views) for p in slices(len(panel), view.batch_size())]
    parallel_map(compute, tasks)
    return [np.concatenate([parts[start] for start in sorted(parts)]) for parts in found]


def _join(
    views: Sequence[View], projections: Sequence[Projection], features: Sequence[Floats]
) -> Floats:
    parts = zip(views, projections, features, strict=True)
    return np.hstack([view.weight * project(values) for view, project, values in parts])
