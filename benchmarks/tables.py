"""The quality tables of the docs, through HTTP.

python -m benchmarks.tables views path/to/UCR/sets
python -m benchmarks.tables ensembles path/to/UCR/sets
python -m benchmarks.tables vibration
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, get_args

import numpy as np
import typer

from app.methods.views import EveryView
from benchmarks.clients import Client, encoded
from benchmarks.harness import server
from benchmarks.machines import machine_signals

Series = list[dict[str, Any]]
RERANKERS = ("none", "rdpac", "lhrr", "bfstree", "rfe")
ALPHAS = (0, 0.25, 0.5, 0.75, 1)
cli = typer.Typer()


def data_sets(folder: Path) -> Iterator[tuple[str, Series, Series]]:
    def read(file: Path) -> Series:
        rows = enumerate(np.loadtxt(file).tolist())
        return [{"id": f"{file.stem}{n}", "label": str(r[0]), "values": r[1:]} for n, r in rows]

    for one in sorted(folder.iterdir()):
        yield one.name, read(next(one.glob("*_TRAIN.tsv"))), read(next(one.glob("*_TEST.tsv")))


def precision(client: Client, path: str, queries: Series, **options: Any) -> float:
    body = encoded({"queries": [{"values": query["values"]} for query in queries], **options})
    found = zip(queries, client.call("POST", f"{path}/search/batch", body)["results"], strict=True)
    return float(np.mean([hit["label"] == q["label"] for q, one in found for hit in one["hits"]]))


def print_table(cells: dict[str, dict[Any, list[float]]]) -> None:
    for name, row in cells.items():
        print(f"| {name} |", *(f"{np.mean(scores):.3f} |".lstrip("0") for scores in row.values()))


@cli.command()
def views(folder: Path) -> None:
    """Mean average precision of each view by re-ranker, from `evaluate` jobs."""
    kinds = [view.tag() for view in get_args(EveryView) if view.tag() != "vector"]
    cells: dict[str, Any] = {f"`{kind}`": {name: [] for name in RERANKERS} for kind in kinds}
    with server() as client:
        for name, train, test in data_sets(folder):
            path = client.ingest(name, "plain", [encoded({"series": train + test})])
            for kind in kinds:
                request = {"kind": "evaluate", "views": [{"kind": kind}], "queries": 100}
                for trial in client.job(path, request)["items"]:
                    if trial["name"] == kind:
                        cells[f"`{kind}`"][trial["reranker"]].append(trial["map"])
    print_table(cells)


@cli.command()
def ensembles(folder: Path, queries: int = 100) -> None:
    """1-NN accuracy by alpha, for a sample of each set's test series."""
    cells: dict[str, Any] = defaultdict(lambda: defaultdict(list))
    with server() as client:
        for name, train, test in data_sets(folder):
            path = client.ingest(name, "plain", [encoded({"series": train})])
            asked = [test[n] for n in np.random.default_rng(0).permutation(len(test))[:queries]]
            for base, balanced, alpha in product(("manhattan", "dtw"), (False, True), ALPHAS):
                metric = {"kind": "ensemble", "base": base, "balanced": balanced, "alpha": alpha}
                accuracy = precision(client, path, asked, k=1, metric=metric)
                cells[f"`{base}`" + ", balanced" * balanced][alpha].append(accuracy)
    print_table(cells)


@cli.command()
def vibration(each: int = 60) -> None:
    """Precision at 10 for unseen machine signals."""
    stored, queries = machine_signals(each, seed=10), machine_signals(20, seed=11)
    with server() as client:
        for preset in ("vibration", "default", "plain"):
            path = client.ingest(preset, preset, [encoded({"series": stored})])
            print(preset, f"{precision(client, path, queries, k=10):.3f}")


if __name__ == "__main__":
    cli()
