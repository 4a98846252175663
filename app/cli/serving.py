"""The commands that run a server or look after its data."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from app.cli.client import stop

if TYPE_CHECKING:
    from app.settings import Settings

commands = typer.Typer()
PANEL = "Running a server"

Host = Annotated[str | None, typer.Option(help="Address to listen on.", show_default="127.0.0.1")]
Port = Annotated[int | None, typer.Option(help="Port to listen on.", show_default="8000")]
DataDir = Annotated[
    Path | None, typer.Option(help="Folder of the database.", show_default="rhyme-data")
]


@commands.command(rich_help_panel=PANEL)
def serve(host: Host = None, port: Port = None, data_dir: DataDir = None) -> None:
    """Run the API, with a worker of its own unless RHYME_REDIS_URL is set."""
    with _configured(host=host, port=port, data_dir=data_dir) as settings:
        from app.server import Server

        Server(settings).run()


@commands.command(rich_help_panel=PANEL)
def worker() -> None:
    """Run a worker for RHYME_DATABASE_URL and RHYME_REDIS_URL."""
    with _configured() as settings:
        from app.server import run_worker

        run_worker(settings)


@commands.command(rich_help_panel=PANEL)
def migrate(data_dir: DataDir = None) -> None:
    """Bring the database's schema up to date."""
    with _configured(data_dir=data_dir) as settings:
        from app.store import database, migrate

        migrate.migrate(database.open_database(settings))


@commands.command(rich_help_panel=PANEL)
def backup(folder: Path, data_dir: DataDir = None) -> None:
    """Copy the SQLite database, even while it serves, to a folder that `serve` can open."""
    with _configured(data_dir=data_dir) as settings:
        from app.store.backup import back_up

        back_up(settings, folder)


@commands.command(rich_help_panel=PANEL)
def openapi() -> None:
    """Print the API's OpenAPI document."""
    from app.api.application import Routes

    typer.echo(json.dumps(Routes().openapi(), indent=2))


@commands.command(rich_help_panel=PANEL)
def demo(
    port: Port = None,
    data_dir: DataDir = None,
    preset: Literal["default", "fast", "plain"] = "default",
) -> None:
    """Serve, load real series, and show a search."""
    with _configured(host="127.0.0.1", port=port, data_dir=data_dir, log_level="error") as settings:
        from app.demo import serve_demo

        serve_demo(settings, preset)


@contextmanager
def _configured(**options: Any) -> Iterator["Settings"]:
    """Settings and logs for a command, and one plain line for the errors that users can mend."""
    from pydantic import ValidationError
    from sqlalchemy.exc import DBAPIError

    from app.errors import RhymeError
    from app.logs import configure_logs
    from app.settings import PREFIX, Settings
    from app.store.database import OUTAGES, outage_reason

    try:
        settings = Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{PREFIX}{str(name).upper()}: " for name in first["loc"][:1])
        stop(place + first["msg"].removeprefix("Value error, "))
    configure_logs(settings.log_level)
    try:
        yield settings
    except (RhymeError, OSError) as error:
        stop(str(error))
    except OUTAGES as error:
        stop(f"The database is unavailable: {outage_reason(error)}")
    except DBAPIError as error:
        stop(f"The database cannot be used: {outage_reason(error)}")
