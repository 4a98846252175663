"""`rhyme import` and `export`, against Polars' reading plus the same ingest from memory.

    python -m benchmarks.files --count 100000

The ingest from memory calls the service in this process, with no HTTP and nothing to parse.
"""

import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl
import typer
from fastapi.testclient import TestClient

from app.methods.arrays import Floats
from app.methods.parallel import slices
from app.methods.series import UNNAMED, Channel, Series
from app.server import create_app, tune_interpreter
from app.service import collections, writing
from app.settings import Settings
from benchmarks.data import walks
from benchmarks.harness import RHYME, median_seconds, seconds, server, warm_up

BATCH = 5000
READERS: dict[str, Callable[[Path], object]] = {"parquet": pl.read_parquet, "csv": pl.read_csv}


def ingest_from_memory(rows: Floats, folder: Path) -> float:
    app = create_app(Settings(data_dir=folder))
    engine = app.state.engine
    tune_interpreter()

    def ingest(name: str, rows: Floats) -> None:
        collections.create(engine, name, collections.Choices("plain", None, None, None, None))
        for part in slices(len(rows), BATCH):
            batch = [
                writing.Incoming(f"s{n}", Series((Channel(UNNAMED, row),)), None, {}, False)
                for n, row in enumerate(rows[part], part.start)
            ]
            writing.upsert(engine, name, batch, wait=False)
        while not collections.describe(engine, name).ready:
            time.sleep(0.03)

    with TestClient(app):
        ingest("warm", rows[:25_000])
        return seconds(partial(ingest, "timed", rows))


def command(*arguments: object) -> None:
    subprocess.run([RHYME, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def main(count: int = 100_000, length: int = 128) -> None:
    rows = walks(count, length, 0).round(6)
    table = pl.from_numpy(rows, [f"t{n}" for n in range(length)], orient="row")
    table = table.select(pl.format("s{}", pl.int_range(count)).alias("id"), pl.all())
    print(f"rhyme --help: {median_seconds(command, ['--help'] * 3):.2f} s")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table.write_parquet(folder / "series.parquet")
        table.write_csv(folder / "series.csv")
        ingest = ingest_from_memory(rows, folder / "memory")
        print(f"{count} x {length} from memory until ready: {ingest:.1f} s")
        for form, read in READERS.items():
            reading = median_seconds(read, [folder / f"series.{form}"] * 3)
            with server() as client:
                warm_up(client, "plain")
                where = "-c", "c", "--url", f"127.0.0.1:{client.port}"
                importing = partial(command, "import", folder / f"series.{form}", *where)
                taken = seconds(partial(importing, "--preset", "plain"))
                print(
                    f"{form}: import until ready {taken:.1f} s, Polars reads in {reading:.2f} s: "
                    f"{taken / (reading + ingest):.2f}x their sum; peak {client.memory()[1]:.1f} GB"
                )
                exporting = seconds(partial(command, "export", folder / f"out.{form}", *where))
                searching = seconds(partial(command, "search", "--id", "s0", *where))
                print(f"{form}: export {exporting:.1f} s; rhyme search {searching:.2f} s")


if __name__ == "__main__":
    typer.run(main)
