"""The commands that import and export."""

import inspect
import io
import json
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, BinaryIO, get_args, get_type_hints
from urllib.parse import quote

import httpx2
import typer

from app.cli import display
from app.cli.client import (
    DEFAULT_URL,
    PANEL,
    AsJson,
    Client,
    Exit,
    Failure,
    Url,
    checked,
    connected,
    given,
    parsed,
    path_of,
    polls,
)
from app.formats.options import ExportFormat, Options

commands = typer.Typer()
SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command a flag for each field of `Options`, in place of its **options."""
    *own, _ = inspect.signature(command).parameters.values()
    for name, hint in get_type_hints(Options).items():
        if field := Options.model_fields.get(name):
            kind = get_args(hint)[0] if name != "separator" else str
            text = field.description or ("The column for it." if kind is str else None)
            text = ", or ; or | or tab or space." if name == "separator" else text
            flag = f"--{name.replace('_', '-')}"
            option = typer.Option(flag, help=text, rich_help_panel="How to read the file")
            annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
            own.append(own[0].replace(name=name, annotation=annotation, default=None))
    command.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
    return command


@commands.command("import", rich_help_panel=PANEL)
@with_reading_options
def import_file(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    collection: Annotated[
        str | None, typer.Option("--collection", "-c", help="Created if it does not exist.")
    ] = None,
    preset: Annotated[str | None, typer.Option(help="Of a new collection.")] = None,
    table: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Labels and metadata by id.")
    ] = None,
    table_options: Annotated[str, typer.Option(help="How to read that table, as JSON.")] = "{}",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show how it is read.")] = False,
    wait: Annotated[bool, typer.Option(help="Until the collection is ready.")] = True,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Import a file of series: CSV, Parquet, JSON Lines, .npy, WAV, UCR .tsv or .ts."""
    if not (collection or dry_run):
        raise typer.BadParameter("give it, or --dry-run", param_hint="--collection")
    if options["separator"]:
        options["separator"] = SEPARATORS.get(options["separator"], options["separator"])
    fields = {"options": json.dumps(given(**options))}
    fields["table_options"] = json.dumps(parsed("--table-options", table_options))
    files = given(file=file, table=table)
    with connected(url) as client, _naming_flags():
        if collection and not dry_run:
            report = _import(client, collection, preset, files, fields)
            if wait:
                _until_ready(client, collection)
        else:
            report = preview(client, files, fields)
    if as_json:
        return display.show_json(report)
    facts = {name: value for name, value in report.items() if value and name != "items"}
    display.facts({"read_as": facts.pop("read_as"), **facts})
    if dry_run:
        rows = [item | {"starts": _first_values(item)} for item in report["items"]]
        display.table(rows, ["id", "label", "length", "starts", "metadata"])
    return None


