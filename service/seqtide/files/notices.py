"""What a user should hear of a reading: a line for each kind of thing, however many files it concerns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from seqtide.decoding.rejections import quote
from seqtide.decoding.shaping import Shaping
from seqtide.events import Events
from seqtide.files.columns import NUMBER_GAPS
from seqtide.files.quoting import shell_word, sql_name, sql_text
from seqtide.files.tally import Skipped, Tally

_SHOWN = 3
_PLACEHOLDERS = [
    *(gap.lower() for gap in NUMBER_GAPS),
    *(
        "0",
        "-1",
        "-",
        "?",
        "nil",
        "undefined",
        "unknown",
        "guest",
        "anonymous",
        "(not set)",
        "(null)",
        "(blank)",
    ),
    "00000000-0000-0000-0000-000000000000",
]
"""What shops and trackers write for a customer whom they do not know, in lower case."""
_HEAVY = 10
"""A customer with this many times the mean number of rows stands out, even if another has more."""
_LARGE_SHARE = 0.15
"""Among few customers none can be that heavy. There the one with the most rows stands out, from this share on."""


@dataclass(frozen=True)
class Reading:
    """What came of one input."""

    name: str
    kept: int
    skipped: Skipped
    filtered: int
    notices: list[str]


def about_inputs(readings: Sequence[Reading], shaping: Shaping, filled_down: bool) -> Iterator[str]:
    names: dict[str, list[str]] = defaultdict(list)
    for reading in readings:
        for notice in reading.notices:
            names[notice].append(reading.name)
    for notice, concerned in names.items():
        yield f"{_some(concerned)}: {notice}"
    if skipping := [reading for reading in readings if reading.skipped.count and reading.kept]:
        yield _skipped(skipping, shaping, filled_down)


def about_names(events: Events, shaping: Shaping, where: str | None) -> Iterator[str]:
    """Of names that may not be what they seem."""
    customers = pl.Series(events.customer_names, dtype=pl.String)
    folded = _folded(customers)
    if placeholder := _placeholder(events, folded):
        name, rows = placeholder
        condition = f"{sql_name(shaping.customer)} <> {sql_text(name)}"
        yield (
            f"the customer {quote(name)} has {rows:,} of {len(events):,} rows; if that stands for all who are "
            f"not known, leave them out with --where {shell_word(f'({where}) AND {condition}' if where else condition)}"
        )
    if pairs := _lookalikes(customers, folded):
        yield _alike(*pairs, "customers", _how_to_merge(pairs[0], pairs[1], shaping))
    items = pl.Series(events.item_names, dtype=pl.String)
    if pairs := _lookalikes(items, _folded(items)):
        yield _alike(*pairs, "items", "spell them alike, or merge them with --item-map")


def about_repeated_hour(rows: Tally, zone: str) -> str:
    return (
        f"some times came twice when the clocks went back in {zone} ({rows.counted()}), and the order of the rows "
        "does not tell which is meant; they are read as the first, so write the offset after any that is not"
    )


def parts_of_a_row(shaping: Shaping) -> str:
    return "customer, time or item" if shaping.segment is None else "customer, time, item or segment"


def _skipped(readings: Sequence[Reading], shaping: Shaping, filled_down: bool) -> str:
    count = sum(reading.skipped.count for reading in readings)
    total = count + sum(reading.kept for reading in readings)
    worst = max(readings, key=lambda reading: reading.skipped.count / reading.kept)
    inputs, places = worst.name, str(worst.skipped)
    if len(readings) > 1:
        inputs, places = f"{len(readings):,} files", f"the largest share in {worst.name}: {places}"
    notice = (
        f"{inputs}: skipped {count:,} of {total:,} rows that have no {parts_of_a_row(shaping)} ({places})"
    )
    if not filled_down and 2 * sum(reading.skipped.continuing for reading in readings) > count:
        notice += "; if they are further lines of the order above them, set --fill-down"
    return notice


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else ""
    return ", ".join(names[:_SHOWN]) + more


def _placeholder(events: Events, folded: pl.Series) -> tuple[str, int] | None:
    """The name that may stand for unknown customers, and its rows, if they are many."""
    suspects = folded.is_in(_PLACEHOLDERS).arg_true().to_numpy()
    if not len(suspects):
        return None
    rows = np.zeros(len(folded), np.int32)
    np.add.at(rows, events.customer, np.int32(1))
    suspect, mean = suspects[rows[suspects].argmax()], len(events) / np.count_nonzero(rows)
    is_alone = rows[suspect] == len(events)
    leads = rows[suspect] == rows.max() > max(mean, _LARGE_SHARE * len(events))
    stands_out = leads or rows[suspect] >= _HEAVY * mean
    is_word = folded[int(suspect)] != "0"
    return (
        (events.customer_names[suspect], int(rows[suspect])) if stands_out or (is_alone and is_word) else None
    )


def _folded(names: pl.Series) -> pl.Series:
    """Without regard to case, Unicode form, spaces and stops at the ends, and the way a whole number is set."""
    if not names.str.contains("[^a-z0-9_@-]").any():
        return names
    folded = names.str.normalize("NFKC").str.to_lowercase().str.strip_chars(" .")
    is_grouped = folded.str.contains(r"^\d{1,3}(?:[,. ']\d{3})+$")
    if is_grouped.any():
        folded = folded.str.replace_all(r"\D", "").zip_with(is_grouped, folded)
    return folded.str.replace(r"^(\d+)\.0$", "$1")


def _how_to_merge(first: str, second: str, shaping: Shaping) -> str:
    if first.strip().lower() != second.strip().lower():
        return "spell them alike"
    if "customer" not in shaping.direct:
        return "put lower(trim(...)) around its --define"
    return f"set --define {shell_word(f'{shaping.customer}=lower(trim({sql_name(shaping.customer)}))')}"


def _lookalikes(names: pl.Series, folded: pl.Series) -> tuple[str, str, int] | None:
    """The first two names that fold to one, and how many further names fold to an earlier one."""
    if folded.equals(names) or not len(repeats := (~folded.is_first_distinct()).arg_true()):
        return None
    return names.filter(folded == folded[repeats[0]])[0], names[repeats[0]], len(repeats) - 1


def _alike(first: str, second: str, more: int, what: str, fix: str) -> str:
    others = f", as do {more:,} more such pairs" if more else ""
    return (
        f"{quote(first)} and {quote(second)} count as two {what}{others}; they differ only in case, "
        f"Unicode form, spaces or punctuation, so if they are one, {fix}"
    )
