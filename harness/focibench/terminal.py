"""What the terminal shows. Results go to stdout; notices and progress go to stderr."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich import box, progress
from rich.console import Console
from rich.table import Table

_PLAIN: dict[str, Any] = {"markup": False, "highlight": False, "emoji": False, "soft_wrap": True}
_ERRORS = Console(stderr=True, **_PLAIN)


def printable(text: Any) -> str:
    """Return users' text without the control characters that would steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(text))


def notify(message: str) -> None:
    """Show a notice."""
    _ERRORS.print(printable(message))


def show_table(header: list[str], rows: list[list[Any]]) -> None:
    """Print a table, as wide as it needs to be."""
    table = Table(*map(printable, header), box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    Console(width=1000, **_PLAIN).print(table)


@contextmanager
def progress_bar(what: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Show progress and the time left. Yield a function that advances it."""
    columns = [
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn(what, markup=False),
        progress.TimeElapsedColumn(),
        progress.TextColumn("elapsed,"),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
    ]
    options: dict[str, Any] = {"refresh_per_second": 2, "speed_estimate_period": 600}
    with progress.Progress(*columns, console=_ERRORS, redirect_stdout=False, **options) as bar:
        task = bar.add_task(what, total=total)
        yield lambda steps: bar.advance(task, steps) if steps else None
