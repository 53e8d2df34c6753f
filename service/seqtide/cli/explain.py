"""`seqtide explain`: the evidence for one pattern in files."""

from collections.abc import Sequence

import click
from rich.console import Group
from rich.table import Table
from rich.text import Text

from seqtide.cli.options import json_option, with_settings
from seqtide.cli.terminal import announce_compiling, out, plain, say, times
from seqtide.explaining.question import Explanation, FileQuestion, Next
from seqtide.units import iso, percent


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@json_option
@with_settings(FileQuestion)
def explain(files: tuple[str, ...], as_json: bool, settings: FileQuestion) -> None:
    """Show a pattern's funnel, step times, sample customers and what comes next. - is standard input.

    Any steps will do, frequent or not. With --start and --end it checks a count of one tick.

    \b
      seqtide explain orders.csv --steps "tea -> milk + jam"
      seqtide explain orders.csv --steps tea --max-gap 7d --next 20 --next-by ratio
      seqtide explain orders.csv --steps "tea -> milk" --start 2026-03-01 --end 2026-04-01
    """
    from seqtide.explaining.answers import explain_events
    from seqtide.files import read

    announce_compiling()
    for found in explain_events(read(list(files), settings, say, inform=say), settings):
        if as_json:
            click.echo(found.to_json().encode())
        else:
            out.print(_view(found))


def _view(found: Explanation) -> Group:
    title = f"{found.support:,} of {found.customers:,} customers"
    period = f"  {iso(found.start)} to {iso(found.end)}"
    segment = plain(f"{found.segment}  ") if found.segment else ""
    waits = ["", *map(_span, found.median_seconds), *[""] * len(found.steps)]
    befores = [found.customers, *found.funnel]
    funnel = [
        (f"{support:,}", percent(support / before, 1) if before else "", wait, f"{tc:,}", " + ".join(step))
        for step, support, before, wait, tc in zip(
            found.steps, found.funnel, befores, waits, found.tc, strict=False
        )
    ]
    pairs = [
        (str(number), " ".join(f"({customer}, {n})" for customer, n in ts) + " …" * (tc > len(ts)))
        for number, (ts, tc) in enumerate(zip(found.ts, found.tc, strict=True), 1)
        if ts
    ]
    following = [
        (f"{n.support:,}", percent(n.confidence, 1), *_chance(n), "yes" if n.stands_out else "", n.item)
        for n in found.next
    ]
    samples = [
        ("" if at else sample.customer, iso(transaction.time), _basket(step, transaction.items))
        for sample in found.samples
        for at, (step, transaction) in enumerate(zip(found.steps, sample.transactions, strict=True))
    ]
    return Group(
        Text.assemble((segment, "bold cyan"), (title, "bold"), period),
        *([_against_chance(found)] if found.expected else []),
        *([Text(plain(found.note), "yellow")] if found.note else []),
        "",
        *_table(("support", "went on", "finishers' median wait", "TC", "step"), funnel),
        *_table(("step", "TS: (customer, transaction)"), pairs),
        *_table(
            ("support", "confidence", "observed", "expected", "ratio", "stands out", "comes next"), following
        ),
        *_table(("customer", "time", "transaction"), samples),
    )


def _against_chance(found: Explanation) -> str:
    observed, expected, ratio = _chance(found)
    return f"{observed} took the last step for the first time after the others, where {expected} were expected: {ratio}"


def _chance(counted: Explanation | Next) -> tuple[str, str, str]:
    if counted.observed is None or not counted.expected:
        return "", "", ""
    return f"{counted.observed:,}", f"{counted.expected:,.1f}", times(counted.observed, counted.expected)


def _table(titles: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> list[Table | str]:
    table = Table(box=None, header_style="dim", pad_edge=False)
    for title in titles:
        table.add_column(title, justify="left" if title == titles[-1] else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    return [table, ""] if rows else []


def _basket(step: list[str], items: list[str]) -> str:
    others = len(items) - len(step)
    return " + ".join(items) if others <= 3 else f"{' + '.join(step)} and {others:,} more"


def _span(seconds: float) -> str:
    units = (("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1))
    unit, size = next(((unit, size) for unit, size in units if seconds >= size), ("ms", 0.001))
    return f"{seconds / size:,.1f}{unit}"
