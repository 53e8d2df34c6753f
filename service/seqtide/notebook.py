"""Answers as data frames, as short text, and as HTML that a notebook draws with no request and no script."""

from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

import polars as pl

from seqtide.explaining.question import Explanation, Outlook
from seqtide.files.output import ticks_frame
from seqtide.patterns import Pattern, Shown, Tick
from seqtide.settings import Limits, Query
from seqtide.units import iso, percent

_TEXT_ROWS, _HTML_ROWS = 5, 20
_LONGEST_NAME, _LONGEST_LIMITS = 60, 200
_NARROWING = {*Limits.model_fields, "starts_with", "containing", "ends_with", "cohort"}
_LEFT = 'style="text-align:left"'
_BAR, _BAR_PIXELS = "height:8px;border-radius:4px;background:#0d9488", 120
_CHIP = "padding:1px 7px;border-radius:5px;background:#0d948833"
_NEXT_COLUMNS: dict[str, Any] = {
    "item": pl.String,
    "support": pl.Int64,
    "confidence": pl.Float64,
    "observed": pl.Int64,
    "expected": pl.Float64,
    "stands_out": pl.Boolean,
    "lift": pl.Float64,
}


class Ticks(list[Tick]):
    """A list of ticks, which can also be one data frame."""

    def to_polars(self) -> pl.DataFrame:
        """A row for each pattern of each tick."""
        return _patterns_frame(self)

    def to_pandas(self) -> Any:
        return to_pandas(self.to_polars())

    def __repr__(self) -> str:
        if not self:
            return "[]"
        return f"[{_tally(self)}. The last:\n{self[-1]!r}]"

    def _repr_html_(self) -> str | None:
        return f"<p>{_tally(self)}. The last:</p>{html(self[-1])}" if self else None


def frame(answer: Shown) -> pl.DataFrame:
    """A row for each pattern of a tick, each step of an explanation, or each item that comes next."""
    if isinstance(answer, Tick):
        return _patterns_frame([answer])
    assert isinstance(answer, Outlook)
    if isinstance(answer, Explanation):
        return _funnel_frame(answer)
    patterns = [_spelled([*answer.steps, [following.item]]) for following in answer.next]
    rows = pl.DataFrame([dict(following) for following in answer.next], _NEXT_COLUMNS)
    return rows.insert_column(0, pl.Series("pattern", patterns, pl.String))


def to_pandas(table: pl.DataFrame) -> Any:
    """By way of lists, since polars' own conversion needs pyarrow."""
    import pandas as pd

    return pd.DataFrame(table.to_dict(as_series=False))


def text(answer: Shown) -> str:
    summary = _summary(answer)
    lines = [f"{type(answer).__name__}: {summary.title}, {summary.period}"]
    lines += map(_text_row, summary.rows[:_TEXT_ROWS])
    if len(summary.rows) > _TEXT_ROWS:
        lines.append(f"{'…':>9}  and {len(summary.rows) - _TEXT_ROWS:,} more")
    lines += [*map(_text_row, summary.tracked[:_TEXT_ROWS]), *summary.notes]
    return "\n".join(line if line.isprintable() else repr(line)[1:-1] for line in lines)


def html(answer: Shown) -> str:
    summary = _summary(answer)
    rows = [*summary.rows[:_HTML_ROWS], *summary.tracked[:_HTML_ROWS]]
    unshown = len(summary.rows) + len(summary.tracked) - len(rows)
    notes = [f"And {unshown:,} more, in to_polars().", *summary.notes] if unshown else summary.notes
    heading = f'<b>{escape(summary.title)}</b><div style="opacity:.7">{summary.period}</div>'
    table = _html_table(rows, summary.remarks) if rows else ""
    below = "".join(f"<div>{escape(note)}</div>" for note in notes)
    # These classes keep Jupyter's MathJax from reading a name with dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{table}{below}</div>'


class _Row(NamedTuple):
    steps: list[list[str]]
    customers: int
    remark: str


class _Summary(NamedTuple):
    title: str
    period: str
    remarks: str
    """The title of the rows' remarks."""
    rows: list[_Row]
    tracked: list[_Row]
    notes: list[str]


def _summary(answer: Shown) -> _Summary:
    if isinstance(answer, Tick):
        return _tick_summary(answer)
    assert isinstance(answer, Outlook)
    if isinstance(answer, Explanation):
        rows = _funnel_rows(answer)
    else:
        rows = [_Row([*answer.steps, [n.item]], n.support, percent(n.confidence, 1)) for n in answer.next]
    title = f"{answer.support:,} of {_customers(answer)}"
    return _Summary(title, _period(answer), "share who go on", rows, [], _notes(answer, answer.note))


