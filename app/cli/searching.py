"""The commands that search, and that show the state of collections."""

import math
import re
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
from app.cli.files import preview

commands = typer.Typer()
HIT_COLUMNS = ["query", "id", "start", "end", "start_timestamp", "label", "score", "distance"]


@commands.command(rich_help_panel=PANEL)
def search(
    collection: Name,
    file: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, help="Queries, read as by import.")
    ] = None,
    id: Annotated[str | None, typer.Option(help="A stored series as the query.")] = None,
    values: Annotated[str | None, typer.Option(help="The query, such as 1,3,null,2.")] = None,
    k: Annotated[int, typer.Option("-k", "--k", help="The number of hits.")] = 10,
    filter: Filter = None,
    group_by: Annotated[str | None, typer.Option(help="Keep the best hit per value.")] = None,
    metric: Annotated[str | None, typer.Option(help="Such as dtw, or its JSON.")] = None,
    rerank: Annotated[bool | None, typer.Option(help="By default as the collection.")] = None,
    inside: Annotated[bool, typer.Option("--inside", help="Find it inside recordings.")] = False,
    start: Annotated[int | None, typer.Option(help="With --id, a stretch of it.")] = None,
    end: int | None = None,
    options: Annotated[str, typer.Option(help="How to read the file, as JSON.")] = "{}",
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Find the series most like a query."""
    if len(given(file=file, id=id, values=values)) != 1:
        raise typer.BadParameter("give exactly one of a file, --id and --values")
    numbers = None if values is None else _numbers(values)
    queries = {"": given(id=id, values=numbers, start=start, end=end)}
    body = given(k=k, filter=parsed("--filter", filter), group_by=group_by, rerank=rerank)
    body |= given(metric=method("--metric", metric, "kind"))
    path = f"{path_of(collection)}/search"
    with connected(url) as client:
        if file:
            read = preview(client, {"file": file}, {"options": options, "whole": "true"})
            queries = {item["id"]: item["signal"] | queries[""] for item in read["items"]}
        if inside or given(start=start, end=end):
            bodies = (body | {"query": query} for query in queries.values())
            results = [client.call("POST", f"{path}/subsequences", one) for one in bodies]
        else:
            body["queries"] = list(queries.values())
            results = client.call("POST", f"{path}/batch", body)["results"]
    named = [{"query": name, **result} for name, result in zip(queries, results, strict=True)]
    if as_json:
        display.show_json({"results": named} if file else results[0])
    elif rows := [hit | {"query": one["query"] or None} for one in named for hit in one["hits"]]:
        display.table(rows, [*HIT_COLUMNS, "metadata"])
    else:
        print("No series matches.")


def _numbers(text: str) -> list[float | None]:
    """Separated by commas or spaces. As in a file, NaN is a gap."""
    try:
        words = re.split(r"\s*,\s*|\s+", text.strip("[] \n"))
        numbers = [math.nan if word == "null" else float(word) for word in words]
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--values") from None
    if any(map(math.isinf, numbers)):
        raise typer.BadParameter("infinity is refused", param_hint="--values")
    return [None if math.isnan(number) else number for number in numbers]


@commands.command(rich_help_panel=PANEL)
def status(
    collection: Annotated[str | None, typer.Option("--collection", "-c")] = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Show the collections, or one of them, and the latest jobs."""
    with connected(url) as client:
        found: list[Any] = [client.call("GET", path_of(collection))] if collection else []
        found = found or client.call("GET", "/collections")["items"]
        latest = given(collection=collection, routine=False, limit=display.SHOWN_ROWS)
        jobs = client.call("GET", "/jobs", params=latest)["items"]
    if as_json:
        return display.show_json({"collections": found, "jobs": jobs})
    if found:
        counts = ["count", "pending", "failed", "ready"]
        display.table(found, ["name", "preset", *counts, "build_error"])
    else:
        print("There are no collections. `rhyme import FILE --collection NAME` makes one.")
    if jobs:
        display.table(jobs, ["id", "collection", "kind", "state", "progress", "error"])
    return None
