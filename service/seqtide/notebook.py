"""Answers as data frames, as short text, and as HTML that a notebook draws with no request and no script."""

from collections.abc import Sequence
from html import escape
from typing import Any

import polars as pl

from seqtide.explaining.question import Explanation, Outlook
from seqtide.files.output import ticks_frame
from seqtide.patterns import Pattern, Shown, Tick
from seqtide.units import iso

_TEXT_ROWS, _HTML_ROWS = 5, 20
_LONGEST_NAME = 60
_CHIP = "padding:1px 7px;border-radius:5px;background:#0d948826"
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
    title, rows, note = _summary(answer)
    lines = [
        f"{figure:>9,}  {_spelled(_cut(steps))}  {aside}".rstrip()
        for steps, figure, aside in rows[:_TEXT_ROWS]
    ]
    more = [f"{'…':>9}  and {len(rows) - _TEXT_ROWS:,} more"] if len(rows) > _TEXT_ROWS else []
    every = [f"{type(answer).__name__}: {title}", *lines, *more, *([note] if note else [])]
    return "\n".join(line if line.isprintable() else repr(line)[1:-1] for line in every)


def html(answer: Shown) -> str:
    title, rows, note = _summary(answer)
    most = max((figure for _, figure, _ in rows), default=0) or 1
    body = "".join(
        _html_row(steps, figure, figure / most, aside) for steps, figure, aside in rows[:_HTML_ROWS]
    )
    more = f"And {len(rows) - _HTML_ROWS:,} more, in to_polars()." if len(rows) > _HTML_ROWS else None
    below = "".join(f"<p>{escape(line)}</p>" for line in (more, note) if line)
    # These classes keep Jupyter's MathJax from reading a name with dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(title)}</b><table>{body}</table>{below}</div>'
    )


_Row = tuple[list[list[str]], int, str]
"""Steps, their customers, and a remark."""


def _summary(answer: Shown) -> tuple[str, list[_Row], str | None]:
    """A title, the rows, and any note."""
    assert isinstance(answer, Tick | Outlook)
    where = f"{answer.customers:,} customers, {iso(answer.start)} to {iso(answer.end)}"
    where += "" if answer.segment is None else f", segment {answer.segment!r}"
    if isinstance(answer, Tick):
        rank = answer.query.rank if answer.query else "support"
        title = f"{len(answer.patterns):,} patterns by {rank} of {where}"
        title += ("" if answer.name is None else f", query {answer.name!r}") + ", incomplete" * (
            not answer.complete
        )
        return title, [_listed(pattern) for pattern in answer.patterns], answer.note
    if isinstance(answer, Explanation):
        befores = [answer.customers, *answer.funnel]
        rows = [
            (answer.steps[: at + 1], support, f"{support / befores[at]:.1%}" if befores[at] else "")
            for at, support in enumerate(answer.funnel)
        ]
    else:
        rows = [([*answer.steps, [n.item]], n.support, f"{n.confidence:.1%}") for n in answer.next]
    return f"{answer.support:,} of {where}", rows, answer.note


def _listed(pattern: Pattern) -> _Row:
    if pattern.score is None or pattern.observed is None:
        return pattern.steps, pattern.support, "" if pattern.share is None else f"{pattern.share:.1%}"
    return pattern.steps, pattern.observed, f"where {pattern.expected:,.1f} were expected"


def _html_row(steps: list[list[str]], figure: int, share: float, aside: str) -> str:
    chips = " → ".join(
        " + ".join(f'<bdi style="{_CHIP}">{escape(item)}</bdi>' for item in step) for step in _cut(steps)
    )
    bar = f'<div style="height:8px;border-radius:4px;background:#0d9488;width:{120 * share:.0f}px"></div>'
    left = '<td style="text-align:left">'
    return f"<tr>{left}{chips}</td><td>{figure:,}</td><td>{bar}</td>{left}{aside}</td></tr>"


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
    return [
        [item if len(item) <= _LONGEST_NAME else item[:_LONGEST_NAME] + "…" for item in step]
        for step in steps
    ]


def _tally(ticks: Sequence[Tick]) -> str:
    return f"{len(ticks):,} tick{'s' * (len(ticks) != 1)} from {iso(ticks[0].end)} to {iso(ticks[-1].end)}"
