"""What commands show on a terminal. Users' text is never taken for markup or escape codes."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import click
from rich.console import Console, Group
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from seqtide.patterns import Pattern, Tick, Tracked
from seqtide.settings import Query
from seqtide.units import iso, percent

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

_FEWEST_FOR_A_HINT = 5
"""A shorter list is read at a glance."""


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


def times(observed: int | None, expected: float | None) -> str:
    """The fair ratio, to about two digits. Empty where nothing was expected."""
    if observed is None or not expected:
        return ""
    ratio = observed / expected
    return f"{ratio:,.{0 if ratio >= 9.95 else 1 if ratio >= 0.995 else 2}f}\N{MULTIPLICATION SIGN}"


def pattern_table(patterns: list[Pattern], customers: int) -> Table:
    """A list by support."""
    columns = {
        "support": [f"{pattern.support:,}" for pattern in patterns],
        "share": [percent(pattern.support / customers, 1) for pattern in patterns],
        "confidence": [
            "" if pattern.confidence is None else percent(pattern.confidence) for pattern in patterns
        ],
        "vs chance": [times(pattern.observed, pattern.expected) for pattern in patterns],
        "change": [_change(pattern) for pattern in patterns],
    }
    compared = patterns[0].new is not None
    shown = {
        title: cells for title, cells in columns.items() if any(cells) or (compared and title == "change")
    }
    return _table(shown, patterns)


def tick_view(tick: Tick) -> Group:
    facts = [f"{tick.customers:,} customers", f"{tick.transactions:,} transactions"]
    facts += [
        f"{count:,} {what}" for count, what in ((tick.late, "late"), (tick.expired, "expired")) if count
    ]
    names = [(plain(f"{name}  "), "bold cyan") for name in (tick.segment, tick.name) if name]
    heading = Text.assemble(*names, (f"{iso(tick.start)} to {iso(tick.end)}", "bold"))
    parts: list[Text | Table] = [heading.append("  " + ", ".join(facts))]
    if tick.query and tick.query.rank != "support":
        parts += _standing_out(tick, tick.query)
    elif tick.patterns:
        parts.append(pattern_table(tick.patterns, tick.customers))
    if tick.tracked:
        parts += [Text("Tracked", "bold"), _tracked_table(tick.tracked)]
    if tick.note:
        exact = "" if tick.exact_above is None else f": exact above support {tick.exact_above:,}"
        parts.append(Text(plain(tick.note if tick.complete else f"Incomplete{exact}. {tick.note}"), "yellow"))
    return Group(*parts, "")


def show(tick: Tick, as_json: bool) -> None:
    """Print a tick on standard output, at once."""
    if as_json:
        click.echo(tick.to_json().encode())
        return
    out.print(tick_view(tick))
    if advice := hint(tick):
        _say_once(advice)


def hint(tick: Tick) -> str | None:
    """What to try, if a list by support says little."""
    patterns, query = tick.patterns, tick.query
    if query is None or query.rank != "support" or len(patterns) < _FEWEST_FOR_A_HINT:
        return None
    items = [[item for step in pattern.steps for item in step] for pattern in patterns]
    if 2 * sum(len(set(own)) < len(own) for own in items) > len(patterns):
        return "Most of these repeat an item. Try --distinct, or --rank surprise for what stands out."
    if 2 * max(Counter(pattern.support for pattern in patterns).values()) > len(patterns):
        return "Most of these tie. Try a lower --max-length, or --rank surprise for what stands out."
    return None


@cache
def _say_once(message: str) -> None:
    say(message)


def _standing_out(tick: Tick, query: Query) -> Iterator[Text | Table]:
    """The patterns above what was expected, then those below, each as a sentence."""
    above = [pattern for pattern in tick.patterns if (pattern.observed or 0) > (pattern.expected or 0)]
    below = [pattern for pattern in tick.patterns if (pattern.observed or 0) <= (pattern.expected or 0)]
    for title, patterns in zip(_titles(tick, query), (above, below), strict=True):
        if patterns:
            columns = {
                "ratio": [times(pattern.observed, pattern.expected) for pattern in patterns],
                "sentence": _sentences(patterns),
                "new": ["new" if pattern.new else "" for pattern in patterns],
            }
            yield Text(plain(title), "bold")
            yield _table(
                {name: cells for name, cells in columns.items() if any(cells)}, patterns, headed=False
            )


def _titles(tick: Tick, query: Query) -> tuple[str, str]:
    if not tick.sides:
        subject = "The last step" if query.ends_with is None else query.ends_with
        return (
            f"{subject} is likelier after the steps before it",
            f"{subject} is rarer after the steps before it",
        )
    first, second = tick.sides
    if query.rank == "contrast":
        sides = f"among the {first:,} customers with {query.cohort} than among the other {second:,}"
        return f"Commoner {sides}", f"Rarer {sides}"
    sides = f"among the {first:,} customers of the newer half, against {second:,} in the older"
    return f"Rising {sides}", f"Falling {sides}"


def _sentences(patterns: list[Pattern]) -> list[str]:
    """Such as "181 customers, where 44 were expected", with their numbers in line."""
    observed = [f"{pattern.observed:,}" for pattern in patterns]
    expected = [_roughly(pattern.expected or 0) for pattern in patterns]
    width = max(map(len, expected))
    return [
        f"{seen} {'customer, ' if seen == '1' else 'customers,'} where {due:>{width}} were expected"
        for seen, due in zip(observed, expected, strict=True)
    ]


def _roughly(count: float) -> str:
    if 0 < count < 0.05:
        return "<0.1"
    return f"{count:.1f}" if 0 < count < 9.95 else f"{count:,.0f}"


def _change(pattern: Pattern) -> str:
    if pattern.previous_support is None:
        return "new" if pattern.new else ""
    change = pattern.support - pattern.previous_support
    return f"{change:+,}" if change else ""


def _tracked_table(tracked: list[Tracked]) -> Table:
    columns = {
        "funnel": [" → ".join(f"{count:,}" for count in own.funnel) for own in tracked],
        "conversion": [percent(own.support / own.funnel[0], 1) if own.funnel[0] else "" for own in tracked],
    }
    return _table(columns, tracked)


def _table(
    columns: dict[str, list[str]], patterns: Sequence[Pattern | Tracked], headed: bool = True
) -> Table:
    """`columns`, and then each pattern's steps."""
    table = Table(box=None, header_style="dim", pad_edge=False, show_header=headed)
    for title in columns:
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column("pattern", overflow="fold")
    for pattern, *cells in zip(patterns, *columns.values(), strict=True):
        steps = (Text(plain(" + ".join(step)), style="default") for step in pattern.steps)
        table.add_row(*cells, Text(" → ", style="cyan").join(steps))
    return table


def announce_compiling() -> None:
    from seqtide.kernels import when_compiling

    when_compiling(lambda: say("Compiling the kernels. This happens once."))
