"""The job that lays series out on a self-organising map."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from app.methods.arrays import Arrays, Floats
from app.methods.explore import som
from app.methods.explore.fourier import principal_scores
from app.service.attempt import Attempt
from app.service.exploring import READ, Exploration
from app.service.results import Result
from app.store import codec

# More cells than this on a side cannot be told apart in a picture.
USUAL_SIDE, LONGEST_SIDE = 26, 40


class Map(Exploration):
    """By default the grid has about five cells per root of the number of series."""

    kind: Literal["map"]
    rows: int | None = Field(None, ge=2, le=LONGEST_SIDE)
    columns: int | None = Field(None, ge=2, le=LONGEST_SIDE)
    neighbours: int = Field(5, ge=1, le=10, description="The series that show each prototype.")
    dimensions: int = Field(30, ge=2, le=128, description="Of the second PCA, at most.")

    def points(self, scores: Floats) -> Floats:
        """A channel that a series lacks lies at that channel's mean."""
        filled = np.where(np.isnan(scores), np.nanmean(scores, axis=0), scores)
        return principal_scores(filled.reshape(len(scores), -1), self.dimensions)

    def shape(self, count: int) -> tuple[int, int]:
        side = min(max(round(math.sqrt(min(5 * math.sqrt(count), count))), 2), USUAL_SIDE)
        return self.rows or side, self.columns or side

    def result(self, attempt: Attempt) -> Result:
        cells = self.cells(attempt)
        points, (rows, columns) = self.points(cells.scores), self.shape(len(cells.records))
        prototypes = som.fit_map(points, (rows, columns), attempt.stage(READ, 0.9))
        placement = som.placed(points, prototypes, columns)
        nearest = som.nearest_points(points, prototypes, self.neighbours)
        sizes = np.bincount(placement.cells, minlength=len(prototypes))
        ids = np.array([record.id for record in cells.records], object)

        def where(cell: int) -> dict[str, int]:
            return {"cell": cell, "row": cell // columns, "column": cell % columns}

        summary = {
            "rows": rows,
            "columns": columns,
            "channels": cells.channels,
            "quantisation_error": float(placement.distances.mean()),
            "topographic_error": placement.topographic_error,
            "cells": [
                where(n) | {"size": size, "nearest": ids[nearest[n]]}
                for n, size in enumerate(sizes.tolist())
            ],
        }
        own, distances = placement.cells.tolist(), placement.distances.tolist()
        items = (
            {"id": ids[r], **where(own[r]), "distance": distances[r]} for r in cells.by_arrival()
        )
        shown, numbers = np.unique(nearest, return_inverse=True)
        model: Arrays = {
            "curves": cells.curves(attempt, shown),
            "sizes": sizes.reshape(rows, columns),
        }
        model["nearest"] = numbers.reshape(rows, columns, -1)
        return Result(items, summary, codec.encode_arrays(model))
