"""`seqtide inspect`: a first look at a file or a topic."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from seqtide.cli.options import json_option, with_settings
from seqtide.cli.running import run_until_stopped
from seqtide.cli.terminal import out, plain
from seqtide.errors import InputError
from seqtide.inspecting.findings import SHOWN, Findings, Pace
from seqtide.settings import Cluster, Fields
from seqtide.units import iso, percent

_MOST_FIELDS = 200
_UNITS = {
    "day": timedelta(days=1),
    "hour": timedelta(hours=1),
    "minute": timedelta(minutes=1),
    "second": timedelta(seconds=1),
}


class Inspecting(Cluster, Fields):
    """The settings of `inspect`."""


@click.command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@json_option
@with_settings(Inspecting)
def inspect(files: tuple[str, ...], as_json: bool, settings: Inspecting) -> None:
    """Show what files or topics hold, and the command that would mine them. - is standard input.

    With no file it reads the input topic. It joins no group and writes nothing.

    \b
      seqtide inspect orders.csv
      seqtide inspect orders.csv --items-field Category
      seqtide inspect --broker kafka:9092 --input-topic web
    """

    def show(findings: Findings) -> None:
        if as_json:
            click.echo(findings.to_json().encode())
        else:
            out.print(Group(*_view(findings)))
            out.print(plain(findings.command), soft_wrap=True)

    async def show_topics() -> None:
        from seqtide.inspecting.topic import inspect_topics

        show(await inspect_topics(settings, settings))

    if files:
        show(_inspect_files(files, settings))
    else:
        run_until_stopped(show_topics())


def _inspect_files(files: Sequence[str], fields: Fields) -> Findings:
    from seqtide.inspecting.file import inspect_files

    if list(files) != ["-"]:
        if any(file == "-" or Path(file).is_fifo() for file in files):
            raise InputError("inspect reads its files twice; give a pipe alone, as -")
        return inspect_files(files, fields)
    with TemporaryDirectory() as folder:  # It is read twice: for the fields, then for the events.
        copy = Path(folder, "input")
        with copy.open("wb") as target:
            shutil.copyfileobj(sys.stdin.buffer, target)
        try:
            findings = inspect_files([str(copy)], fields)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), "standard input")) from None
    return Findings.model_validate_json(findings.model_dump_json().replace(str(copy), "-"))


def _view(found: Findings) -> Iterator[RenderableType]:
    yield _heading(found.source, f"{found.format}, fields of {found.sampled:,} records")
    fields = [
        (field.path, percent(field.filled), f"{field.distinct:,}", ", ".join(field.samples))
        for field in found.fields[:_MOST_FIELDS]
    ]
    yield _table(("field", "filled", "distinct", "samples"), fields)
    if len(found.fields) > _MOST_FIELDS:
        yield Text(f"and {len(found.fields) - _MOST_FIELDS:,} more fields; --json lists all")
    if found.events:
        yield _heading("\nFirst events")
        events = [(e.customer, iso(e.time), " + ".join(e.items), e.segment or "") for e in found.events]
        yield _table(("customer", "time", "items", "segment" if found.events[0].segment else ""), events)
    yield _heading("\nRefused", "" if found.refusals else "nothing")
    for refusal in found.refusals[:SHOWN]:
        more = (refusal.records or 1) - 1
        others = f" ({more:,} more like it)" if more else ""
        yield Text(plain(refusal.problem + others), "yellow")
    if len(found.refusals) > SHOWN:
        yield Text(f"and {len(found.refusals) - SHOWN:,} more such lines; --json lists all")
    if found.notices:
        yield _heading("\nNotices")
        yield from (Text(plain(notice)) for notice in found.notices)
    if found.pace:
        yield _heading("\nSpan and pace")
        yield from map(Text, _pace(found.pace))
    is_blocked = found.refusals and found.format != "Kafka"
    yield _heading("\nCommand", "it stops at what is refused above" if is_blocked else "")


def _heading(title: str, remark: str = "") -> Text:
    space = "\n" if title.startswith("\n") else ""
    return Text.assemble(space, (plain(title.removeprefix("\n")), "bold"), f"  {remark}" if remark else "")


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    table = Table(box=None, header_style="dim", pad_edge=False)
    for title in titles:
        table.add_column(
            title, justify="right" if title in ("filled", "distinct") else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    return table


def _pace(pace: Pace) -> Iterator[str]:
    span = pace.end - pace.start
    start, end = (iso(time.replace(microsecond=0)) for time in (pace.start, pace.end))
    yield f"{start} to {end}, {_roughly(span)}"
    rates = [(pace.events * (size / span), unit) for unit, size in _UNITS.items() if size <= span]
    rate, unit = next((pair for pair in reversed(rates) if pair[0] >= 1), rates[0] if rates else (0, ""))
    yield f"{pace.events:,} events" + (f", {rate:,.1f} each {unit}" if rates else "")
    if pace.median_wait:
        yield f"A customer's next transaction comes after {_roughly(pace.median_wait)}, at the median."
    else:
        yield "No customer has two transactions, so there is no pattern to find; check the customer and the time."


def _roughly(duration: timedelta) -> str:
    unit = next((unit for unit, size in _UNITS.items() if duration >= size), "second")
    return f"{duration / _UNITS[unit]:,.1f} {unit}s"
