"""Labelled pictures of results, as PNG. Matplotlib is slow to load, so import this late."""

import io
import textwrap
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from app.methods.arrays import Floats, Ints

Given = ParamSpec("Given")
INK, PALE, LINES = "#1f4e9c", "#8fb0dd", "#d0d5dd"
MOST_INDICATORS, MOST_BOXES = 12, 40

# A user's $ is not the start of a formula.
matplotlib.rcParams.update({"text.parse_math": False, "font.size": 9})
warnings.filterwarnings("ignore", "Glyph .* missing from")
_drawing = threading.Lock()


def as_png(draw: Callable[Given, Figure]) -> Callable[Given, bytes]:
    @wraps(draw)
    def png(*arguments: Given.args, **options: Given.kwargs) -> bytes:
        with _drawing:
            draw(*arguments, **options).savefig(file := io.BytesIO(), format="png", dpi=110)
        return file.getvalue()

    return png


@as_png
def blocks(curves: Floats, sizes: Sequence[int], channels: Sequence[Sequence[str]]) -> Figure:
    rows, columns = curves.shape[:2]
    width, height = min(2.2, 30 / columns), min(1.0, 30 / rows)
    figure = Figure((max(6, 1.4 + width * columns), 1.6 + height * rows), layout="constrained")
    axes = _grid_of_curves(figure, curves)
    axes.set_yticks(
        np.arange(rows) + 0.5, [f"cluster {k}\n{n:,} series" for k, n in enumerate(sizes)]
    )
    named = (
        textwrap.wrap(", ".join(names), 28, max_lines=4, placeholder=" …") for names in channels
    )
    titles = ["\n".join([f"channel cluster {n}", *lines]) for n, lines in enumerate(named)]
    axes.set_xticks(np.arange(columns) + 0.5, titles)
    figure.suptitle("Typical curves of each block, z-normalised. The most typical is dark.")
    return figure


@as_png
def prototypes(curves: Floats, sizes: Ints, channel: str) -> Figure:
    rows, columns = sizes.shape
    side = float(np.clip(11 / max(rows, columns), 0.62, 1.6))
    figure = Figure((max(7, 1.6 + side * columns), 1 + 0.75 * side * rows), layout="constrained")
    axes = _grid_of_curves(figure, curves)
    shades = matplotlib.colors.LinearSegmentedColormap.from_list("", ["white", "#fbd9a0"])
    shown = axes.imshow(sizes, shades, vmin=0, aspect="auto", extent=(0, columns, rows, 0))
    figure.colorbar(shown, label="series in the cell", shrink=0.5, pad=0.01, aspect=30)
    axes.set_yticks(np.arange(rows) + 0.5, list(map(str, range(rows))))
    axes.set_xticks(np.arange(columns) + 0.5, list(map(str, range(columns))))
    figure.suptitle(
        f"{channel[:60] or 'Values'}: the series nearest to each prototype, on one scale"
    )
    return figure


@as_png
def indicators(found: Sequence[Mapping[str, Any]]) -> Figure:
    found = found[:MOST_INDICATORS]
    columns = min(3, len(found))
    rows = -(-len(found) // columns)
    figure = Figure((max(6, 4.2 * columns), 0.4 + 2.8 * rows), layout="constrained")
    for number, indicator in enumerate(found, 1):
        axes, test = figure.add_subplot(rows, columns, number), indicator["p_value"]
        names = {"whislo": "p5", "q1": "p25", "med": "median", "q3": "p75", "whishi": "p95"}
        boxes = [
            {"label": str(one["cluster"])} | {key: one[name] for key, name in names.items()}
            for one in indicator["clusters"][:MOST_BOXES]
        ]
        style: dict[str, Any] = {"boxprops": {"facecolor": PALE}, "medianprops": {"color": INK}}
        axes.bxp(boxes, showfliers=False, patch_artist=True, **style)
        axes.set_title(indicator["field"][:30] + ("" if test is None else f"  (p = {test:.2g})"))
        axes.set_xlabel("cluster")
        axes.tick_params(axis="x", labelsize=9 if len(boxes) < 16 else 6)
    figure.suptitle("Quartiles, 5% and 95% by cluster, with Kruskal-Wallis tests")
    return figure


@as_png
def rhythm(title: str, bands: Mapping[str, tuple[list[str], Floats, Floats]], end: float) -> Figure:
    """Each band has its rows' names, their values, and the ends of its scale."""
    heights = [max(len(names), 4) for names, _, _ in bands.values()]
    figure = Figure(
        (9, 0.9 + min(0.115 * sum(heights) + 0.3 * len(bands), 50)), layout="constrained"
    )
    every = figure.subplots(len(bands), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    shades = matplotlib.colormaps["viridis"].with_extremes(bad="#eeeeee")
    for axes, (measure, (names, values, (low, high))) in zip(every, bands.items(), strict=True):
        options = {"aspect": "auto", "interpolation": "nearest", "extent": (0, end, len(names), 0)}
        shown = axes.imshow(values, shades, vmin=low, vmax=high, **options)
        figure.colorbar(shown, pad=0.01, aspect=len(names) * 0.6 + 2)
        axes.set_yticks(np.arange(len(names)) + 0.5, [name[:30] for name in names], fontsize=6.5)
        axes.set_title(measure[:60].replace("_", " "), loc="left", pad=2)
    every[-1].set_xlabel("time from the start")
    figure.suptitle(f"{title[:70]} (grey: absent)")
    return figure


def _grid_of_curves(figure: Figure, curves: Floats) -> Any:
    """Of (row, column, curve, time), as one collection: an axes per cell would take minutes."""
    (rows, columns, count, length), axes = curves.shape, figure.add_subplot()
    seen = curves[~np.isnan(curves)].astype(float)
    low, high = np.quantile(seen, [0.001, 0.999]) if len(seen) else (0, 0)
    levels = ((curves - low) / (high - low)).clip(0, 1) if high > low else 0 * curves + 0.5
    y = np.arange(rows)[:, None, None, None] + 0.92 - 0.84 * levels
    x = np.arange(columns)[:, None, None] + np.linspace(0.05, 0.95, length)
    lines = np.stack(np.broadcast_arrays(x, y), axis=-1)
    for part, colour, width in ((slice(1, count), PALE, 0.6), (slice(1), INK, 1.1)):
        drawn = list(lines[:, :, part].reshape(-1, length, 2))
        axes.add_collection(LineCollection(drawn, colors=colour, linewidths=width))
    axes.hlines(range(1, rows), 0, columns, LINES, linewidth=0.7)
    axes.vlines(range(1, columns), 0, rows, LINES, linewidth=0.7)
    axes.set(xlim=(0, columns), ylim=(rows, 0))
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    return axes
