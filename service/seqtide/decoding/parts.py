"""From the fields of records to the parts of events: a customer, a time, items and a segment."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial, reduce
from itertools import islice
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
    times, (rows, dropped) = values.pop("time"), _sort_out(records.height, filtered, failures)
    if len(rows) < records.height:
        kept = rows.tolist()
        values = {role: list(map(column.__getitem__, kept)) for role, column in values.items()}

    checker = _Checker(records, shaping, rows)
    customers = checker.names(values["customer"], "customer", MAX_NAME_LENGTH)
    segments = (
        checker.names(values["segment"], "segment", MAX_SEGMENT_LENGTH) if "segment" in values else None
    )
    sizes, items = checker.items(values["items"])
    failures |= {int(rows[at]): bad for at, bad in checker.refused.items()}
    rejections = [failures[row].at(row) for row in sorted(failures)]
    return Parts(times, rows, customers, segments, sizes, items, rejections, dropped)


def _sort_out(
    height: int, filtered: NDArray[np.bool_] | None, failed: Collection[int]
) -> tuple[NDArray[np.intp], list[int]]:
    """The rows that go on, and those that are filtered. One that has failed is neither."""
    if filtered is None and not failed:
        return np.arange(height), []
    filtered = np.zeros(height, bool) if filtered is None else filtered
    is_read = np.ones(height, bool)
    is_read[list(failed)] = False
    return np.flatnonzero(is_read & ~filtered), np.flatnonzero(is_read & filtered).tolist()


class _Checker:
    """Checks columns of the records at `rows`: in bulk, and then one by one the values that this leaves in doubt."""

    def __init__(self, records: Records, shaping: Shaping, rows: NDArray[np.intp]) -> None:
        self._records, self._shaping, self._rows = records, shaping, rows
        self.refused: dict[int, BadEvent] = {}
        """The first fault of each record that has one, by its position in `rows`."""

    def names(self, column: Column, role: str, longest: int) -> Column:
        if not (suspects := doubtful(column, longest)):
            return column
        return self._examine(column, role, suspects, partial(name_of, role=role, longest=longest), "?")

    def items(self, column: Column) -> tuple[NDArray[np.int32], Column]:
        """How many each record has, and all of them. A record that is refused has none."""
        separator = self._shaping.item_separator
        sizes, items = _end_to_end(column)
        if not (suspects := [*_doubtful_lists(sizes, items, separator), *self.refused]):
            return sizes, items
        return _end_to_end(
            self._examine(column, "items", suspects, partial(_item_names, separator=separator), [])
        )

    def _examine(
        self, column: Column, role: str, suspects: list[int], read: Callable[[Any], object], filler: object
    ) -> Column:
        """`column` with each suspect as `read` gives it, or `filler` if its record is refused."""
        examined = list(column)
        for at in suspects:
            value, examined[at] = column[at], filler
            if at in self.refused:
                continue
            try:
                if value is None or (type(value) is Reached and _is_all_blank(value)):
                    raise missing(role, self._shaping, self._records, int(self._rows[at]))
                examined[at] = read(value)
            except BadEvent as bad:
                self.refused[at] = bad.detached()
        return examined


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
