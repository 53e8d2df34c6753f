"""What every format is read into, and how its rows become events."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding.times import Times
from seqtide.errors import InputError
from seqtide.events import NO_EVENTS, Events
from seqtide.files.cells import BadRow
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
    """One for each row, with no time. A row that lacks its customer or segment has no items."""
    time: pl.Series
    places: Places
    blank: NDArray[np.bool_] | None = None
    """The rows that hold nothing, and are passed over in silence."""
    notices: list[str] = field(default_factory=list)

    @classmethod
    def empty(cls) -> Self:
        return cls(NO_EVENTS, pl.Series(NO_EVENTS.time), Places())


def usable_events(rows: Rows, times: Times) -> tuple[Events, list[str]]:
    """The rows that have every part of an event, and notices about the rest.

    There is a notice whenever there is no event. Raises InputError for a time that cannot be read.
    """
    usable = (rows.events.size > 0) & ~is_timeless(rows.time)
    if rows.blank is not None:
        usable &= ~rows.blank
    kept = np.flatnonzero(usable)
    skipped = np.flatnonzero(~usable if rows.blank is None else ~usable & ~rows.blank)
    notices = list(rows.notices)
    if len(skipped):
        others = "time or item" if rows.events.segment is None else "time, item or segment"
        notices.insert(
            0,
            f"skipped {len(skipped):,} of {len(skipped) + len(kept):,} rows that have no customer, "
            f"{others} ({rows.places.of(skipped)})",
        )
    if not len(kept):
        return NO_EVENTS, notices or ["it has no rows"]
    events, column = (rows.events, rows.time) if usable.all() else (rows.events.take(kept), rows.time[kept])
    try:
        return replace(events, time=read_times(column, times)), notices
    except BadRow as bad:
        raise rows.places.error(kept[bad.row], bad) from None
