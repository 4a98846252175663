"""Tables and progress bars. Users' text is never taken for markup or terminal codes."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table
from rich.text import Text

SHOWN_ROWS = 20
# Into a pipe, rows are not folded.
UNLIMITED = 10_000


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)


def show_json(content: Any) -> None:
    print(json.dumps(content))


def table(rows: Sequence[dict[str, Any]], columns: Sequence[str], most: int | None = None) -> None:
    """Columns that are empty throughout are left out."""
    shown = rows[:most]
    names = [name for name in columns if any(row.get(name) not in (None, {}) for row in shown)]
    grid = Table(*(_column(name, shown) for name in names), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in shown:
        grid.add_row(*(Text(spelt(row.get(name))) for name in names))
    Console(width=None if sys.stdout.isatty() else UNLIMITED).print(grid)
    if len(shown) < len(rows):
        print(f"… and {len(rows) - len(shown):,} more.")


def facts(content: dict[str, Any]) -> None:
    width = max(map(len, content))
    for name, value in content.items():
        print(f"{name.replace('_', ' '):<{width}}  {spelt(value)}")


def spelt(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if 1e-3 <= abs(value) < 1e6 or not value else f"{value:.2e}"
    if isinstance(value, list):
        return ", ".join(map(spelt, value[:8])) + f", … ({len(value)})" * (len(value) > 8)
    if isinstance(value, dict):
        return " ".join(f"{printable(key)}={spelt(item)}" for key, item in value.items())
    return "" if value is None else printable(str(value))


@contextmanager
def progress(title: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """On a terminal only. What it gives takes the amount that is done."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:
        task = bars.add_task(title, total=total)
        yield lambda done: bars.update(task, completed=done)


def _column(name: str, rows: Sequence[dict[str, Any]]) -> Column:
    numeric = any(isinstance(row.get(name), int | float) for row in rows)
    title = Text(printable(name.replace("_", " ")))
    return Column(title, justify="right" if numeric else "left", overflow="fold")
