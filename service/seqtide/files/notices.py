"""What a user should hear of a reading: a line for each kind of thing, however many files it concerns."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress, count, repeat
from unicodedata import normalize

import numpy as np

from seqtide.decoding.rejections import quote
from seqtide.decoding.shaping import Shaping
from seqtide.events import Events
from seqtide.files.columns import NUMBER_GAPS
from seqtide.files.quoting import shell_word, sql_name, sql_text
from seqtide.files.tally import Skipped, Tally

_SHOWN = 3
_PLACEHOLDERS = {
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
}
"""What shops and trackers write for a customer whom they do not know, in lower case."""
_HEAVY = 10
"""A customer with this many times the mean number of rows stands out, even if another has more."""
_LARGE_SHARE = 0.15
"""Among few customers none can be that heavy. There the one with the most rows stands out, from this share on."""
_LOOKALIKE_MARKS = {
    "[\u2018\u2019\u02bc]": "'",
    "[\u201c\u201d]": '"',
    "[\u2010-\u2015\u2212]": "-",
    r"\x1b\[[0-9;]*m|[\0\u00ad\u200b\u200e\u200f\ufeff]": "",
    r"\s{2,}|[^\S ]": " ",
}
"""What word processors put for quotes and hyphens, what does not show, and any white space but one blank."""
_GROUPED = re.compile(r"\d{1,3}(?:[,. ']\d{3})+")
_POINT_ZERO = re.compile(r"\d+\.0")
_has_mark_between_digits = re.compile(r"[,. '](?<=\d.)\d").search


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
    customers, items = events.customer_names, events.item_names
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
    skipped = sum(reading.skipped.count for reading in readings)
    total = skipped + sum(reading.kept for reading in readings)
    worst = max(readings, key=lambda reading: reading.skipped.count / reading.kept)
    inputs, places = worst.name, str(worst.skipped)
    if len(readings) > 1:
        inputs, places = f"{len(readings):,} files", f"the largest share in {worst.name}: {places}"
    notice = (
        f"{inputs}: skipped {skipped:,} of {total:,} rows that have no {parts_of_a_row(shaping)} ({places})"
    )
    if not filled_down and 2 * sum(reading.skipped.continuing for reading in readings) > skipped:
        notice += "; if they are further lines of the order above them, set --fill-down"
    return notice


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else ""
    return ", ".join(names[:_SHOWN]) + more


def _placeholder(events: Events, folded: list[str]) -> tuple[str, int] | None:
    """The name that may stand for unknown customers, and its rows, if they are many."""
    suspects = list(compress(count(), map(_PLACEHOLDERS.__contains__, folded)))
    if not suspects:
        return None
    rows = np.zeros(len(folded), np.int32)
    np.add.at(rows, events.customer, np.int32(1))
    suspect, mean = suspects[rows[suspects].argmax()], len(events) / np.count_nonzero(rows)
    is_alone = rows[suspect] == len(events)
    leads = rows[suspect] == rows.max() > max(mean, _LARGE_SHARE * len(events))
    stands_out = leads or rows[suspect] >= _HEAVY * mean
    is_word = folded[suspect] != "0"
    return (
        (events.customer_names[suspect], int(rows[suspect])) if stands_out or (is_alone and is_word) else None
    )


def _folded(names: list[str]) -> list[str]:
    """Without regard to case, Unicode form, lookalike marks, stops at the ends, and the way a whole number is set."""
    text = "".join(names)
    if not re.search("[^a-z0-9_@-]", text):
        return names
    plain: Iterable[str] = names
    if not (text.isascii() and text.isprintable() and "  " not in text):
        plain = map(partial(normalize, "NFKC"), plain)
        for marks, usual in _LOOKALIKE_MARKS.items():
            if re.search(marks, text):
                plain = map(partial(re.compile(marks).sub, usual), plain)
    folded = list(map(str.strip, map(str.lower, plain), repeat(" .")))
    return list(map(_plain_number, folded)) if _has_mark_between_digits("\n".join(folded)) else folded


def _plain_number(name: str) -> str:
    """17850 for `17,850` and `17850.0`. Other names stay."""
    if _GROUPED.fullmatch(name):
        return re.sub(r"\D", "", name)
    return name.removesuffix(".0") if _POINT_ZERO.fullmatch(name) else name


def _how_to_merge(first: str, second: str, shaping: Shaping) -> str:
    if first.strip().lower() != second.strip().lower():
        return "spell them alike"
    if "customer" not in shaping.direct:
        return "put lower(trim(...)) around its --define"
    return f"set --define {shell_word(f'{shaping.customer}=lower(trim({sql_name(shaping.customer)}))')}"


def _lookalikes(names: list[str], folded: list[str]) -> tuple[str, str, int] | None:
    """The first two names that fold to one, and how many further names fold to an earlier one."""
    if folded == names or not (repeats := len(folded) - len(set(folded))):
        return None
    first_of: dict[str, str] = {}
    pairs = ((first_of.setdefault(key, name), name) for key, name in zip(folded, names, strict=True))
    first, second = next(pair for pair in pairs if pair[0] != pair[1])
    return first, second, repeats - 1


def _alike(first: str, second: str, more: int, what: str, fix: str) -> str:
    others = {0: "", 1: ", as does 1 more such pair"}.get(more, f", as do {more:,} more such pairs")
    return (
        f"{quote(first)} and {quote(second)} count as two {what}{others}; they differ only in case, "
        f"Unicode form, spaces or punctuation, so if they are one, {fix}"
    )
