"""What commands show on a terminal. Users' text is never taken for markup or escape codes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from seqtide.patterns import Pattern

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def plain(text: str) -> str:
    """`text` with each control character spelled out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    """One line on standard error."""
    err.print(plain(message), soft_wrap=True)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error, if that is a terminal. Yields a function that takes (done, total)."""
    columns = TextColumn(plain(label), markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=err, transient=True, disable=not err.is_terminal, redirect_stdout=False
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def pattern_table(patterns: list[Pattern], customers: int) -> Table:
    table = Table(box=None, header_style="dim", pad_edge=False)
    for title in ("support", "share"):
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column("pattern", overflow="fold")
    for pattern in patterns:
        steps = Text(" → ", style="cyan").join(
            Text(plain(" + ".join(step)), style="default") for step in pattern.steps
        )
        table.add_row(f"{pattern.support:,}", f"{pattern.support / customers:.1%}", steps)
    return table