@commands.command(rich_help_panel=PANEL)
def export(
    output: Annotated[
        Path, typer.Argument(dir_okay=False, allow_dash=True, help="A new file, or - for stdout.")
    ],
    collection: Annotated[str | None, typer.Option("--collection", "-c")] = None,
    job: Annotated[str | None, typer.Option(help="A job's id, for its result.")] = None,
    vectors: Annotated[bool, typer.Option("--vectors", help="Instead of the series.")] = False,
    format: Annotated[
        ExportFormat | None, typer.Option(help="By default the file's ending.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Export series, vectors or a job's result as Parquet, CSV or JSON Lines."""
    if bool(collection) == bool(job) or (job and vectors):
        raise typer.BadParameter("give --collection, with or without --vectors, or else --job")
    form = format or format_of(output)
    if output.exists() and not overwrite:
        raise typer.BadParameter(f"{output} exists. Add --overwrite to replace it")
    path = path_of(collection) if collection else f"/jobs/{quote(job or '', safe='')}"
    with connected(url) as client:
        size = download(client, path, output, format=form, content="vectors" if vectors else None)
    if str(output) != "-":
        (display.show_json if as_json else display.facts)({"file": str(output), "bytes": size})


def format_of(output: Path) -> str:
    if (ending := output.suffix.lower()[1:]) not in get_args(ExportFormat):
        raise typer.BadParameter("the file must end in .parquet, .csv or .jsonl, or give --format")
    return ending


def download(client: Client, path: str, output: Path, **params: str | None) -> int:
    """The file appears only once it is whole."""
    with ExitStack() as stack:
        request = client.http.stream("GET", f"/v1{path}/export", params=given(**params))
        reply, file = checked(stack.enter_context(request)), sys.stdout.buffer
        if to_file := str(output) != "-":
            folder = stack.enter_context(tempfile.TemporaryDirectory(dir=output.parent))
            file = stack.enter_context(Path(folder, "part").open("wb"))
        with display.progress("Exporting", None):
            size = sum(map(file.write, reply.iter_bytes()))
        file.flush()
        if to_file:
            Path(file.name).replace(output)
    return size


def preview(client: Client, files: dict[str, Path], fields: dict[str, str]) -> dict[str, Any]:
    report = _read(client, "/imports/preview", files, fields)
    client.call("DELETE", f"/jobs/{report.pop('job')}")
    return report


def _import(
    client: Client, name: str, preset: str | None, files: dict[str, Path], fields: dict[str, str]
) -> dict[str, Any]:
    path, created = path_of(name), False
    try:
        if (own := client.call("GET", path)["preset"]) != (preset or own):
            raise Failure(f"The collection exists already, with the preset {own!r}.")
    except Failure as failure:
        if failure.exit != Exit.NOT_FOUND:
            raise
        created = client.call("POST", "/collections", given(name=name, preset=preset))
    try:
        return _read(client, f"{path}/imports", files, fields)
    except (Failure, KeyboardInterrupt):
        with suppress(Failure, httpx2.HTTPError):
            if created and _unused(client, name):
                client.call("DELETE", path)
        raise


def _unused(client: Client, name: str) -> bool:
    jobs = client.call("GET", "/jobs", params={"collection": name})["items"]
    return all(job["ended_at"] for job in jobs) and not client.call("GET", path_of(name))["count"]


def _read(
    client: Client, path: str, files: dict[str, Path], fields: dict[str, str]
) -> dict[str, Any]:
    with ExitStack() as stack:
        advance = stack.enter_context(display.progress("Uploading", files["file"].stat().st_size))
        opened: dict[str, tuple[str, BinaryIO]] = {
            part: (file.name, stack.enter_context(_Watched(file, advance)))
            for part, file in files.items()
        }
        job = client.call("POST", path, data=fields, files=opened)
    return client.follow(job, "Reading")


@contextmanager
def _naming_flags() -> Iterator[None]:
    """The server's messages name the options as the API has them."""
    try:
        yield
    except Failure as failure:
        if "In the second table" in str(failure):
            raise Failure(f"{failure} (Its options go in --table-options.)") from None
        raise Failure(re.sub(r"`(\w+)`", _as_flag, str(failure)), failure.exit) from None


def _until_ready(client: Client, name: str) -> None:
    total = client.call("GET", path_of(name))["pending"]
    with display.progress("Embedding", total or None) as advance:
        for _ in polls():
            state = client.call("GET", path_of(name))
            advance(total - state["pending"])
            if state["ready"] or (state["build_error"] and not state["pending"]):
                break
    if state["failed"] or state["build_error"]:
        cause = state["build_error"] or f"{state['failed']} series could not be embedded."
        raise Failure(f"The series are stored, but the collection is not ready: {cause}")


def _as_flag(found: re.Match[str]) -> str:
    return f"--{found[1].replace('_', '-')}" if found[1] in Options.model_fields else found[0]


def _first_values(item: dict[str, Any]) -> Any:
    outlines = item["outlines"]
    whole = outlines and len(outlines[0]["offsets"]) == item["length"]
    return outlines[0]["values"][:4] if whole else None


class _Watched(io.FileIO):
    def __init__(self, file: Path, advance: Callable[[float], None]) -> None:
        super().__init__(file)
        self._advance, self._done = advance, 0

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        self._done += len(data)
        self._advance(self._done)
        return data
