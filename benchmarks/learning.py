"""The default `classify` and `cluster` jobs through HTTP, against aeon and tslearn in this process.

python -m benchmarks.learning path/to/ECG5000
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import typer
from aeon.classification.convolution_based import MultiRocketHydraClassifier
from sklearn.metrics import adjusted_rand_score
from tslearn.clustering import KShape

from app.methods.parallel import CORES
from benchmarks.clients import Client, encoded
from benchmarks.harness import server


def run(client: Client, name: str, train: Any, test: Any) -> list[str]:
    both, report = np.vstack([train, test]), []
    rows, labels = both[:, 1:], both[:, 0].astype(str)
    count = len(set(labels))
    series = [
        {"id": f"s{n}", "values": row, "label": labels[n] if n < len(train) else None}
        for n, row in enumerate(rows.tolist())
    ]
    bodies = [encoded({"series": series[n : n + 500]}) for n in range(0, len(series), 500)]
    start = time.perf_counter()
    path = client.ingest(name, "default", bodies)
    report.append(f"ingest until ready: {time.perf_counter() - start:.1f} s")
    peer = MultiRocketHydraClassifier(n_jobs=CORES, random_state=0)
    clustering = {"kind": "cluster", "clusters": count}
    sides: dict[str, Callable[[], Any]] = {
        "classify": lambda: [
            item["label"] for item in client.job(path, {"kind": "classify"})["items"]
        ],
        "aeon": lambda: peer.fit(train[:, 1:], labels[: len(train)]).predict(test[:, 1:]),
        "cluster": lambda: [item["cluster"] for item in client.job(path, clustering)["items"]],
        "k-Shape": lambda: KShape(count, random_state=0).fit_predict(rows[..., None]),
    }
    for side, work in sides.items():
        start = time.perf_counter()
        found: Any = work()
        taken = time.perf_counter() - start
        quality = f"ARI {adjusted_rand_score(labels, found):.3f}" if len(found) == len(both) else ""
        quality = quality or f"accuracy {np.mean(found == labels[len(train) :]):.3f}"
        report.append(f"{side}: {taken:.1f} s, {quality}")
    return report


def main(folder: Path) -> None:
    train, test = (np.loadtxt(next(folder.glob(f"*_{part}.tsv"))) for part in ("TRAIN", "TEST"))
    with server() as client:
        run(client, "warm", train[::10], test[::100])
        print("\n".join(run(client, "timed", train, test)))


if __name__ == "__main__":
    typer.run(main)
