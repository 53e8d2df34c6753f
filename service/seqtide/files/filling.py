"""--fill-down: for exports that name the customer or the time only on the first of the rows that share it.

    customer  time  item
    ann       9:05  tea
                    jam     a further line of Ann's order
              9:30  milk    a further order of Ann's, or a guest's

The last row has a time of its own. If the file names some customer twice, it names one with each order, and this
order has none. Otherwise a name heads all of its customer's orders. The same holds with customer and time exchanged.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding.names import is_blank
from seqtide.decoding.shaping import Shaping
from seqtide.errors import InputError
from seqtide.files.columns import is_missing
from seqtide.files.pieces import Places
from seqtide.files.tally import Tally

Column = TypeVar("Column", pl.Series, list[Any])
Mask = NDArray[np.bool_]
Donors = NDArray[np.intp]
"""For each row of a piece, the row whose value it takes. They count from 1, and 0 is the row above the piece."""


class _Cells(NamedTuple):
    """The customers or the times of a piece."""

    texts: pl.Series
    """Those of the row above the piece, and then of each row; null where there is none."""
    empty: Mask

    @property
    def changes(self) -> Mask:
        """Whether each row has a value, and another than the last one above it."""
        differs: Mask = self.texts.ne_missing(self.texts.forward_fill().shift())[1:].to_numpy()
        return ~self.empty & differs


class FillDown:
    """Fills the fields that the customer and the time are made of, so that --where sees them filled.

    A part repeats the row above only where all its fields are empty: a guest's `email` must not give way
    to the `user_id` of the order before. A row that takes its customer from above takes an empty segment too.
    """

    def __init__(self, shaping: Shaping) -> None:
        self._paths = {role: shaping.sources(role) for role in shaping.roles}
        self._customer, self._time = _Part("customer", "time"), _Part("time", "customer")
        self._above: dict[str, Any] = {}
        """The last row of the piece before, as a column of one for each path."""
        self._omits_both = False
        """Whether some row has had items, and neither customer nor time."""
        self._shares_times = False
        """Whether some customer has had the time of another just above."""
        self._same_time = Tally()
        """The rows that took the customer above because they name the same time."""

    def fill(self, columns: Mapping[str, Column], places: Places) -> dict[str, Column]:
        """The filled ones among the next piece's `columns`. Raises InputError."""
        paths = {role: [path for path in own if path in columns] for role, own in self._paths.items()}
        empty = {
            role: _all_empty([columns[path] for path in own], len(places)) for role, own in paths.items()
        }
        customer = self._customer.cells([columns[path] for path in paths["customer"]], empty["customer"])
        time = self._time.cells([columns[path] for path in paths["time"]], empty["time"])
        self._omits_both |= bool((customer.empty & time.empty & ~empty["items"]).any())

        donors = {
            "customer": self._customer_donors(customer, time, places),
            "time": _donors(time.empty & ~self._time.lacking(time, customer.changes, places)),
        }
        if "segment" in paths:
            donors["segment"] = np.where(empty["segment"], donors["customer"], np.arange(len(places)) + 1)
        filled = {
            path: _gather(self._above.get(path), columns[path], rows)
            for role, rows in donors.items()
            for path in paths[role]
        }
        self._above |= {path: column[-1:] for path, column in filled.items() if len(column)}
        return filled

    def notices(self) -> Iterator[str]:
        yield from self._customer.notices()
        yield from self._time.notices()
        may_be_guests = self._customer.left_empty.count or self._omits_both or self._shares_times
        if self._same_time.count and may_be_guests:
            yield (
                "--fill-down gave the customer above to each row that has none and names the same time "
                f"({self._same_time.counted()}); if some are a guest's order, remove them"
            )

    def _customer_donors(self, customer: _Cells, time: _Cells, places: Places) -> Donors:
        is_guest = self._customer.lacking(customer, time.changes, places)
        has_same_time = ~time.empty & ~time.changes
        self._shares_times |= bool((customer.changes & has_same_time).any())
        if self._omits_both and self._customer.left_empty.count:
            # The file has guests, and its further lines have no time: so each time starts an order.
            is_guest |= customer.empty & has_same_time
            self._customer.left_empty.add(places, np.flatnonzero(customer.empty & has_same_time))
        donors = _donors(customer.empty & ~is_guest)
        gets_customer = customer.empty & customer.texts.is_not_null().to_numpy()[donors]
        self._same_time.add(places, np.flatnonzero(gets_customer & has_same_time))
        self._customer.hand_on(customer, donors)
        return donors


