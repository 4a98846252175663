"""The `rhyme` command. Heavy modules are imported by the commands that need them."""

import typer

from app.cli import analyses, files, searching, serving

cli = typer.Typer(
    help="Time-series similarity search.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (files, searching, analyses, serving):
    cli.add_typer(module.commands)
