"""The windows that a tick reports on, and the events that wait to enter them."""

from collections.abc import Callable, Iterable
from copy import copy
from functools import partial
from operator import call
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from seqtide.events import Events
from seqtide.kernels import on_threads
from seqtide.window.names import Names
from seqtide.window.window import Batch, Window, close, tally

T = TypeVar("T")
_WORTH_THREADS = 200_000
"""A slide with fewer new item occurrences takes little longer than waking a thread."""


class Horizon:
    """Keeps each item's TC as windows enter and leave. Windows are known by their numbers.

    A slide costs what enters and what leaves, plus the windows that late events joined.
    `items.count` is each item's TC, and `customers.count` each customer's number of transactions.
    """

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads
        self.customers = Names()
        self.items = Names()
        self.windows: dict[int, Window] = {}
        """Oldest first."""
        self.waiting: dict[int, list[Batch]] = {}
        self._left: list[tuple[int, Window]] = []
        self.customer_count = 0
        self.transaction_count = 0
        self.occurrences = 0
        """Item occurrences in the windows."""
        self.waiting_occurrences = 0

    @classmethod
    def of(cls, events: Events) -> "Horizon":
        """All of `events` as one window, to read and not to slide. Their codes serve as ids."""
        horizon = cls()
        horizon.customers, horizon.items = Names(events.customer_names), Names(events.item_names)
        horizon.windows[0] = close(
            [
                Batch._make(
                    np.require(getattr(events, name), requirements=["C", "W"]) for name in Batch._fields
                )
            ]
        )
        horizon._count(horizon.windows[0], +1)
        return horizon

    @property
    def size(self) -> int:
        """All item occurrences held."""
        return self.occurrences + self.waiting_occurrences

    def adapt(self, reader: T) -> T:
        """A class or function that reads windows or customers, or its counterpart if those are held elsewhere."""
        return reader

    def customers_with(self, transactions: int) -> int:
        """How many customers have at least so many."""
        return int(np.count_nonzero(self.customers.count >= transactions))

    def add(self, events: Events, windows: NDArray[np.int64]) -> None:
        """Hold `events`, each of which has items, for the slide that reaches its entry in `windows`."""
        if not len(events):
            return
        if (windows[1:] < windows[:-1]).any():
            order = np.argsort(windows, kind="stable")
            events, windows = events.take(order), windows[order]
        customer = self.customers.intern(events.customer_names, events.customer, windows)
        item = self.items.intern(events.item_names, events.item, np.repeat(windows, events.size))
        self.waiting_occurrences += len(item)
        begin = first = 0
        for end in [*(np.flatnonzero(np.diff(windows)) + 1).tolist(), len(windows)]:
            size = events.size[begin:end].copy()
            last = first + int(size.sum())
            batch = Batch(customer[begin:end], events.time[begin:end].copy(), size, item[first:last])
            self.waiting.setdefault(int(windows[begin]), []).append(batch)
            begin, first = end, last

    def slide(self, oldest: int, newest: int) -> None:
        """Cover the windows `oldest` to `newest`. No event may be waiting for one before `oldest`."""
        leaving = []
        while self.windows and (number := next(iter(self.windows))) < oldest:
            leaving.append(self.windows.pop(number))
            self._left.append((number, leaving[-1]))
        entering = {number: self.waiting.pop(number) for number in list(self.waiting) if number <= newest}
        arrivals = sum(len(batch.item) for batches in entering.values() for batch in batches)
        self.waiting_occurrences -= arrivals
        leaving += [self.windows[number] for number in entering if number in self.windows]

        def uncount() -> None:
            for window in leaving:
                self._count(window, -1)

        def build(number: int) -> None:
            earlier = [self.windows[number].reopen()] if number in self.windows else []
            self.windows[number] = close(entering[number] + earlier)

        jobs: list[Callable[[], None]] = [*(partial(build, number) for number in entering), uncount]
        on_threads(call, jobs, self.threads if leaving and arrivals >= _WORTH_THREADS else 1)
        for number in entering:
            self._count(self.windows[number], +1)
        self.windows = dict(sorted(self.windows.items()))

    def free_names(self) -> None:
        """Forget the names that only windows which have left held. Apart from `slide`, so that no tick waits."""
        for number, window in self._left:
            self.customers.release(window.customer, number)
            self.items.release(_distinct((window.entries >> 1).view(np.int32), len(self.items.count)), number)
        self._left = []

    def frozen(self) -> "Horizon":
        """A copy to read, not to slide. It shares the windows, which never change, and cannot look up customers."""
        frozen = copy(self)
        frozen.windows, frozen.waiting, frozen.waiting_occurrences = dict(self.windows), {}, 0
        frozen.customers, frozen.items = self.customers.frozen(), self.items.frozen()
        frozen.items.ids = self.items.ids.copy()
        return frozen

    def holding(
        self, itemset: Iterable[str]
    ) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.int64]]:
        """The TS of `itemset`, by customer and then time: each transaction's customer, time and place.

        A customer's first transaction here has the place 1.
        """
        items, earlier = self._ids(itemset), np.zeros(len(self.customers.count), np.int64)
        parts = [(np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0, np.int64))]
        for window in self.windows.values():
            transactions = window.holding(items)
            rows = window.first.searchsorted(transactions, "right") - 1
            customer = window.customer[rows]
            place = earlier[customer] + transactions - window.first[rows] + 1
            parts.append((customer, window.time[transactions], place))
            earlier[window.customer] += np.diff(window.first)
        customer, time, place = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(customer, kind="stable")
        return customer[order], time[order], place[order]

    def ts(self, itemset: Iterable[str]) -> set[tuple[str, int]]:
        """The (customer, place) pairs that hold `itemset`."""
        customer, _, place = self.holding(itemset)
        return set(zip(self.customers.names[customer].tolist(), place.tolist(), strict=True))

    def tc(self, itemset: Iterable[str]) -> int:
        """How many transactions hold `itemset`."""
        items = self._ids(itemset)
        if -1 in items:
            return 0
        if len(items) == 1:
            return int(self.items.count[items[0]])
        return sum(len(window.holding(items)) for window in self.windows.values())

    def _ids(self, itemset: Iterable[str]) -> list[int]:
        """With -1 for a name that is not here."""
        ids = self.items.find(names := set(itemset))
        return [ids.get(name, -1) for name in names]

    def _count(self, window: Window, step: int) -> None:
        self.customer_count += tally(window, self.customers.count, self.items.count, step)
        self.transaction_count += step * len(window.time)
        self.occurrences += step * len(window.entries)


def _distinct(ids: NDArray[np.int32], limit: int) -> NDArray[np.int32]:
    """Each id once, without sorting."""
    rows, last = np.arange(len(ids)), np.empty(limit, np.intp)
    last[ids] = rows
    once: NDArray[np.int32] = ids[last[ids] == rows]
    return once
