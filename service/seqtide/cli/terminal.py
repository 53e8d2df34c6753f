"""What commands show on a terminal. Users' text is never taken for markup or escape codes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from rich.console import Console, Group
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from seqtide.patterns import Pattern, Tick
from seqtide.units import iso

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def plain(text: str) -> str:
    """`text` with each control character spelled out."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    )


def say(message: str) -> None:
    """One line on standard error."""
    err.print(plain(message), soft_wrap=True)


@contextmanager
def progress(label: str, beside_output: bool = False) -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error, if that is a terminal. Yields a function that takes (done, total).

    There is none `beside_output` that goes to the terminal, which shows progress by itself.
    """
    columns = TextColumn(plain(label), markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(
        *columns,
        console=err,
        transient=True,
        disable=not err.is_terminal or (beside_output and out.is_terminal),
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def pattern_table(patterns: list[Pattern], customers: int) -> Table:
    table = Table(box=None, header_style="dim", pad_edge=False)
    for title in ("support", "share"):
        table.add_column(title, justify="right", no_wrap=True)
    measured, compared = patterns[0].confidence is not None, patterns[0].new is not None
    for title in ("confidence", "lift") * measured + ("change",) * compared:
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column("pattern", overflow="fold")
    for pattern in patterns:
        steps = Text(" → ", style="cyan").join(
            Text(plain(" + ".join(step)), style="default") for step in pattern.steps
        )
        cells = [f"{pattern.support:,}", f"{pattern.support / customers:.1%}"]
        if measured:
            cells += [f"{pattern.confidence:.0%}", f"{pattern.lift or 0:.2f}"]
        if compared:
            change = pattern.support - (pattern.previous_support or 0)
            cells.append("new" if pattern.new else f"{change:+,}" if change else "")
        table.add_row(*cells, steps)
    return table


def tick_view(tick: Tick) -> Group:
    facts = [f"{tick.customers:,} customers", f"{tick.transactions:,} transactions"]
    facts += [
        f"{count:,} {what}" for count, what in ((tick.late, "late"), (tick.expired, "expired")) if count
    ]
    title = f"{iso(tick.start)} to {iso(tick.end)}"
    heading = Text.assemble(
        (plain(f"{tick.segment}  ") if tick.segment else "", "bold cyan"), (title, "bold")
    )
    parts: list[Text | Table] = [heading.append("  " + ", ".join(facts))]
    if tick.patterns:
        parts.append(pattern_table(tick.patterns, tick.customers))
    if tick.note:
        warning = "" if tick.complete else f"Incomplete: exact above support {tick.exact_above:,}. "
        parts.append(Text(plain(warning + tick.note), "yellow"))
    return Group(*parts, "")


def show(tick: Tick, as_json: bool) -> None:
    """Print a tick on standard output, at once."""
    if as_json:
        click.echo(tick.to_json().encode())
    else:
        out.print(tick_view(tick))


def announce_compiling() -> None:
    from seqtide.kernels import when_compiling

    when_compiling(lambda: say("Compiling the kernels. This happens once."))
