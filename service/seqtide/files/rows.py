"""What every format is read into, and how its rows become events."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding.times import Times
from seqtide.errors import InputError
from seqtide.events import Events
from seqtide.files.cells import BadRow, encode
from seqtide.files.timecolumn import is_timeless, read_times

_SHOWN = 5


@dataclass(frozen=True)
class Places:
    """How a user finds a row of an input."""

    unit: str = "row"
    numbers: Callable[[NDArray[np.intp]], Sequence[int] | NDArray[np.intp]] = lambda rows: rows + 1
    """The numbers that the user sees for some rising rows."""

    def of(self, rows: NDArray[np.intp]) -> str:
        shown = ", ".join(map(str, self.numbers(rows[:_SHOWN])))
        return f"{self.unit}{'s' * (len(rows) > 1)} {shown}{', ...' * (len(rows) > _SHOWN)}"

    def error(self, row: int, problem: object) -> InputError:
        return InputError(f"{self.of(np.array([row]))}: {problem}")


@dataclass(frozen=True)
class Rows:
    """An input's rows, with names read and times not yet."""

    events: Events
    """One for each row, with no time. A row that lacks its customer has no items."""
    time: pl.Series
    places: Places
    blank: NDArray[np.bool_] | None = None
    """The rows that hold nothing, and are passed over in silence."""
    notices: list[str] = field(default_factory=list)

    @classmethod
    def empty(cls) -> Self:
        none = np.empty(0, np.int32)
        return cls(Events([], [], none, none.astype(np.int64), none, none), pl.Series(none), Places())


def usable_events(rows: Rows, times: Times) -> tuple[Events, list[str]]:
    """The rows that have a customer, a time and an item, and notices about the rest.

    There is a notice whenever there is no event. Raises InputError for a time that cannot be read.
    """
    usable = (rows.events.size > 0) & ~is_timeless(rows.time)
    if rows.blank is not None:
        usable &= ~rows.blank
    kept = np.flatnonzero(usable)
    skipped = np.flatnonzero(~usable if rows.blank is None else ~usable & ~rows.blank)
    notices = list(rows.notices)
    if len(skipped):
        notices.insert(
            0,
            f"skipped {len(skipped):,} of {len(skipped) + len(kept):,} rows that have no customer, "
            f"time or item ({rows.places.of(skipped)})",
        )
    if not len(kept):
        return Rows.empty().events, notices or ["it has no rows"]
    events, column = (rows.events, rows.time) if usable.all() else (rows.events.take(kept), rows.time[kept])
    try:
        return replace(events, time=read_times(column, times)), notices
    except BadRow as bad:
        raise rows.places.error(kept[bad.row], bad) from None


def concatenate(parts: Iterable[Events]) -> Events:
    """Some batches as one. Lets go of each batch's names at once, which are many Python objects."""
    customers, items, times, sizes = [], [], [], []
    for part in parts:
        customers.append((pl.Series(part.customer_names, dtype=pl.String), part.customer))
        items.append((pl.Series(part.item_names, dtype=pl.String), part.item))
        times.append(part.time)
        sizes.append(part.size)
    (customer_names, customer), (item_names, item) = _merge(customers), _merge(items)
    return Events(customer_names, item_names, customer, np.concatenate(times), np.concatenate(sizes), item)


def _merge(columns: list[tuple[pl.Series, NDArray[np.int32]]]) -> tuple[list[str], NDArray[np.int32]]:
    names, codes = zip(*columns, strict=True)
    distinct, merged = encode(pl.concat(names))
    tables = np.split(merged, np.cumsum(list(map(len, names)))[:-1])
    return distinct.to_list(), np.concatenate(list(map(np.take, tables, codes)))
