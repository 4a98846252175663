"""What views make of one stored series: its image, its persistence diagram and its vector."""

import io
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from PIL import Image as Picture

from app.errors import Conflict, Invalid
from app.methods.arrays import Arrays, Floats
from app.methods.intake import RAW_MAX_NUMBERS, VIEW_LENGTHS, Layout
from app.methods.series import Series, on_grid, time_span
from app.methods.topology import CURVES, LEVELS, Diagrams
from app.methods.views import ImageView
from app.methods.views.base import View
from app.methods.views.image import Image
from app.service import reading
from app.service.embedding import vectors_of
from app.service.engine import Engine
from app.service.fits import Fit, sample_records
from app.store import collections, generations, series

# Enough to fix the scales of a view that the collection does not have.
SCALING_SAMPLE = 256


def png(engine: Engine, name: str, series_id: str, wanted: Image | str | None) -> bytes:
    layout, state, values = drawable(engine, name, series_id, wanted)
    (view,) = layout.views
    assert isinstance(view, Image)
    image = view.draw(layout.inputs([values]), state)[0].cpu().numpy()
    pixels = np.rint(255 * image).astype(np.uint8).transpose(1, 2, 0)
    Picture.fromarray(pixels.squeeze()).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def drawable(
    engine: Engine, name: str, series_id: str, wanted: Image | str | None
) -> tuple[Layout, Arrays, Series]:
    """A kind, or none, means the collection's first such view if it has one."""
    fit, values = _fit_and_values(engine, name, series_id)
    if not isinstance(view := wanted, Image):
        own = [v for v in fit.embedder.recipe.views if isinstance(v, Image)]
        defaults = [kind(kind=kind.tag()) for kind in get_args(ImageView)]
        view = next(v for v in own + defaults if wanted in (v.kind, None))
    _check_values(series_id, values)
    grid = fit.embedder.layout.grid
    grid = replace(grid, length=int(np.clip(grid.length, *VIEW_LENGTHS)))
    layout = Layout([view], grid, fit.embedder.layout.scaling)
    return layout, fit.embedder.state_of(view) or _fitted(engine, name, layout), values


def persistence(
    engine: Engine, name: str, series_id: str, landscapes: int, infinite_bar: bool
) -> list[dict[str, Any]]:
    """Of each channel at its own length, as far as the ensembles compare it so."""
    _, values = reading.get(engine, name, series_id)
    _check_values(series_id, values)
    found = []
    for channel in values.channels:
        length = min(len(channel.values), RAW_MAX_NUMBERS)
        row = np.nan_to_num(on_grid(channel, time_span(Series((channel,))), length))
        diagram = Diagrams.of([row[None]], infinite_bar)
        bars = np.column_stack(np.unique(diagram.bars, axis=0, return_counts=True)).tolist()
        found.append(
            {
                "name": channel.name or None,
                "diagram": [dict(zip(("birth", "death", "count"), b, strict=True)) for b in bars],
                "curves": {curve: diagram.curve(curve)[0].tolist() for curve in CURVES},
                "landscapes": diagram.curve("landscapes", landscapes).reshape(-1, LEVELS).tolist(),
            }
        )
    return found


def vector(engine: Engine, name: str, series_id: str) -> Floats:
    fit, values = _fit_and_values(engine, name, series_id)
    found: Floats = vectors_of(fit, fit.embedder.layout.intake([values]))[0]
    return found


def _fit_and_values(engine: Engine, name: str, series_id: str) -> tuple[Fit, Series]:
    _, values = reading.get(engine, name, series_id)
    with engine.database.read() as connection:
        if generation := generations.current(connection, collections.get(connection, name)):
            return engine.fits.of(connection, generation), values
    raise Conflict("not_fitted", "No series is searchable yet, so the views are not fitted.")


def _check_values(series_id: str, values: Series) -> None:
    if not values.channels:
        raise Invalid("view_mismatch", f"Series {series_id!r} has no values.", series=series_id)


def _fitted(engine: Engine, name: str, layout: Layout) -> Arrays:
    (view,) = layout.views
    if type(view).fit is View.fit:
        return {}
    with engine.database.read() as connection:
        collection = collections.get(connection, name)
        records = sample_records(connection, collection, series.State.SEARCHABLE)[:SCALING_SAMPLE]
        if not records:
            raise Conflict("not_fitted", "No series is searchable yet, so no scale is known.")
        stream = series.embedded_values(connection, collection.id, records)
        return view.fit(layout.inputs(values for _, values in stream))
