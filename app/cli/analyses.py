"""The commands that run a job on a collection."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli import display
from app.cli.client import (
    DEFAULT_URL,
    PANEL,
    AsJson,
    Filter,
    Name,
    Url,
    connected,
    given,
    method,
    parsed,
    path_of,
)
from app.cli.files import download, format_of

commands = typer.Typer()
Method = Annotated[str | None, typer.Option("--method", help="Its name, or its settings as JSON.")]
More = Annotated[str, typer.Option(help="Any other parameters of the job, as a JSON object.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="A new .csv, .parquet or .jsonl file.")
]


@commands.command(rich_help_panel=PANEL)
def classify(
    collection: Name,
    classifier: Method = None,
    write: Annotated[bool, typer.Option("--write", help="Store the predicted labels.")] = False,
    filter: Filter = None,
    parameters: More = "{}",
    output: Output = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Label the unlabelled series from the labelled ones."""

    def show(result: dict[str, Any]) -> None:
        estimate = result["estimate"] or {}
        accuracies = {f"estimated_{name}": estimate[name] for name in estimate if "acc" in name}
        display.facts(_some(result, "job", "methods", "labels", "labelled") | accuracies)
        display.table(result["items"], ["id", "label", "confidence"], display.SHOWN_ROWS)

    job = given(kind="classify", classifier=method("--method", classifier))
    job |= {"write_labels": True} if write else {}
    _run(url, collection, job, filter, parameters, output, display.show_json if as_json else show)


@commands.command(rich_help_panel=PANEL)
def cluster(
    collection: Name,
    clusters: Annotated[int | None, typer.Option(help="By default the number is found.")] = None,
    clusterer: Method = None,
    reduce: Annotated[str | None, typer.Option(help="pca or umap, or its JSON.")] = None,
    filter: Filter = None,
    parameters: More = "{}",
    output: Output = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Group the series without labels."""

    def show(result: dict[str, Any]) -> None:
        display.facts(given(**_some(result, "job", "noise", "silhouette", "ari")))
        display.table(result["clusters"], ["cluster", "size", "medoid", "typical"])
        for indicator in result["indicators"]:
            indicator["medians"] = [one["median"] for one in indicator["clusters"]]
        if result["indicators"]:
            display.table(result["indicators"], ["field", "effect", "p_value", "medians"])

    job = given(kind="cluster", clusters=clusters, clusterer=method("--method", clusterer))
    job |= given(reduce=method("--reduce", reduce))
    _run(url, collection, job, filter, parameters, output, display.show_json if as_json else show)


@commands.command(rich_help_panel=PANEL)
def evaluate(
    collection: Name,
    filter: Filter = None,
    parameters: More = "{}",
    output: Output = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Measure how well views and re-rankers find series with the same label."""

    def show(result: dict[str, Any]) -> None:
        display.facts(_some(result, "job", "series", "queries", "k"))
        scores = ["map", "precision", "recall", "first_hit", "gain"]
        display.table(result["items"], ["name", "reranker", *scores])

    job = {"kind": "evaluate"}
    _run(url, collection, job, filter, parameters, output, display.show_json if as_json else show)


def _run(
    url: str,
    collection: str,
    job: dict[str, Any],
    filter: str | None,
    parameters: str,
    output: Path | None,
    show: Callable[[dict[str, Any]], None],
) -> None:
    if not isinstance(more := parsed("--parameters", parameters), dict):
        raise typer.BadParameter("it is not a JSON object", param_hint="--parameters")
    if output and output.exists():
        raise typer.BadParameter(f"{output} exists", param_hint="--output")
    body = more | job | given(filter=parsed("--filter", filter))
    form = format_of(output) if output else None
    with connected(url) as client:
        started = client.call("POST", f"{path_of(collection)}/jobs", body)
        result = client.follow(started, job["kind"].title())
        if output:
            download(client, f"/jobs/{result['job']}", output, format=form)
    show(result)


def _some(result: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: result[name] for name in names}
