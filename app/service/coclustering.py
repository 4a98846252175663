"""The job that groups series and channels at once."""

from collections.abc import Sequence
from itertools import product
from typing import Any, Literal

import numpy as np
from pydantic import Field

from app.errors import Invalid
from app.limits import MAX_CELLS
from app.methods.arrays import Floats
from app.methods.explore.blocks import CHOICE_SAMPLE, Blocks, best_blocks
from app.methods.layout import z_normalised
from app.methods.learn.reports import TYPICAL, by_size
from app.service.attempt import Attempt
from app.service.exploring import READ, Cells, Exploration
from app.service.results import Result
from app.store import codec

MOST_GROUPS = 40
# Full covariances hold about this many times more of each cell.
FULL_COST = 6


class Cocluster(Exploration):
    """A latent block model. Numbers of groups that are left out are chosen by ICL."""

    kind: Literal["cocluster"]
    clusters: int | None = Field(None, ge=1, le=MOST_GROUPS, description="Of series.")
    channel_clusters: int | None = Field(None, ge=1, le=MOST_GROUPS)
    max_clusters: int = Field(10, ge=1, le=MOST_GROUPS, description="The most that are tried.")
    max_channel_clusters: int = Field(6, ge=1, le=MOST_GROUPS)
    covariance: Literal["diagonal", "full"] = "diagonal"

    def check_counts(self, series: int, channels: int) -> None:
        super().check_counts(series, channels)
        if self.covariance == "full" and series * channels > (most := MAX_CELLS // FULL_COST):
            detail = f"With full covariances, series times channels is at most {most}."
            raise Invalid("limit_exceeded", detail, field="covariance")
        for field, count, what in (
            ("clusters", series, "series"),
            ("channel_clusters", channels, "channels"),
        ):
            if (wanted := getattr(self, field) or 1) > count:
                detail = f"{count} {what} cannot make {wanted} clusters."
                raise Invalid("too_many_clusters", detail, field=field)

    def result(self, attempt: Attempt) -> Result:
        cells = self.cells(attempt)
        count, width = cells.scores.shape[:2]
        counts = (
            _tried(self.clusters, min(self.max_clusters, count)),
            _tried(self.channel_clusters, min(self.max_channel_clusters, width)),
        )
        full, progress = self.covariance == "full", attempt.stage(READ, 0.95)
        blocks, icls = best_blocks(cells.scores, full, counts, self.seed, progress)
        described, curves = self._blocks(attempt, cells, blocks := _largest_first(blocks))
        names = np.array(cells.channels, object)
        summary = {
            "clusters": [
                {"cluster": k, "size": n} for k, n in enumerate(np.bincount(blocks.rows).tolist())
            ],
            "channel_clusters": [
                {"cluster": n, "channels": names[blocks.columns == n]}
                for n in range(curves.shape[1])
            ],
            "blocks": described,
            "icl": [{"clusters": k, "channel_clusters": n, "icl": v} for (k, n), v in icls.items()],
            "icl_series": min(count, CHOICE_SAMPLE),
        }
        clusters = blocks.rows.tolist()
        items = ({"id": cells.records[r].id, "cluster": clusters[r]} for r in cells.by_arrival())
        return Result(items, summary, codec.encode_arrays({"curves": curves}))

    def _blocks(self, attempt: Attempt, cells: Cells, blocks: Blocks) -> tuple[list[Any], Floats]:
        shape, described = blocks.means.shape[:2], []
        typical = np.full((2, *shape, TYPICAL), -1)
        for k, n in product(*map(range, shape)):
            rows, columns = np.flatnonzero(blocks.rows == k), np.flatnonzero(blocks.columns == n)
            covariance = blocks.covariances[k, n]
            offsets = cells.scores[np.ix_(rows, columns)] - blocks.means[k, n].astype(np.float32)
            remoteness = (np.square(offsets) @ (1 / covariance.diagonal())).ravel()
            best = remoteness.argsort()[: min(TYPICAL, np.isfinite(remoteness).sum())]
            chosen = rows[best // len(columns)], columns[best % len(columns)]
            typical[:, k, n, : len(best)] = chosen
            members = [
                {"id": cells.records[row].id, "channel": cells.channels[column]}
                for row, column in zip(*chosen, strict=True)
            ]
            block = {"cluster": k, "channel_cluster": n, "typical": members}
            block |= {"mean": blocks.means[k, n], "variance": covariance.diagonal()}
            described.append(
                block | {"covariance": covariance if self.covariance == "full" else None}
            )
        rows, columns = typical.reshape(2, -1)
        curves = cells.curves(attempt, rows.clip(min=0))[np.arange(len(rows)), columns]
        absent = (rows < 0) | np.isnan(curves[:, 0])
        shapes = np.where(absent[:, None], np.nan, z_normalised(curves.astype(np.float64)))
        return described, shapes.reshape(*shape, TYPICAL, -1).astype(np.float32)


def _tried(given: int | None, most: int) -> Sequence[int]:
    return [given] if given else range(1, most + 1)


def _largest_first(blocks: Blocks) -> Blocks:
    order = np.ix_(*(np.argsort(-np.bincount(side), kind="stable") for side in blocks[:2]))
    rows, columns = map(by_size, blocks[:2])
    return Blocks(rows, columns, blocks.means[order], blocks.covariances[order], blocks.icl)
