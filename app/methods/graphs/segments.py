"""A stretch of positions as a series, with a channel per measure, group and entity."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.graphs.entropy import sample_entropy
from app.methods.graphs.measures import OF_ENTITIES, OF_GROUPS
from app.methods.series import Channel


class Group(NamedTuple):
    """One group's positions in a segment. Frames count from the segment's start."""

    name: str
    frames: Ints
    entities: Ints
    x: Floats
    measures: Floats

    def channels(self, length: int, rows: int) -> tuple[list[Channel], Ints]:
        """Also gives the entities that have a row: those seen longest, from left to right.

        Ordering by place instead of by name makes segments with other entities comparable.
        """
        entities, numbers, seen = np.unique(self.entities, return_inverse=True, return_counts=True)
        places = np.bincount(numbers, self.x) / seen
        kept = np.lexsort((places, -seen))[:rows]
        kept = kept[places[kept].argsort(kind="stable")]
        grid = np.full((len(OF_ENTITIES), len(kept) + 1, length), np.nan)
        row_of = np.full(len(entities), len(kept))
        row_of[kept] = np.arange(len(kept))
        grid[:, row_of[numbers], self.frames] = self.measures[:, : len(OF_ENTITIES)].T
        shared = np.full((len(OF_GROUPS), length), np.nan)
        shared[:, self.frames] = self.measures[:, len(OF_ENTITIES) :].T
        found = [
            Channel(self._named(measure, f"{row + 1:02}"), grid[number, row])
            for number, measure in enumerate(OF_ENTITIES)
            for row in range(len(kept))
        ]
        return [*found, *map(Channel, map(self._named, OF_GROUPS), shared)], entities[kept]

    def spreads(self) -> Floats:
        return self.measures[:, -1].take(np.unique(self.frames, return_index=True)[1])

    def _named(self, measure: str, row: str = "") -> str:
        return "/".join(filter(None, (measure, self.name, row)))


def indicators(times: Floats, groups: Sequence[Group]) -> dict[str, Any]:
    """Means over the groups, and with several also each one's. An undefined one is left out."""
    found = {"duration": float(times[-1] - times[0])}
    for name, measure in (("spread", np.mean), ("spread_entropy", sample_entropy)):
        each = {group.name: float(measure(group.spreads())) for group in groups}
        if each := {group: value for group, value in each.items() if np.isfinite(value)}:
            found[name] = sum(each.values()) / len(each)
            found |= {f"{name}_{group}": value for group, value in each.items() if group}
    return {name: round(value, 6) for name, value in found.items()}
