"""A collection's fitted way from series to vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from app.methods.arrays import Arrays, Floats, distinct_rows, nested, unnested
from app.methods.encoder import ChannelEncoder, Encoder, features_of
from app.methods.intake import Intake, Layout
from app.methods.layout import VALUE_LIMIT, Grid, Normalize, Scaling
from app.methods.parallel import slices
from app.methods.series import Series
from app.methods.views.base import View
from app.methods.views.quantiles import Quantiles
from app.methods.views.raw import Raw
from app.methods.views.vector import Vector

Fusion = Literal["none", "views", "channels"]

# A sample this small says too little about how series vary, and generated ones fill it up.
MIN_SAMPLE = 20
# Where views mix the channels, this cheap one describes each alone, for queries that name some.
SKETCH = Quantiles(kind="quantiles", depth=4, weight=0.2)


class Recipe(NamedTuple):
    """All the settings that vectors depend on."""

    views: Sequence[View]
    normalize: Normalize
    fusion: Fusion = "none"


class Block(NamedTuple):
    """A stretch of the vector, made from the views at these positions. The sketch is at -1."""

    encoder: type[Encoder | ChannelEncoder]
    positions: list[int]
    weight: float


@dataclass(frozen=True)
class Embedder:
    """`raw` or `vector` alone has no encoders, and gives its numbers as they are."""

    recipe: Recipe
    layout: Layout
    encoders: Sequence[Encoder | ChannelEncoder]

    @classmethod
    def fit(cls, recipe: Recipe, layout: Layout, sample: Intake) -> tuple[Self, Floats]:
        """Also returns the sample's vectors."""
        if not (blocks := _blocks(recipe, layout.grid)):
            embedder = cls(recipe, layout, [])
            return embedder, embedder.embed(sample)
        panel, readings = layout.panel(sample.gridded), sample.readings
        flat = [array.reshape(len(array), -1) for array in (panel, *readings.values())]
        first, numbers = distinct_rows(np.hstack(flat))
        panel, readings = Intake(panel, readings).take(first)
        if len(first) < MIN_SAMPLE:
            more, more_readings = layout.generated(MIN_SAMPLE - len(first))
            panel = np.concatenate([panel, more])
            readings = {n: np.concatenate([readings[n], more_readings[n]]) for n in readings}
        fitted = [
            block.encoder.fit(_views(recipe, block), _panels(block, panel, readings))
            for block in blocks
        ]
        embedder = cls(recipe, layout, [encoder for encoder, _ in fitted])
        return embedder, embedder._joined([vectors for _, vectors in fitted])[numbers]

    @classmethod
    def restore(cls, recipe: Recipe, channels: Sequence[str], arrays: Arrays) -> Self:
        grid = Grid(tuple(channels), *arrays["lengths"].tolist())
        scaling = Scaling(recipe.normalize, arrays["centres"], arrays["scales"])
        encoders = [
            block.encoder.restore(_views(recipe, block), unnested(f"block{n}", arrays))
            for n, block in enumerate(_blocks(recipe, grid))
        ]
        return cls(recipe, Layout(recipe.views, grid, scaling), encoders)

    def arrays(self) -> Arrays:
        arrays: Arrays = {
            "lengths": np.array([self.layout.grid.length, self.layout.grid.full_length])
        }
        arrays |= {"centres": self.layout.scaling.centres, "scales": self.layout.scaling.scales}
        for n, encoder in enumerate(self.encoders):
            arrays |= nested(f"block{n}", encoder.arrays())
        return arrays

    @property
    def dtype(self) -> type[np.floating[Any]]:
        """Where raw levels count, float32 would lose small differences beside a large offset."""
        shapes_only = self.recipe.normalize == "series" and isinstance(self.recipe.views[0], Raw)
        return np.float32 if self.encoders or shapes_only else np.float64

    @cached_property
    def fused_columns(self) -> list[slice]:
        """The stretches of the vector that are ranked apart, for their lists to be fused."""
        if self.recipe.fusion == "none":
            return []
        if not self.encoders:
            return list(self.channel_columns.values()) if self.recipe.fusion == "channels" else []
        blocks = zip(self._blocks, self._columns, strict=True)
        return [part for block, parts in blocks if block.positions != [-1] for part in parts]

    @cached_property
    def channel_columns(self) -> dict[str, slice]:
        """The stretch of the vector that depends on each channel alone."""
        names, length = self.layout.grid.channels, self.layout.grid.length
        if all(isinstance(view, Vector) for view in self.recipe.views):
            return {}
        if not self.encoders:
            return {name: slice(n * length, (n + 1) * length) for n, name in enumerate(names)}
        if len(names) == 1:
            return {names[0]: slice(0, self._columns[-1][-1].stop)}
        return dict(zip(names, self._columns[-1], strict=True))

    def state_of(self, view: View) -> Arrays | None:
        """What was fitted for a view that sees all channels together."""
        joint = (encoder for encoder in self.encoders if isinstance(encoder, Encoder))
        return next((e.states[e.views.index(view)] for e in joint if view in e.views), None)

    def embed(self, batch: Intake) -> Floats:
        if not self.encoders:
            values = batch.readings[0] if batch.readings else self.layout.scaling(batch.gridded)
            vectors = values.reshape(len(values), -1).clip(-VALUE_LIMIT, VALUE_LIMIT)
            return vectors.astype(self.dtype, copy=False)
        panel = self.layout.panel(batch.gridded)
        blocks = zip(self._blocks, self.encoders, strict=True)
        return self._joined([encode(_panels(b, panel, batch.readings)) for b, encode in blocks])

    def features(self, batch: Intake, widest: float) -> list[Floats]:
        """Of each view with at most so many, before its projection. Channels must not be fused."""
        fitted = [
            (view, state, batch.readings.get(position))
            for block, encoder in zip(self._blocks, self.encoders, strict=True)
            if isinstance(encoder, Encoder)
            for position, view, state, projection in zip(
                block.positions, encoder.views, encoder.states, encoder.projections, strict=True
            )
            if len(projection.matrix) <= widest
        ]
        if not fitted:
            return []
        views, states, readings = zip(*fitted, strict=True)
        panel = self.layout.panel(batch.gridded)
        return features_of(views, states, [panel if one is None else one for one in readings])

    def embed_features(self, batch: Intake, features: Sequence[Floats]) -> Floats:
        """As `embed`, without computing again what `features` gave for all the views."""
        panel, waiting = self.layout.panel(batch.gridded), iter(features)
        parts = [
            encoder.of_features([next(waiting) for _ in block.positions])
            if isinstance(encoder, Encoder)
            else encoder(_panels(block, panel, batch.readings))
            for block, encoder in zip(self._blocks, self.encoders, strict=True)
        ]
        return self._joined(parts)

    def embed_series(self, batch: Sequence[Series]) -> Floats:
        parts = slices(len(batch), self.layout.most_at_once)
        return np.concatenate([self.embed(self.layout.intake(batch[part])) for part in parts])

    def _joined(self, parts: Sequence[Floats]) -> Floats:
        if len(parts) == 1:
            return parts[0]
        total = sum(block.weight**2 for block in self._blocks) ** 0.5
        return np.hstack([b.weight / total * p for b, p in zip(self._blocks, parts, strict=True)])

    @cached_property
    def _blocks(self) -> list[Block]:
        return _blocks(self.recipe, self.layout.grid)

    @cached_property
    def _columns(self) -> list[list[slice]]:
        columns, start = [], 0
        for encoder in self.encoders:
            edges = list(accumulate(encoder.widths, initial=start))
            columns.append([slice(*pair) for pair in pairwise(edges)])
            start = edges[-1]
        return columns


def computes_nothing(views: Sequence[View]) -> bool:
    return len(views) == 1 and isinstance(views[0], Raw | Vector)


def _blocks(recipe: Recipe, grid: Grid) -> list[Block]:
    """With several channels, the last block has a part for each."""
    views, every = recipe.views, list(range(len(recipe.views)))
    if computes_nothing(views):
        return []
    signal = [n for n in every if not isinstance(views[n], Vector)]
    several = len(grid.channels) > 1 and bool(signal)
    apart = [Block(Encoder, [n], views[n].weight) for n in every]
    if recipe.fusion == "channels" and several:
        return [*(apart[n] for n in every if n not in signal), Block(ChannelEncoder, signal, 1)]
    blocks = apart if recipe.fusion == "views" else [Block(Encoder, every, 1)]
    total = sum(block.weight**2 for block in blocks) ** 0.5
    return [*blocks, Block(ChannelEncoder, [-1], SKETCH.weight * total)] if several else blocks


def _views(recipe: Recipe, block: Block) -> list[View]:
    return [[*recipe.views, SKETCH][n] for n in block.positions]


def _panels(block: Block, panel: Floats, readings: dict[int, Floats]) -> list[Floats]:
    return [readings.get(n, panel) for n in block.positions]
