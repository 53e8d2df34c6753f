"""`seqtide apriori`: the maximal or large sequences of whole files."""

from typing import TYPE_CHECKING

import click

from seqtide.cli.options import json_option, with_settings
from seqtide.cli.terminal import out, pattern_table, plain, say
from seqtide.patterns import Pattern, Published
from seqtide.settings import Sequencing

if TYPE_CHECKING:
    from seqtide.apriori import Pass, Sequences


class Answer(Published):
    segment: str | None
    patterns: list[Pattern]


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@with_settings(Sequencing)
@click.option("--verbose", is_flag=True, help="Show each pass's candidates, on standard error.")
@json_option
def apriori(files: tuple[str, ...], settings: Sequencing, verbose: bool, as_json: bool) -> None:
    """Find maximal sequences with AprioriAll, AprioriSome or DynamicSome.

    A sequence is large when --min-support customers took its steps in order, and maximal when no other large
    sequence contains it. The files count as one, with no windows; - is standard input.

    \b
      seqtide apriori orders.csv --min-support 2%
      seqtide apriori orders.csv --min-support 50 --large --max-length 3 --json
      seqtide apriori clicks.spmf.gz --min-support 0.05 --algorithm some --verbose
    """
    from seqtide.apriori import find_sequences
    from seqtide.files import read

    events = read(list(files), settings, report=say, inform=say)
    for segment, part in events.segments_by_name():
        if segment is not None and not as_json:
            out.print(plain(segment), style="bold")
        found = find_sequences(part, settings, _show_pass if verbose else None)
        if as_json:
            click.echo(Answer(segment=segment, patterns=found.patterns).to_json())
        elif found.patterns:
            out.print(pattern_table(found.patterns, found.customers))
        if not (as_json and found.patterns):
            say(_summary(found, "large" if settings.large else "maximal"))


def _show_pass(done: "Pass") -> None:
    counts = "not counted" if done.large is None else f"counted {done.counted:,}, large {done.large:,}"
    say(f"length {done.length} ({done.phase}): candidates {done.candidates:,}, {counts}")


def _summary(found: "Sequences", kind: str) -> str:
    share = f"{found.threshold:,} of {found.customers:,} customers"
    if not found.patterns:
        return f"No sequences: no item reaches {share}; lower --min-support."
    return f"{len(found.patterns):,} {kind} sequence{'s' * (len(found.patterns) > 1)}, at {share} or more."
