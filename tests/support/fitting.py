"""Embedders fitted without a server."""

from app.methods.embedder import Embedder
from app.methods.intake import Layout
from app.methods.layout import Grid
from app.methods.presets import PRESETS
from app.methods.series import Channel, Series


def default_embedder(rows):
    """The embedder, the intake of the rows that it was fitted on, and their vectors."""
    recipe, series = PRESETS["default"].recipe("series"), [Series((Channel("", r),)) for r in rows]
    layout, intake = Layout.fit(recipe.views, "series", Grid(("",), len(rows[0])), lambda: series)
    embedder, vectors = Embedder.fit(recipe, layout, intake)
    return embedder, intake, vectors
