"""Dates as people and spreadsheets spell them, rewritten as ISO 8601."""

import re
from contextlib import suppress
from datetime import datetime

import polars as pl

from seqtide.decoding.rejections import quote
from seqtide.decoding.times import NUMBER
from seqtide.files.cells import BadRow, first_row

_ISO = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?$"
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
_RIVALS = [["%d %m %Y", "%d %m %y"], ["%m %d %Y", "%m %d %y"], ["%y %m %d"]]
"""The orders that a date of numbers may be in. A column keeps to one."""


def as_iso(column: pl.Series) -> pl.Series:
    """`column` with the dates that it spells otherwise in ISO 8601. Other text stays as it is.

    Raises BadRow if the column does not settle the order of day and month.
    """
    rows = (~column.str.contains(f"{_ISO}|^{NUMBER}$")).arg_true()
    if rows.is_empty():
        return column
    parts = column[rows].str.strip_chars().str.extract_groups(_SPELLED).struct.unnest()
    try:
        dates = _read_dates(parts["date"], column[rows])
    except BadRow as bad:
        raise BadRow(rows[bad.row], bad) from None
    hour, half = pl.col("hour").cast(pl.Int8), pl.col("half").str.to_uppercase()
    iso = pl.concat_str(
        pl.col("date").replace_strict(dates, default=None, return_dtype=pl.String),
        pl.lit("T"),
        pl.when(half.is_null() | (hour > 12))
        .then(hour)
        .otherwise(hour % 12 + 12 * (half == "PM"))
        .fill_null(0)
        .cast(pl.String)
        .str.zfill(2),
        pl.col("rest").fill_null(":00"),
        pl.coalesce("offset", pl.when(pl.col("zone").is_not_null()).then(pl.lit("Z")), pl.lit("")),
    )
    return column.clone().scatter(rows, parts.select(iso.fill_null(column[rows])).to_series())


def _read_dates(dates: pl.Series, cells: pl.Series) -> dict[str, str]:
    """The ISO form of each distinct date that can be read."""
    distinct = dates.drop_nulls().unique(maintain_order=True)
    spaced = distinct.str.replace_all(r"(\d)(?:st|nd|rd|th)\b", "$1").str.replace_all(r"[-/.,\s]+", " ")
    texts = dict(zip(distinct, spaced.str.strip_chars(), strict=True))
    plain = _readable(texts, _PLAIN)
    others = {date: text for date, text in texts.items() if date not in plain}
    readings = [_readable(others, spellings) for spellings in _RIVALS]
    numeric = [date for date in others if any(date in reading for reading in readings)]
    whole = [reading for reading in readings if len(reading) == len(numeric)]
    if not whole:
        best = max(readings, key=len)
        row = first_row(dates == next(date for date in numeric if date not in best))
        raise BadRow(row, f"{quote(cells[row])} has day and month in another order than other rows; use one")
    for date in numeric:
        if len({reading[date] for reading in whole}) > 1:
            row = first_row(dates == date)
            options = [
                f"{_format_of(cells[row], date, spellings)!r} for {reading[date]}"
                for reading, spellings in zip(readings, _RIVALS, strict=True)
                if reading in whole
            ]
            raise BadRow(row, f"{quote(cells[row])} is ambiguous; set --time-format {' or '.join(options)}")
    return plain | whole[0]


def _readable(texts: dict[str, str], spellings: list[str]) -> dict[str, str]:
    found = {}
    for spelling in spellings:
        for date, text in texts.items():
            if date not in found and text.count(" ") == 2:
                with suppress(ValueError):
                    found[date] = datetime.strptime(text, spelling).date().isoformat()
    return found


def _format_of(cell: str, date: str, spellings: list[str]) -> str:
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