class _Part:
    """Learns whether a file names its customer, or its time, with each order or once above several."""

    def __init__(self, role: str, other: str) -> None:
        self._role, self._other = role, other
        self._last: str | None = None
        self._seen: set[str] = set()
        self._is_named_twice = False
        self.left_empty, self._guessed = Tally(), Tally()
        """The first rows of the orders that lack this part, by what became of them."""

    def cells(self, columns: list[Column], empty: Mask) -> _Cells:
        """The next piece's values, from the columns that they are made of."""
        own = _as_texts(columns, len(empty)).set(pl.Series(empty), None)
        texts = pl.concat([pl.Series([self._last], dtype=pl.String), own])
        self._last = texts.forward_fill()[-1]
        return _Cells(texts, empty)

    def hand_on(self, cells: _Cells, donors: Donors) -> None:
        """Have the next piece start from the filled value of this one's last row."""
        if len(donors):
            self._last = cells.texts[int(donors[-1])]

    def lacking(self, cells: _Cells, starts_order: Mask, places: Places) -> Mask:
        """The rows that start an order which has no such part. Raises InputError."""
        self._learn(cells.texts[1:].drop_nulls())
        has_one_above = cells.texts.forward_fill().is_not_null().to_numpy()[1:]
        in_doubt = cells.empty & starts_order
        if not self._is_named_twice:
            self._guessed.add(places, np.flatnonzero(in_doubt & has_one_above))
            return np.zeros(len(in_doubt), bool)
        if self._guessed.count:
            raise InputError(
                f"--fill-down cannot tell whether the rows that have a new {self._other} and no {self._role} "
                f"({self._guessed.counted()}) share the {self._role} above, since only later rows name a "
                f"{self._role} twice; fill in or remove those rows"
            )
        self.left_empty.add(places, np.flatnonzero(in_doubt))
        return in_doubt

    def notices(self) -> Iterator[str]:
        rows = f"each row that has none and a new {self._other}"
        if self._guessed.count:
            yield (
                f"--fill-down gave the {self._role} above to {rows} ({self._guessed.counted()}), since no "
                f"{self._role} is named twice; if some are orders with no {self._role}, remove them"
            )
        if self.left_empty.count:
            yield (
                f"--fill-down gave no {self._role} to the orders that start without one "
                f"({self.left_empty.counted()}), since the file names a {self._role} again with each order; "
                f"if they share the {self._role} above, fill it in"
            )

    def _learn(self, texts: pl.Series) -> None:
        if not self._is_named_twice:
            before = len(self._seen)
            self._seen.update(texts)
            self._is_named_twice = len(self._seen) < before + len(texts)


def _donors(repeats_above: Mask) -> Donors:
    own = np.arange(len(repeats_above)) + 1
    return np.maximum.accumulate(np.where(repeats_above, 0, own))


def _all_empty(columns: list[Column], height: int) -> Mask:
    empty = np.ones(height, bool)
    for column in columns:
        empty &= (
            is_missing(column) if isinstance(column, pl.Series) else np.fromiter(map(is_blank, column), bool)
        )
    return empty


def _as_texts(columns: list[Column], height: int) -> pl.Series:
    """A text for each row, which is equal where the rows are."""
    texts = pl.repeat("", height, eager=True)
    for column in columns:
        if isinstance(column, pl.Series) and column.dtype == pl.String:
            texts += column.fill_null("") + "\0"
        elif isinstance(column, pl.Series) and column.dtype != pl.Object:
            texts += column.hash().cast(pl.String) + "\0"
        else:
            texts += pl.Series(map(ascii, column), dtype=pl.String) + "\0"
    return texts


def _gather(above: Column | None, column: Column, rows: Donors) -> Column:
    if isinstance(column, pl.Series):
        return pl.concat([column.clear(1) if above is None else above, column]).gather(rows)
    return list(map([*(above or [None]), *column].__getitem__, rows.tolist()))
