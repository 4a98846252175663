"""Rhyme's `default` preset through HTTP, against the usual image pipeline in this process.

    python -m benchmarks.main_job --ucr path/to/ECG5000

The usual pipeline is a pyts recurrence plot through timm's ResNet-18 at 224 pixels, in float32 and
batches of 64, with a plot per channel. A longer series is first averaged down to that size. It only
embeds. Rhyme also parses, stores, fits, indexes and re-ranks.
"""

import statistics
from functools import partial
from pathlib import Path

import numpy as np
import timm
import torch
import typer
from pyts.image import RecurrencePlot

from app.methods.arrays import Floats
from app.methods.parallel import slices
from benchmarks.clients import search_body, upsert_bodies
from benchmarks.data import read_ucr, walks, windows
from benchmarks.harness import median_seconds, seconds, server

MODEL, SIZE = "resnet18.a1_in1k", 224
PEER_BATCH, PEER_SERIES, QUERIES, TURN = 64, 256, 250, 50


class UsualPipeline:
    def __init__(self) -> None:
        self._model = timm.create_model(MODEL, pretrained=True, num_classes=0).eval()
        config = timm.get_pretrained_cfg(MODEL).to_dict()
        self._mean, self._std = (torch.tensor(config[k])[:, None, None] for k in ("mean", "std"))

    @torch.inference_mode()
    def embed(self, rows: Floats) -> None:
        rows = rows.reshape(-1, rows.shape[-1])
        if rows.shape[1] > SIZE:
            rows = torch.nn.functional.adaptive_avg_pool1d(torch.from_numpy(rows), SIZE).numpy()
        for start in range(0, len(rows), PEER_BATCH):
            plots = RecurrencePlot().transform(rows[start : start + PEER_BATCH])
            images = torch.from_numpy(plots).float()[:, None]
            images = images / images.amax(dim=(2, 3), keepdim=True)
            images = torch.nn.functional.interpolate(images, SIZE, mode="bilinear")
            self._model((images - self._mean) / self._std)


def main(
    ucr: Path | None = None,
    recordings: Path | None = None,
    count: int = 5000,
    length: int = 128,
    channels: int = 1,
    rounds: int = 3,
) -> None:
    """On a UCR set, on windows of recordings, or else on random walks."""
    rows = walks(count * channels, length, 0).round(6).reshape(count, channels, length).squeeze()
    rows = read_ucr(ucr) if ucr else windows(recordings, count, length) if recordings else rows
    # Stored values would reuse their vectors, so queries are noisy copies that must be embedded.
    random = np.random.default_rng(0)
    queries = random.choice(rows, QUERIES) + random.normal(0, 0.1, (QUERIES, *rows.shape[1:]))
    searches = list(map(search_body, queries))
    batches, peer, results = upsert_bodies(rows), UsualPipeline(), []
    with server() as client:
        peer.embed(rows[:PEER_BATCH])
        client.call("POST", client.ingest("warm", "default", batches[:1]) + "/search", searches[0])
        for number in range(rounds):
            name = f"round-{number}"
            ingest = len(rows) / seconds(partial(client.ingest, name, "default", batches))
            search = partial(client.call, "POST", f"/v1/collections/{name}/search")
            some = rows[: PEER_SERIES // channels]
            peer_ingest = len(some) / seconds(partial(peer.embed, some))
            ours, theirs = [], []
            # Taking turns, both meet the same changes in the machine's load.
            for turn in slices(QUERIES // channels, TURN):
                ours.append(median_seconds(search, searches[turn]))
                theirs.append(median_seconds(peer.embed, queries[turn, None]))
            results.append((ingest, peer_ingest, *map(statistics.median, (ours, theirs))))
    ingest, peer_ingest, query, peer_query = map(statistics.median, zip(*results, strict=True))
    bfloat16 = "with" if torch.cpu._is_avx512_bf16_supported() else "without"
    print(f"{len(rows)} series of the shape {rows.shape[1:]}, median of {rounds} rounds")
    print(f"{torch.get_num_threads()} cores {bfloat16} bfloat16")
    print(f"{'':18}{'Rhyme':>8}{'usual':>8}{'faster':>8}")
    print(f"{'ingest, series/s':18}{ingest:8.0f}{peer_ingest:8.1f}{ingest / peer_ingest:7.1f}x")
    print(
        f"{'one query, ms':18}{query * 1e3:8.2f}{peer_query * 1e3:8.2f}{peer_query / query:7.1f}x"
    )


if __name__ == "__main__":
    typer.run(main)
