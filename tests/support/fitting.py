"""Views and embedders fitted without a server."""

import numpy as np

from app.methods.embedder import Embedder
from app.methods.intake import Layout, grid_for
from app.methods.presets import PRESETS
from app.methods.series import Channel, Series
from app.methods.views.base import Reader


def default_embedder(rows):
    """The embedder, the intake of the rows that it was fitted on, and their vectors."""
    recipe, series = PRESETS["default"].recipe("series"), [Series((Channel("", r),)) for r in rows]
    layout, intake = Layout.fit(
        recipe.views, "series", grid_for(recipe.views, [""], [len(rows[0])]), lambda: series
    )
    embedder, vectors = Embedder.fit(recipe, layout, intake)
    return embedder, intake, vectors


def inputs_of(view, panel):
    """What a view takes of a (series, channel, time) array."""
    if not isinstance(view, Reader):
        return panel
    rows = panel.astype(float)
    return np.array([view.read(Series(tuple(Channel("", row) for row in one))) for one in rows])
