"""Dates as people and spreadsheets spell them, rewritten as ISO 8601."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

import polars as pl

from seqtide.decoding.rejections import quote
from seqtide.files.columns import BadRow, first_row

_SPELLED = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?(?<date>[^:]+?)"
    r"(?:(?:T|,?\s+(?:at\s+)?|:)(?<hour>\d\d?)(?<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)"
    r"\s*(?<half>[AP]M)?\s*(?<zone>Z|UTC|GMT)?\s*(?<offset>[+-]\d\d(?::?\d\d)?)?(?:\s+UTC)?)?$"
)
_MONTH_NAMES = [
    order.replace("%b", month)
    for order in ("%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
    for month in ("%b", "%B")
]
_PLAIN = ["%Y %m %d", *_MONTH_NAMES]
"""Spellings that have one meaning, once each separator is a space."""
_RIVALS: list[tuple[str, ...]] = [("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y"), ("%y %m %d",)]
"""The orders that a date of numbers may be in. A column keeps to one."""


class Spellings:
    """Rewrites the parts of one column, and learns from each in which order the column has day and month."""

    def __init__(self) -> None:
        self._orders = _RIVALS

    @property
    def is_settled(self) -> bool:
        return len(self._orders) == 1

    def as_iso(self, cells: pl.Series) -> pl.Series:
        """`cells` with the dates that they spell otherwise in ISO 8601. Other text stays as it is.

        Raises Ambiguous if the parts so far do not settle the order, and BadRow if no order fits them all.
        """
        parts = cells.str.strip_chars().str.extract_groups(_SPELLED).struct.unnest()
        dates = self._read_dates(parts["date"], cells)
        hour, half = pl.col("hour").cast(pl.Int8), pl.col("half").str.to_uppercase()
        hour_of_day = (
            pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * (half == "PM"))
        )
        iso = pl.concat_str(
            pl.col("date").replace_strict(dates, default=None, return_dtype=pl.String),
            pl.lit("T"),
            hour_of_day.fill_null(0).cast(pl.String).str.zfill(2),
            pl.col("rest").fill_null(":00"),
            pl.coalesce("offset", pl.when(pl.col("zone").is_not_null()).then(pl.lit("Z")), pl.lit("")),
        )
        return parts.select(iso.fill_null(cells)).to_series()

    def _read_dates(self, dates: pl.Series, cells: pl.Series) -> dict[str, str]:
        """The ISO form of each distinct date that can be read."""
        distinct = dates.drop_nulls().unique(maintain_order=True)
        distinct = distinct.filter(distinct.str.contains(r"\d\D+\d"))
        spaced = distinct.str.replace_all(r"(\d)(?:st|nd|rd|th)\b", "$1").str.replace_all(r"[-/.,\s]+", " ")
        texts = dict(zip(distinct, spaced.str.strip_chars(), strict=True))
        plain = _readable(texts, _PLAIN)
        others = {date: text for date, text in texts.items() if date not in plain}
        readings = {order: _readable(others, order) for order in _RIVALS}
        numeric = [date for date in others if any(date in reading for reading in readings.values())]
        fitting = [order for order in self._orders if len(readings[order]) == len(numeric)]
        if not fitting:
            best = max((readings[order] for order in self._orders), key=len)
            row = first_row(dates == next(date for date in numeric if date not in best))
            raise BadRow(
                row, f"{quote(cells[row])} has day and month in another order than other rows; use one"
            )
        self._orders = fitting
        for date in numeric:
            if len({readings[order][date] for order in fitting}) > 1:
                row = first_row(dates == date)
                options = (f"{_format_of(cells[row], date, o)!r} for {readings[o][date]}" for o in fitting)
                raise Ambiguous(
                    row, f"{quote(cells[row])} is ambiguous; set --time-format {' or '.join(options)}"
                )
        return plain | readings[fitting[0]]


class Ambiguous(BadRow):
    """A date that later rows may yet settle."""


def _readable(texts: dict[str, str], spellings: Sequence[str]) -> dict[str, str]:
    found = {}
    for spelling in spellings:
        for date, text in texts.items():
            if date not in found and text.count(" ") == 2:
                with suppress(ValueError):
                    found[date] = datetime.strptime(text, spelling).date().isoformat()
    return found


def _format_of(cell: str, date: str, spellings: Sequence[str]) -> str:
    """The --time-format that reads `cell` with its date in the order of `spellings`."""
    codes = iter(spellings[0 if re.search(r"\d{4}", date) else -1].split())
    before, _, clock = cell.partition(date)
    hour = "%I" if re.search("(?i)[AP]M", clock) else "%H"
    for pattern, code in (
        (r"Z$|[+-]\d\d:?\d\d$", "%z"),
        (r"\d+:\d\d", f"{hour}:%M"),
        (r":\d\d", ":%S"),
        (r"(?<=[.,])\d+", "%f"),
        ("(?i)[AP]M", "%p"),
    ):
        clock = re.sub(pattern, code, clock, count=1)
    return re.sub(r"\w+", "%a", before) + re.sub(r"\d+", lambda _: next(codes), date) + clock
