"""The four re-rankers against UDLF, their authors' program, at equal settings.

    python -m benchmarks.rerankers --udlf path/to/udlf

Each side runs in a process of its own. Times are of the method alone, as UDLF reports its own, and
memory is the peak of the whole process.
"""

import multiprocessing
import os
import re
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import typer

from app.methods.arrays import Ints
from app.methods.parallel import limit_library_threads
from app.methods.rerank import BfsTree, Lhrr, Method, Rdpac, Rfe
from app.methods.rerank.lists import with_self_first
from benchmarks.harness import median_seconds

DEPTH, CLASS_SIZE, DIMENSIONS = 400, 200, 32
SETTINGS: list[tuple[Method, dict[str, object]]] = [
    (
        Rdpac(method="rdpac", neighbours=15, decay=0.6, iterations=15),
        {"L": DEPTH // 2, "L_MULT": 2, "K_START": 1, "K_END": 15, "P": 0.6, "PL": 0.99},
    ),
    (Lhrr(method="lhrr", neighbours=18), {"L": DEPTH, "K": 18, "T": 2}),
    (BfsTree(method="bfstree", neighbours=20), {"L": DEPTH, "K": 20}),
    (
        Rfe(method="rfe", neighbours=20),
        {
            "L": DEPTH,
            "K": 20,
            "T": 2,
            "PERFORM_CCS": "TRUE",
            "EMBEDDINGS_PATH": "e",
            "CCS_PATH": "c",
        },
    ),
]


def clustered_lists(count: int, separation: float) -> Ints:
    """Exact lists of points in classes, in random order. At a separation of 1 they overlap."""
    # Imported here, so that it adds nothing to the memory of the measured processes.
    import faiss

    random = np.random.default_rng(0)
    centres = random.normal(0, separation, size=(count // CLASS_SIZE, DIMENSIONS))
    points = random.permutation(centres.repeat(CLASS_SIZE, axis=0))
    points = (points + random.normal(size=points.shape)).astype(np.float32)
    return with_self_first(faiss.knn(points, points, DEPTH)[1].astype(np.int32))


def run_ours(reranker: Method, file: Path, runs: int) -> tuple[float, float]:
    limit_library_threads()
    reranker.rerank(np.array([[0, 1, 2], [1, 0, 2], [2, 1, 0]], np.int32))
    lists = np.load(file)
    taken = median_seconds(reranker.rerank, [lists] * runs)
    peak = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return taken, int(peak[0]) / 1024


def run_udlf(
    program: Path, method: str, parameters: dict[str, object], folder: Path, count: int
) -> tuple[float, float]:
    settings = {
        "UDL_TASK": "UDL",
        "UDL_METHOD": method,
        "SIZE_DATASET": count,
        "INPUT_FILE_FORMAT": "RK",
        "INPUT_RK_FORMAT": "NUM",
        "INPUT_FILE": "lists.txt",
        "INPUT_FILE_LIST": "names.txt",
        "OUTPUT_FILE": "FALSE",
        "OUTPUT_LOG_FILE_PATH": "log.txt",
        "EFFICIENCY_EVAL": "TRUE",
        "EFFECTIVENESS_EVAL": "FALSE",
    } | {f"PARAM_{method}_{name}": value for name, value in parameters.items()}
    (folder / "config.ini").write_text("".join(f"{k} = {v}\n" for k, v in settings.items()))
    (folder / "log.txt").unlink(missing_ok=True)
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([program, "config.ini"], cwd=folder, stdout=quiet, stderr=quiet)
    usage = os.wait4(process.pid, 0)[2]
    reported = re.findall(r"Total Time.*?([\d.]+) s", (folder / "log.txt").read_text())
    return float(reported[0]), usage.ru_maxrss / 1024


def write_inputs(folder: Path, count: int, separation: float) -> None:
    for size in (10 * count, count):
        np.save(folder / f"{size}.npy", lists := clustered_lists(size, separation))
    np.savetxt(folder / "lists.txt", lists, "%d")
    np.savetxt(folder / "names.txt", np.arange(count), "item%d")


def main(
    udlf: Path | None = None, count: int = 20_000, separation: float = 1, only: str = ""
) -> None:
    spawning = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as name,
        ProcessPoolExecutor(1, spawning, max_tasks_per_child=1) as fresh,
    ):
        folder = Path(name)
        fresh.submit(write_inputs, folder, count, separation).result()
        for reranker, parameters in (pair for pair in SETTINGS if only in pair[0].method):
            small, large = (
                np.array(fresh.submit(run_ours, reranker, folder / f"{size}.npy", runs).result())
                for size, runs in ((count, 3), (10 * count, 1))
            )
            rows = {"Rhyme": small, "ten times the lists": large}
            if udlf:
                method = reranker.method.upper()
                rows["UDLF"] = np.array(run_udlf(udlf.resolve(), method, parameters, folder, count))
            for side, figures in rows.items():
                print(
                    "{:9}{:20}{:8.2f} s {:6.0f} MiB {:7.1f}x time {:5.1f}x memory".format(
                        reranker.method, side, *figures, *figures / small
                    ),
                    flush=True,
                )


if __name__ == "__main__":
    typer.run(main)
