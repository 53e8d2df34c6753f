"""Gathers the rows of one input into events, in 20 bytes a row, and settles what only a whole column can."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding.limits import MAX_NAME_LENGTH, MAX_SEGMENT_LENGTH
from seqtide.decoding.times import Times
from seqtide.events import NO_EVENTS, Events
from seqtide.files.columns import BadRow, Codes, Growing, encode, is_missing, sums
from seqtide.files.lists import read_lists, refuse_joined
from seqtide.files.namecolumn import NameColumn, as_before_saving, unfit_names
from seqtide.files.pieces import Places
from seqtide.files.rows import Habits, OnRefusal, Rows
from seqtide.files.spellings import Spellings
from seqtide.files.tally import Skipped, Tally
from seqtide.files.timecolumn import TimeColumn, is_timeless
from seqtide.files.verdicts import Verdicts


class Collector:
    """Rows that have every part are kept, and known from then on by their position among the kept."""

    def __init__(self, times: Times, on_refusal: OnRefusal, *, segmented: bool) -> None:
        self.kept, self.skipped = 0, Skipped()
        self.repeated = Tally()
        """The rows whose time came twice, where their order does not tell which is meant."""
        self._time_settings, self._on_refusal, self._is_segmented = times, on_refusal, segmented
        self._spellings, self._verdicts = Spellings(), Verdicts()
        self._start_batch()

    def _start_batch(self) -> None:
        self._places: list[Places] = []
        self._refused: list[NDArray[np.integer]] = []
        self._customers, self._items = NameColumn("customer"), NameColumn("item")
        self._segments = NameColumn("segment") if self._is_segmented else None
        self._times = TimeColumn(self._time_settings, self._spellings, self._refuse)
        self._size = Growing(np.int32)

    def add(self, rows: Rows, header: Sequence[str]) -> None:
        nameless, timeless = is_missing(rows.customer), is_timeless(rows.time)
        unusable = nameless | timeless | (rows.size == 0)
        if rows.segment is not None:
            unusable |= is_missing(rows.segment)
        if unusable.any():
            self.skipped.add(rows.places, np.flatnonzero(unusable))
            self.skipped.continuing += _count_continuing(rows, nameless, timeless)
            rows = rows.where(~unusable)
        if not len(rows.size):
            return
        first = len(self._size)
        self._places.append(rows.places)
        self._size.extend(rows.size)
        for column, values in ((self._customers, rows.customer), (self._segments, rows.segment)):
            if column and values is not None and (bad := column.add(values)):
                self._refuse(first + np.flatnonzero(bad.which), bad.problem)
        if bad := self._items.add(rows.items):
            self._refuse(first + np.flatnonzero(sums(bad.which, rows.size)), bad.problem)
        self._times.add(rows.time, header)

    def has_batch(self, rows: int) -> bool:
        """Whether that many rows are gathered, and can be read without those to come."""
        return len(self._size) >= rows and self._times.is_settled

    def take_events(self, habits: Habits) -> Events:
        """The events of the rows that were added since the last call."""
        events = self._events(habits)
        self.kept += len(events)
        self._start_batch()
        return events

    def _events(self, habits: Habits) -> Events:
        if not len(self._size):
            return NO_EVENTS
        (time, repeated), size = self._times.result(self._verdicts), self._size.array()
        for places, rows in self._by_piece(repeated):
            self.repeated.add(places, rows)
        customer_names, customer = self._names(self._customers, MAX_NAME_LENGTH, habits.untyped)
        named = customer >= 0
        segment_names: list[str] = []
        segment = None
        if self._segments:
            segment_names, segment = self._names(self._segments, MAX_SEGMENT_LENGTH, habits.untyped)
            named &= segment >= 0

        item_names, item, size = self._item_names(size, habits)
        events = Events(customer_names, item_names, customer, time, size, item, segment_names, segment)
        usable = named & (size > 0)
        for places, rows in self._by_piece(np.flatnonzero(~usable)):
            self.skipped.add(places, rows)
        for refused in self._refused:
            usable[refused] = False
        return events if usable.all() else events.take(np.flatnonzero(usable))

    def _names(self, column: NameColumn, longest: int, untyped: bool) -> tuple[list[str], Codes]:
        names, codes = column.result()
        if untyped:
            names, codes = as_before_saving(names, codes, column.role, self._verdicts)
        for bad in unfit_names(names, column.role, longest, untyped):
            self._refuse(np.flatnonzero(bad.which[codes] & (codes >= 0)), bad.problem)
        return names.to_list(), codes

    def _item_names(
        self, size: NDArray[np.int32], habits: Habits
    ) -> tuple[list[str], Codes, NDArray[np.int32]]:
        cells, item = self._items.result()
        if habits.may_be_lists:
            cells, item, size = self._split_lists(cells, item, size, habits.may_be_joined)
        if habits.untyped:
            cells, item = as_before_saving(cells, item, "item", self._verdicts)
        for bad in unfit_names(cells, "item", MAX_NAME_LENGTH, habits.untyped):
            self._refuse(np.flatnonzero(sums(bad.which[item] & (item >= 0), size)), bad.problem)
        if (item < 0).any():
            item, size = item[item >= 0], sums(item >= 0, size)
        return cells.to_list(), item, size

    def _split_lists(
        self, cells: pl.Series, codes: Codes, size: NDArray[np.int32], may_be_joined: bool
    ) -> tuple[pl.Series, Codes, NDArray[np.int32]]:
        """Put in place of each cell that is a list the items in it."""
        try:
            lists = read_lists(cells, self._verdicts)
            if lists is None and may_be_joined:
                refuse_joined(cells)
        except BadRow as bad:
            self._refuse(np.flatnonzero(sums(codes == bad.row, size)), bad)
            lists = None
        if lists is None:
            return cells, codes, size
        names, inner = encode(pl.Series(chain.from_iterable(lists), dtype=pl.String))
        lengths = np.fromiter(map(len, lists), np.int32, len(lists))
        starts, counts = np.cumsum(lengths) - lengths, lengths[codes]
        shift = np.repeat(starts[codes] - (np.cumsum(counts) - counts), counts)
        return names, inner[shift + np.arange(len(shift))], sums(counts, size)

    def _refuse(self, rows: NDArray[np.integer], problem: object) -> None:
        places, first = next(self._by_piece(rows[:1]))
        self._on_refusal(places.error(first[0], problem), len(rows))
        self._refused.append(rows)

    def _by_piece(self, rows: NDArray[np.integer]) -> Iterator[tuple[Places, NDArray[np.intp]]]:
        """Rising `rows`, as positions in the pieces that hold some."""
        start = 0
        for places in self._places:
            begin, end = np.searchsorted(rows, [start, start + len(places)])
            if begin < end:
                yield places, (rows[begin:end] - start).astype(np.intp)
            start += len(places)


def _count_continuing(rows: Rows, nameless: NDArray[np.bool_], timeless: NDArray[np.bool_]) -> int:
    """How many rows have items but no time, or no customer and the time of the last row that has one."""
    last_named = np.maximum.accumulate(np.where(nameless, -1, np.arange(len(nameless))))
    continuing = timeless.copy()
    if rows.time.dtype != pl.Object:
        continuing |= nameless & rows.time.eq_missing(rows.time.gather(last_named.clip(0))).to_numpy()
    return int((continuing & (last_named >= 0) & (rows.size > 0)).sum())
