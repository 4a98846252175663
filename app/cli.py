"""The `rhyme` command. Heavy modules are imported by the commands that need them."""

import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NoReturn

import typer

if TYPE_CHECKING:
    from app.settings import Settings

cli = typer.Typer(
    help="Time-series similarity search.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Host = Annotated[str | None, typer.Option(help="Address to listen on.", show_default="127.0.0.1")]
Port = Annotated[int | None, typer.Option(help="Port to listen on.", show_default="8000")]
DataDir = Annotated[
    Path | None, typer.Option(help="Folder of the database.", show_default="rhyme-data")
]


@cli.command()
def serve(host: Host = None, port: Port = None, data_dir: DataDir = None) -> None:
    """Run the API with a local worker."""
    settings = _settings(host=host, port=port, data_dir=data_dir)
    from app.server import create_server

    create_server(settings).run()


@cli.command()
def demo(
    port: Port = None,
    data_dir: DataDir = None,
    preset: Literal["default", "fast", "plain"] = "default",
) -> None:
    """Serve, load real series, and show a search."""
    settings = _settings(host="127.0.0.1", port=port, data_dir=data_dir)
    import httpx2

    from app.demo import DemoFailed, run_demo
    from app.server import create_server

    server, failures = create_server(settings), []

    def show() -> None:
        while not server.started:
            time.sleep(0.05)
        url = f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
        try:
            with httpx2.Client(base_url=url, timeout=None, trust_env=False) as client:
                run_demo(client, preset)
        except (DemoFailed, httpx2.HTTPError) as error:
            failures.append(str(error))
            server.should_exit = True

    threading.Thread(target=show, daemon=True).start()
    server.run()
    if failures:
        _stop(failures[0])


def _settings(**options: Any) -> "Settings":
    from pydantic import ValidationError

    from app.settings import PREFIX, Settings

    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{PREFIX}{str(name).upper()}: " for name in first["loc"][:1])
        _stop(place + first["msg"].removeprefix("Value error, "))


def _stop(reason: str) -> NoReturn:
    typer.echo(f"rhyme: {reason}", err=True)
    raise typer.Exit(1)
