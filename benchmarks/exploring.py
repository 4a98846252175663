"""`cocluster` and `map` through HTTP, and the map and graph measures against their peers.

    python -m benchmarks.exploring --count 20000

MiniSom and NetworkX run in this process, and so does Rhyme's side of those two comparisons.
"""

import time
from functools import partial
from typing import Any

import numpy as np
import typer
from minisom import MiniSom
from sklearn.metrics import adjusted_rand_score

from app.methods.arrays import Floats
from app.methods.explore import som
from app.methods.explore.fourier import Fourier, cell_scores
from app.methods.graphs.measures import Positions, measured
from app.methods.series import Channel, Series
from app.service.mapping import Map
from benchmarks.clients import Client, upsert_bodies
from benchmarks.harness import compare, seconds, server
from benchmarks.planted import frame_measures, planted_blocks

CHANNELS, PLAYERS, FRAMES, MARKING = 24, 11, 100, 0.5
# MiniSom's steps for each point.
PASSES = 10


def filled(client: Client, name: str, cube: Floats) -> str:
    return client.ingest(name, "plain", upsert_bodies(cube.round(4)))


def count_recoveries(client: Client, seeds: int = 10) -> None:
    right = 0
    for seed in range(seeds):
        cube, rows, columns = planted_blocks(200, 12, seed)
        result = client.job(filled(client, f"seed{seed}", cube), {"kind": "cocluster"})
        groups = {c: g["cluster"] for g in result["channel_clusters"] for c in g["channels"]}
        found = [item["cluster"] for item in result["items"]], [groups[f"c{n}"] for n in range(12)]
        shape = tuple(len(set(side)) for side in found)
        right += shape == (4, 3) and min(map(adjusted_rand_score, (rows, columns), found)) >= 0.95
    print(f"4 x 3 planted blocks found, with both ARIs at least 0.95: {right} of {seeds}")


def time_jobs(client: Client, count: int) -> None:
    path = filled(client, f"size{count}", planted_blocks(count, CHANNELS, 0)[0])
    for kind in ("cocluster", "map"):
        print(f"{kind}, {count} series: {seconds(partial(client.job, path, {'kind': kind})):.1f} s")


def time_map(count: int) -> None:
    cube, names = planted_blocks(count, CHANNELS, 0)[0], list(map(str, range(CHANNELS)))
    features = Fourier("periodogram", names, 64)(
        [Series(tuple(map(Channel, names, r))) for r in cube]
    )
    job = Map(kind="map")
    points, shape = job.points(cell_scores(features, job.components, True)), job.shape(count)
    peer = MiniSom(*shape, points.shape[1], random_seed=0)

    def theirs() -> Any:
        peer.pca_weights_init(points)
        peer.train(points, PASSES * count, random_order=True)
        return peer.get_weights().reshape(-1, points.shape[1])

    (ours := partial(som.fit_map, points, shape, lambda _: None))()
    for name, fit in (("Rhyme", ours), ("MiniSom", theirs)):
        started = time.perf_counter()
        prototypes, taken = fit(), time.perf_counter() - started
        placement = som.placed(points, prototypes, shape[1])
        print(
            f"map of {count}, {name}: {taken:.2f} s, quantisation error "
            f"{placement.distances.mean():.3f}, topographic error {placement.topographic_error:.2f}"
        )


def time_graphs() -> None:
    groups = np.arange(2).repeat(PLAYERS)
    plays = np.random.default_rng(0).uniform(0, 60, (4, FRAMES, len(groups), 2))

    def ours(play: Floats) -> Floats:
        frames = np.arange(FRAMES).repeat(len(groups))
        x, y = play.reshape(-1, 2).T.copy()
        return measured(Positions(frames, np.tile(groups, FRAMES), x, y), MARKING, True)

    peers = {"NetworkX": lambda play: [frame_measures(points, groups, MARKING) for points in play]}
    compare(f"graph measures of {FRAMES} frames", plays, ours, peers)


def main(count: int = 20_000) -> None:
    with server() as client:
        count_recoveries(client)
        client.job("/v1/collections/seed0", {"kind": "map"})
        for size in (count // 4, count):
            time_jobs(client, size)
        print(f"peak memory: {client.memory()[1]:.1f} GB")
    time_map(count // 4)
    time_graphs()


if __name__ == "__main__":
    typer.run(main)
