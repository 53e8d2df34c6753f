"""From the fields of records to the parts of events: a customer, a time, items and a segment."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import compress, islice
from operator import iadd
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.decoding.formats import Records
from seqtide.decoding.limits import MAX_ITEMS, MAX_NAME_LENGTH, MAX_SEGMENT_LENGTH
from seqtide.decoding.names import doubtful, is_blank, name_of
from seqtide.decoding.paths import LISTS, Column, Reached, leaves
from seqtide.decoding.rejections import BadEvent, Reason, Rejection, quote
from seqtide.decoding.shaping import KAFKA_KEY, KAFKA_TIME, Shaping

_LISTED_FIELDS, _LISTED_CHARACTERS = 1_000, 400
"""How far a dead letter looks for fields to list, and how much it lists."""


class Parts(NamedTuple):
    """Names are valid, and times unread."""

    times: Column
    """One for each record."""
    rows: NDArray[np.intp]
    """The records that the next four describe. A rejected one may be among them, with no items."""
    customers: Column
    segments: Column | None
    sizes: NDArray[np.int32]
    items: Column
    """Those of all the records, end to end."""
    rejections: list[Rejection]
    filtered: list[int]


def shape(records: Records, shaping: Shaping, extras: Mapping[str, Sequence[Any]] | None = None) -> Parts:
    """`extras` are fields that a record does not hold itself, such as its key or its row."""
    columns = records.columns | {path: _plain_list(column) for path, column in (extras or {}).items()}
    values, filtered, failures = shaping.apply_to_values(columns, records.height)
    values |= {role: _first_present(columns, paths) for role, paths in shaping.direct.items()}
    failures |= records.failures
    rows, times, dropped = np.arange(records.height), values.pop("time"), []
    if failures or filtered is not None:
        kept = np.ones(records.height, bool) if filtered is None else ~filtered
        kept[list(failures)] = True
        dropped = np.flatnonzero(~kept).tolist()
        kept[list(failures)] = False
        rows, marks = rows[kept], kept.tolist()
        values = {role: list(compress(column, marks)) for role, column in values.items()}

    refused: list[int] = []

    def check(role: str, suspects: Sequence[int], read: Callable[[Any], object], filler: object) -> None:
        """Put in place of each suspect value what `read` makes of it."""
        if not suspects:
            return
        column = values[role] = list(values[role])  # The records keep their own.
        for at in suspects:
            try:
                if column[at] is None or (type(column[at]) is Reached and _is_all_blank(column[at])):
                    raise missing(role, shaping, records, int(rows[at]))
                column[at] = read(column[at])
            except BadEvent as bad:
                failures.setdefault(int(rows[at]), bad)
                column[at] = filler
                refused.append(at)

    for role, longest in (("customer", MAX_NAME_LENGTH), ("segment", MAX_SEGMENT_LENGTH)):
        if role in values:
            check(role, doubtful(values[role], longest), lambda x: name_of(x, role, longest), "?")  # noqa: B023
    check("items", list(refused), lambda _: [], [])
    sizes, items = _end_to_end(values["items"])
    if suspects := _doubtful_lists(sizes, items, shaping.item_separator):
        check("items", suspects, lambda value: _item_names(value, shaping.item_separator), [])
        sizes, items = _end_to_end(values["items"])
    rejections = [failures[row].at(row) for row in sorted(failures)]
    return Parts(times, rows, values["customer"], values.get("segment"), sizes, items, rejections, dropped)


def missing(role: str, shaping: Shaping, records: Records, row: int) -> BadEvent:
    """Say that a record lacks a part, and which fields it has."""
    path = shaping.roles[role][0]
    if role not in shaping.direct:
        problem = f"--define {path} gives null"
    elif path in (KAFKA_TIME, KAFKA_KEY):
        problem = f"the record has no {'key' if path == KAFKA_KEY else 'timestamp'}"
    else:
        problem = f"{quote(path)} is missing or null; --{role}-field names another field"
    found: dict[str, None] = {}
    with suppress(BadEvent):
        filled = (path for path, value in leaves(records.document(row)) if value is not None)
        found = dict.fromkeys(islice(filled, _LISTED_FIELDS))
    listed = ", ".join(map(quote, found)) or "none"
    if len(listed) > _LISTED_CHARACTERS:
        listed = listed[:_LISTED_CHARACTERS].rpartition(", ")[0] + ", ..."
    return BadEvent(Reason.MISSING_FIELD, f"{problem}. Fields found: {listed}")


def _plain_list(column: Sequence[Any]) -> Column:
    return column.tolist() if isinstance(column, np.ndarray) else list(column)


def _first_present(columns: Mapping[str, Column], paths: list[str]) -> Column:
    first, last = columns[paths[0]], columns[paths[-1]]
    if first is last or last.count(None) == len(last):
        return first
    if first.count(None) == len(first):
        return last
    return [other if value is None else value for value, other in zip(first, last, strict=True)]


def _is_all_blank(values: list[Any]) -> bool:
    return bool(values) and all(map(is_blank, values))


def _end_to_end(column: Column) -> tuple[NDArray[np.int32], Column]:
    """How many items each record has, and all of them."""
    with suppress(TypeError):  # unless all are lists
        return np.fromiter(map(list.__len__, column), np.int32, len(column)), reduce(iadd, column, [])
    if LISTS.isdisjoint(map(type, column)):
        return np.ones(len(column), np.int32), column
    return _end_to_end([value if isinstance(value, list) else [value] for value in column])


def _doubtful_lists(sizes: NDArray[np.int32], items: Column, separator: str | None) -> list[int]:
    """The records whose items are not plainly valid as they stand."""
    if separator:
        return list(range(len(sizes)))
    places = doubtful(items, MAX_NAME_LENGTH)
    if not places and len(items) <= MAX_ITEMS:
        return []
    suspect = sizes > MAX_ITEMS
    suspect[np.searchsorted(np.cumsum(sizes), places, side="right")] = True
    return np.flatnonzero(suspect).tolist()


def _item_names(value: object, separator: str | None) -> list[str]:
    """Raises BadEvent."""
    items = value if isinstance(value, list) else [value]
    if isinstance(items, Reached):
        items = [item for item in items if not is_blank(item)]
    if len(items) > 1 and any(map(is_blank, items)):
        raise BadEvent(Reason.WRONG_TYPE, "one of the items is null or empty")
    if separator:
        items = [piece for item in items for piece in _split(item, separator)]
    if len(items) > MAX_ITEMS:
        raise BadEvent(Reason.TOO_LARGE, f"the event has {len(items):,} items; the limit is {MAX_ITEMS:,}")
    return [name_of(item, "item") for item in items]


def _split(item: object, separator: str) -> list[Any]:
    if item and isinstance(item, str):
        return list(filter(None, map(str.strip, item.split(separator))))
    return [item]
