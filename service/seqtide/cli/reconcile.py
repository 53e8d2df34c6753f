import sys
from collections import Counter
from collections.abc import Iterator

import click
from rich.text import Text

from seqtide.cli.options import json_option, with_settings
from seqtide.cli.running import run_until_stopped
from seqtide.cli.terminal import announce_compiling, out, plain, say
from seqtide.errors import SeqtideError, UncheckedError
from seqtide.patterns import spell_steps
from seqtide.reconcile.report import Differences, Report
from seqtide.settings import Reconcile
from seqtide.units import iso

_STYLES = {"match": "green", "mismatch": "bold red", "unchecked": "yellow"}
_SHOWN = 20


@click.command()
@json_option
@with_settings(Reconcile)
def reconcile(as_json: bool, settings: Reconcile) -> None:
    """Check published ticks against the input, by counting it again, and publish a report on each.

    The ticks tell it the query and how to read an event. It proves the patterns and supports of a
    list by support with AprioriAll, and recounts what any other list holds. It exits with 0 if all
    ticks match, 1 if one does not, and otherwise 3: some could not be checked, or there was none.

    \b
      seqtide reconcile
      seqtide reconcile --tick 2026-03-01T10:20:00Z --json
      seqtide reconcile --since 2026-03-01 --until 2026-03-02
      seqtide reconcile --every 15m --segment berlin --query habits
    """
    from contextlib import aclosing

    from seqtide.reconcile.job import reports

    outcomes, finished = Counter[str](), False

    async def check() -> None:
        nonlocal finished
        async with aclosing(reports(settings)) as stream:
            async for report in stream:
                outcomes[report.outcome] += 1
                _show(report, as_json)
        finished = True

    announce_compiling()
    run_until_stopped(check())
    if outcomes.total() > 1:
        say(f"{outcomes.total():,} ticks: " + ", ".join(f"{outcomes[name]:,} {name}" for name in _STYLES))
    if outcomes["mismatch"]:
        sys.exit(SeqtideError.exit_code)
    if not finished and settings.every is None:
        raise UncheckedError("stopped before the check was done")
    if not outcomes:
        raise UncheckedError(_none_found(settings))
    if outcomes["unchecked"]:
        sys.exit(UncheckedError.exit_code)


def _none_found(settings: Reconcile) -> str:
    wanted = []
    if settings.segment is not None:
        wanted.append(f" of segment {settings.segment!r}")
    if settings.query is not None:
        wanted.append(f" for query {settings.query!r}")
    if settings.tick:
        wanted.append(f" that ends at {iso(settings.tick)}")
    elif settings.since or settings.until:
        wanted.append(" in that range")
    fix = "`seqtide watch --from-start` lists those it has" if wanted else "check --name, or wait for one"
    return f"{settings.patterns} has no tick{''.join(wanted)}; {fix}"


def _show(report: Report, as_json: bool) -> None:
    if as_json:
        click.echo(report.to_json().encode())
        return
    found, detail = report.differences, report.reason or ""
    if found and found.agrees:
        detail = f"{found.customers.counted:,} customers, {found.transactions.counted:,} transactions"
    generation = f"generation {report.generation}" if report.generation else None
    words = filter(None, [report.segment, report.name, generation, iso(report.end), detail])
    outcome = f"{report.outcome:<11}", _STYLES[report.outcome]
    out.print(Text.assemble(outcome, plain("  ".join(words))), soft_wrap=True)
    if report.note:
        out.print("  " + plain(report.note), style="dim", soft_wrap=True)
    faults = list(_faults(found)) if found else []
    for line in faults[:_SHOWN]:
        out.print("  " + plain(line), soft_wrap=True)
    if len(faults) > _SHOWN:
        out.print(f"  and {len(faults) - _SHOWN:,} more; --json lists them all")


def _faults(found: Differences) -> Iterator[str]:
    for missing in found.missing:
        yield f"missing: {missing}, support {missing.support:,}"
    for extra in found.extra:
        yield f"extra: {spell_steps(extra.steps)}, {extra.reason}"
    for wrong in found.miscounted:
        yield f"miscounted: {spell_steps(wrong.steps)}, published {wrong.support:,}, counted {wrong.counted:,}"
    for number in found.misstated:
        what = f"{number.measure} of {'tracked ' if number.tracked else ''}{spell_steps(number.steps)}"
        published = "none" if number.published is None else number.published
        yield f"misstated: {what}, published {published}, counted {number.counted}"
