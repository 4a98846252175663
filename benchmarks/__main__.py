"""Runs every benchmark in turn, each in a process of its own.

    python -m benchmarks --chroma PROGRAM --pgvector FOLDER --ucr FOLDER --recordings FOLDER

A run that needs a folder is left out without it. Another side is timed only if it is given.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

# A name in braces stands for that option's path, and one in brackets for the option if given.
SMALL = [
    "stores --count 5000 [chroma] [pgvector]",
    "stores --count 30000 --length 24 [chroma] [pgvector]",
    "stores --count 25000 --length 1000 [chroma] [pgvector]",
    "stores --count 100000 --recordings {recordings} [chroma] [pgvector]",
    "main_job --ucr {ucr}",
    "main_job --count 3000 --length 24 --rounds 1",
    "main_job --count 2000 --length 5000 --rounds 1",
    "main_job --count 2000 --channels 6 --rounds 1",
    "main_job --count 3000 --length 256 --recordings {recordings} --rounds 1",
    "files --count 5000",
    "distances --series 5000 --points 500000",
    "exploring --count 2000",
    "rerankers --count 2000 [udlf]",
    "views",
]
LARGE = [
    "stores --count 100000 [chroma] [pgvector]",
    "stores --count 1000000 [chroma] [pgvector]",
    "scale fast 10000 100000 1000000",
    "scale plain 10000 100000",
    "approximation",
    "files",
    "distances --more",
    "learning {ucr}",
    "exploring",
    "rerankers [udlf]",
]


def arguments_of(run: str, paths: dict[str, Path | None]) -> list[str] | None:
    arguments = []
    for word in run.split():
        name, path = word[1:-1], paths.get(word[1:-1])
        if word[0] == "{" and not path:
            return None
        if word[0] == "[":
            arguments += [f"--{name}", str(path)] if path else []
        else:
            arguments.append(str(path) if word[0] == "{" else word)
    return arguments


def main(
    size: Literal["small", "large", "both"] = "both",
    only: Annotated[str, typer.Option(help="The runs that start with this.")] = "",
    chroma: Annotated[Path | None, typer.Option(help="Its `chroma` program.")] = None,
    pgvector: Annotated[Path | None, typer.Option(help="The programs of a Postgres.")] = None,
    udlf: Annotated[Path | None, typer.Option(help="Its program.")] = None,
    ucr: Annotated[Path | None, typer.Option(help="The folder of one UCR set.")] = None,
    recordings: Annotated[Path | None, typer.Option(help="A folder of long CSV files.")] = None,
) -> None:
    paths = {"chroma": chroma, "pgvector": pgvector, "udlf": udlf, "ucr": ucr}
    paths["recordings"], failed = recordings, []
    # These hold OpenBLAS back to an older processor's kernels.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    runs = {"small": SMALL, "large": LARGE, "both": SMALL + LARGE}[size]
    for run in (run for run in runs if run.startswith(only)):
        arguments = arguments_of(run, paths)
        print(f"\n## {run}" + ("" if arguments else ": left out"), flush=True)
        if arguments:
            command = [sys.executable, "-m", f"benchmarks.{arguments[0]}", *arguments[1:]]
            failed += [run] * bool(subprocess.run(command, env=environment).returncode)
    if failed:
        sys.exit("These failed: " + "; ".join(failed))


typer.run(main)
