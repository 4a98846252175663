"""Labelled pictures, drawn on request from what a job stored, or from a series."""

from itertools import groupby

import numpy as np

from app.errors import NotFound
from app.methods.series import time_span
from app.methods.views.rhythm import measure_of, nearest_samples
from app.service import inspection, results
from app.service.engine import Engine
from app.store import codec
from app.store import results as stored

RHYTHM_COLUMNS = 800
# Channels that share no scales are shown in one band.
MOST_BANDS = 12


def of_job(engine: Engine, job_id: str, channel: str | None) -> bytes:
    from app.formats import figures

    job, summary, _, _ = results.page(engine, job_id, 0)
    if channel is not None and channel not in (summary["channels"] if job.kind == "map" else ()):
        raise NotFound("no_picture", f"The job has no picture of {channel!r}.", field="channel")
    if summary.get("indicators"):
        return figures.indicators(summary["indicators"])
    with engine.database.read() as connection:
        data = stored.get(connection, job_id, "model") if job.kind in ("cocluster", "map") else None
    if not data:
        detail = "Only `cocluster`, `map`, and `cluster` with indicators have a picture."
        raise NotFound("no_picture", detail)
    model = codec.decode_arrays(data)
    if job.kind == "map":
        name = channel or summary["channels"][0]
        curves = model["curves"][:, summary["channels"].index(name)]
        return figures.prototypes(curves[model["nearest"]], model["sizes"], name)
    sizes = [cluster["size"] for cluster in summary["clusters"]]
    channels = [cluster["channels"] for cluster in summary["channel_clusters"]]
    return figures.blocks(model["curves"], sizes, channels)


def of_rhythm(engine: Engine, name: str, series_id: str) -> bytes:
    """On the scales of the collection, as the view has them."""
    from app.formats import figures

    layout, state, series = inspection.drawable(engine, name, series_id, "rhythm")
    span, names = time_span(series), np.array(layout.grid.channels, object)
    end = span[1] - span[0] if span else max(len(channel.values) for channel in series.channels)
    values, limits = nearest_samples(layout.arranged(series), RHYTHM_COLUMNS), state["limits"]
    rows = np.flatnonzero(np.isin(names, [channel.name for channel in series.channels])).tolist()
    rows = sorted(rows or range(len(names)), key=lambda row: measure_of(names[row]))
    bands = {}
    for measure, found in groupby(rows, lambda row: measure_of(names[row])):
        own = list(found)
        bands[measure] = [n.partition("/")[2] for n in names[own]], values[own], limits[own[0]]
    if len(bands) > MOST_BANDS:
        levels = (values - limits[:, :1]) / np.diff(limits)
        bands = {"each channel on its own scale": (list(names[rows]), levels[rows], np.arange(2.0))}
    return figures.rhythm(series_id, bands, end or 1)