def _tick_summary(tick: Tick) -> _Summary:
    rank = tick.query.rank if tick.query else "support"
    title = f"{_counted(len(tick.patterns), 'pattern')} by {rank} of {_customers(tick)}"
    if tick.name is not None:
        title += f", query {tick.name!r}"
    if not tick.complete:
        title += ", incomplete"
    remarks = "share" if rank == "support" else "against expected"
    rows = [_listed(pattern) for pattern in tick.patterns]
    tracked = [
        _Row(one.steps, one.support, "tracked: " + " → ".join(f"{count:,}" for count in one.funnel))
        for one in tick.tracked or []
    ]
    return _Summary(title, _period(tick), remarks, rows, tracked, _notes(tick.query, tick.note))


def _customers(answer: Tick | Outlook) -> str:
    segment = "" if answer.segment is None else f", segment {answer.segment!r}"
    return _counted(answer.customers, "customer") + segment


def _period(answer: Tick | Outlook) -> str:
    return f"{iso(answer.start)} to {iso(answer.end)}"


def _notes(asked: Query | Outlook | None, note: str | None) -> list[str]:
    """The limits and filters in force, as keyword arguments, and then the answer's own note."""
    settings = asked.model_dump(mode="json", include=_NARROWING) if asked else {}
    in_force = ", ".join(f"{name}={value!r}" for name, value in settings.items() if value)
    limits = in_force and f"With {_shortened(in_force, _LONGEST_LIMITS)}"
    return [line for line in (limits, note) if line]


def _listed(pattern: Pattern) -> _Row:
    if pattern.score is None or pattern.observed is None:
        return _Row(
            pattern.steps, pattern.support, "" if pattern.share is None else percent(pattern.share, 1)
        )
    return _Row(pattern.steps, pattern.observed, f"where {pattern.expected:,.1f} were expected")


def _funnel_rows(found: Explanation) -> list[_Row]:
    befores = [found.customers, *found.funnel]
    return [
        _Row(found.steps[: at + 1], support, percent(support / befores[at], 1) if befores[at] else "")
        for at, support in enumerate(found.funnel)
    ]


def _text_row(row: _Row) -> str:
    return f"{row.customers:>9,}  {_spelled(_cut(row.steps))}  {row.remark}".rstrip()


def _html_table(rows: list[_Row], remarks: str) -> str:
    most = max(row.customers for row in rows) or 1
    head = f"<tr><th {_LEFT}>pattern</th><th>customers</th><th></th><th {_LEFT}>{remarks}</th></tr>"
    body = "".join(_html_row(row, most) for row in rows)
    return f'<table style="margin:6px 0"><thead>{head}</thead><tbody>{body}</tbody></table>'


def _html_row(row: _Row, most: int) -> str:
    chips = " → ".join(
        " + ".join(f'<bdi style="{_CHIP}">{escape(item)}</bdi>' for item in step) for step in _cut(row.steps)
    )
    bar = f'<div style="{_BAR};width:{_BAR_PIXELS * row.customers / most:.0f}px"></div>'
    figures = f"<td>{row.customers:,}</td><td>{bar}</td><td {_LEFT}>{escape(row.remark)}</td>"
    return f"<tr><td {_LEFT}>{chips}</td>{figures}</tr>"


def _patterns_frame(ticks: Sequence[Tick]) -> pl.DataFrame:
    """What is read first stands first, since a wide frame is printed without its middle."""
    leading = ("pattern", "support", "observed", "expected")
    return ticks_frame(ticks).select(*leading, pl.exclude(leading))


def _funnel_frame(found: Explanation) -> pl.DataFrame:
    count = len(found.steps)
    waits: Sequence[float | None] = found.median_seconds or [None for _ in found.steps[1:]]
    columns = {
        "step": range(1, count + 1),
        "pattern": [_spelled(found.steps[: at + 1]) for at in range(count)],
        "support": found.funnel,
        "median_seconds": pl.Series([None, *waits], dtype=pl.Float64),
        "tc": found.tc,
    }
    went_on = pl.col("support") / pl.col("support").shift(fill_value=found.customers)
    return pl.DataFrame(columns).insert_column(3, went_on.fill_nan(None).alias("went_on"))


def _spelled(steps: list[list[str]]) -> str:
    return str(Pattern(steps, 0))


def _cut(steps: list[list[str]]) -> list[list[str]]:
    return [[_shortened(item, _LONGEST_NAME) for item in step] for step in steps]


def _shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest] + "…"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _tally(ticks: Sequence[Tick]) -> str:
    return f"{_counted(len(ticks), 'tick')} from {iso(ticks[0].end)} to {iso(ticks[-1].end)}"
