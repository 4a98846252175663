"""Images, line-graph panels and MiniRocket, against pyts, matplotlib and aeon.

    python -m benchmarks.views

Users reach these only as part of ingest, so both sides are called in this process.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from aeon.transformations.collection.convolution_based import MiniRocket as TheirMiniRocket
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from pyts import image as pyts

from app.methods.arrays import Floats
from app.methods.encoder import features_of
from app.methods.parallel import CORES, parallel_map, slices
from app.methods.series import Channel, Series
from app.methods.views.image import Image
from app.methods.views.minirocket import WEIGHTS, MiniRocket
from app.methods.views.panels import Panels
from app.methods.views.pictures import AngularField, RecurrencePlot, TransitionField
from benchmarks import data
from benchmarks.harness import compare

ROUNDS, BATCH, FEATURES = 6, 64, 9996
random = np.random.default_rng(0)


def walks(count: int, length: int) -> Floats:
    return data.walks(count, length, 0)[:, None].astype(np.float32)


def in_batches(work: Callable[[Any], Any], rows: Any, size: int = BATCH) -> None:
    """On all cores, dropping each batch of images as a network would."""
    parallel_map(lambda part: len(work(rows[part])), slices(len(rows), size))


def time_images(count: int, size: int) -> None:
    pairs: list[tuple[Image, Any]] = [
        (RecurrencePlot(kind="recurrence_plot", size=size), pyts.RecurrencePlot()),
        (AngularField(kind="angular_field", size=size), pyts.GramianAngularField()),
        (TransitionField(kind="transition_field", size=size), pyts.MarkovTransitionField(n_bins=8)),
    ]
    for view, peer in pairs:

        def theirs(rows: Floats, peer: Any = peer) -> None:
            for part in slices(len(rows), BATCH):
                peer.transform(rows[part, 0].astype(float))

        ours = partial(in_batches, partial(view.draw, state={}))
        compare(
            f"{count} x {view.kind} of {size}",
            [walks(count, size)] * ROUNDS,
            ours,
            {"pyts": theirs},
        )


def plotted(series: Series) -> Any:
    """The quick way: one figure with a bare axes per panel."""
    canvas = FigureCanvasAgg(figure := Figure((3.84, 3.84), dpi=100))
    for n, channel in enumerate(series.channels):
        axes = figure.add_axes((n % 6 / 6, n // 6 / 6, 1 / 6, 1 / 6), xlim=(0, 48), ylim=(-3, 3))
        axes.set_axis_off()
        axes.plot(np.asarray(channel.times), channel.values, marker="*", linewidth=1, markersize=2)
    canvas.draw()
    return canvas.buffer_rgba()


def time_panels(count: int) -> None:
    def observed(size: int) -> Channel:
        return Channel("", random.normal(size=size), np.sort(random.uniform(0, 48, size)))

    view = Panels(kind="panels")
    batch = [Series(tuple(map(observed, random.geometric(1 / 12, 36)))) for _ in range(count)]
    state = view.fit(np.array(list(map(view.read, batch))))

    def ours(batch: list[Series]) -> None:
        in_batches(partial(view.pixels, state=state), np.array(list(map(view.read, batch))), 4)

    peers = {"matplotlib": lambda batch: list(map(plotted, batch))}
    compare(f"{count} x 36 panels", [batch] * ROUNDS, ours, peers)


def time_minirocket(count: int, length: int) -> None:
    rows = walks(count, length)
    view = MiniRocket(kind="minirocket", biases_per_kernel=FEATURES // len(WEIGHTS))
    state, peer = view.fit(rows), TheirMiniRocket(n_kernels=FEATURES, n_jobs=CORES).fit(rows)
    assert peer.transform(rows[:2]).shape == view.features(rows[:2], state).shape
    compare(
        f"{count} x MiniRocket of {length}",
        [rows] * ROUNDS,
        lambda rows: features_of([view], [state], [rows]),
        {"aeon": peer.transform},
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    time_images(4096, 64)
    time_images(512, 224)
    time_panels(8)
    time_minirocket(2048, 140)
    time_minirocket(512, 1000)
