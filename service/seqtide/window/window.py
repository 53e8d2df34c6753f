"""One closed window: each customer's transactions within it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf

_SPARSE_IDS = 16
"""With this many ids for each event, a comparison sort is quicker than a counter for each id."""


class Batch(NamedTuple):
    """Interned events that wait for a tick. The columns are those of `Events`."""

    customer: NDArray[np.int32]
    time: NDArray[np.int64]
    size: NDArray[np.int32]
    item: NDArray[np.int32]


class Window(NamedTuple):
    """Transactions by rising customer, then by time. An *entry* is `item << 1`, plus 1 if it opens a transaction.

    Customer 2's {4, 9} and then {9}, and customer 7's {4}, are

        customer  2          7
        first     0          2  3     where each customer's `time`s begin
        offset    0          3  4     where their `entries` begin
        entries   9  18  19  9
    """

    customer: NDArray[np.int32]
    first: NDArray[np.uint32]
    offset: NDArray[np.uint32]
    time: NDArray[np.int64]
    entries: NDArray[np.uint32]

    def holding(self, items: list[int]) -> NDArray[np.intp]:
        """The transactions that hold all of `items`, which are distinct."""
        transactions = self._transactions()[np.isin(self.entries >> 1, items)]
        return np.flatnonzero(np.bincount(transactions, minlength=len(self.time)) == len(items))

    def owners(self) -> NDArray[np.int32]:
        """The customer of each transaction."""
        return np.repeat(self.customer, np.diff(self.first))

    def basket(self, customer: int, time: int) -> list[int]:
        """The items of that transaction, if it is here."""
        row = int(self.customer.searchsorted(np.int32(customer)))
        if row == len(self.customer) or self.customer[row] != customer:
            return []
        entries = self.entries[self.offset[row] : self.offset[row + 1]]
        times = self.time[self.first[row] + np.cumsum(entries & 1, dtype=np.int64) - 1]
        items: list[int] = (entries[times == time] >> 1).tolist()
        return items

    def reopen(self) -> Batch:
        """The window as events again, an item each, so that late ones can join them."""
        transactions, item = self._transactions(), (self.entries >> 1).view(np.int32)
        return Batch(self.owners()[transactions], self.time[transactions], np.ones(len(item), np.int32), item)

    def during(self, start: int, end: int) -> "Window | None":
        """Its transactions in `[start, end)`, if there are any."""
        if start <= self.time.min() and self.time.max() < end:
            return self
        if not ((start <= self.time) & (self.time < end)).any():
            return None
        events = self.reopen()
        inside = (start <= events.time) & (events.time < end)
        return close([Batch._make(column[inside] for column in events)])

    def _transactions(self) -> NDArray[np.int64]:
        """The transaction of each entry."""
        return np.cumsum(self.entries & 1, dtype=np.int64) - 1


def close(batches: list[Batch]) -> Window:
    """Merge events, each of which has items, into transactions. Repeats vanish."""
    batch = batches[0] if len(batches) == 1 else Batch._make(map(np.concatenate, zip(*batches, strict=True)))
    window = _in_order(batch, _by_customer(batch.customer))
    if window is None:
        by_time = np.argsort(batch.time, kind="stable").astype(np.uint32)
        window = _in_order(batch, by_time[_by_customer(batch.customer[by_time])])
    assert window is not None
    return window


def _by_customer(customer: NDArray[np.int32]) -> NDArray[np.uint32]:
    """The order of a stable sort."""
    if (customer[1:] >= customer[:-1]).all():
        return np.arange(len(customer), dtype=np.uint32)
    lowest, highest = int(customer.min()), int(customer.max())
    if highest - lowest > _SPARSE_IDS * len(customer):
        return np.argsort(customer, kind="stable").astype(np.uint32)
    order = np.empty(len(customer), np.uint32)
    _counting_sort(customer, lowest, np.zeros(highest - lowest + 1, np.uint32), order)
    return order


@leaf
def _counting_sort(
    keys: NDArray[np.int32], lowest: int, cursor: NDArray[np.uint32], order: NDArray[np.uint32]
) -> None:
    for key in keys:
        cursor[np.uint32(key - lowest)] += 1
    total = 0
    for at in range(len(cursor)):
        size = int(cursor[at])
        cursor[at] = total
        total += size
    for row in range(len(keys)):
        own = np.uint32(keys[row] - lowest)
        order[cursor[own]] = row
        cursor[own] += 1


def _in_order(batch: Batch, order: NDArray[np.uint32]) -> Window | None:
    """The window of the events taken in this order. None if some customer's time goes back."""
    events, occurrences = len(order), len(batch.item)
    item_ends = np.cumsum(batch.size if occurrences > events else batch.size[:0], dtype=np.uint32)
    most = min(events, int(batch.customer[order[-1]]) - int(batch.customer[order[0]]) + 1)
    first, offset = np.empty((2, most + 1), np.uint32)
    room = Window(
        np.empty(most, np.int32), first, offset, np.empty(events, np.int64), np.empty(occurrences, np.uint32)
    )
    latest = np.empty(int(batch.item.max()) + 1, np.uint32)
    customers, transactions, entries = _merge_events(batch, order, item_ends, latest, room)
    if not customers:
        return None
    sizes = customers, customers + 1, customers + 1, transactions, entries
    return Window._make(map(_trimmed, room, sizes))


def _trimmed(column: NDArray[np.generic], size: int) -> NDArray[np.generic]:
    """A view, unless that would hold on to a tenth more than it shows."""
    return column[:size] if 11 * size >= 10 * len(column) else column[:size].copy()


@leaf
def _merge_events(
    batch: Batch,
    order: NDArray[np.uint32],
    item_ends: NDArray[np.uint32],
    latest: NDArray[np.uint32],
    out: Window,
) -> tuple[int, int, int]:
    """Returns the numbers of customers, transactions and entries written, or zeros if time goes back.

    `item_ends` is empty if each event has one item. `latest` is room for each item's latest entry, and may hold
    anything, since it is checked against the entry: so other windows' items cost nothing.
    """
    customers = transactions = entries = opening = 0
    previous_customer, previous_time = -1, 0
    for event in order:
        customer, time = batch.customer[event], batch.time[event]
        arrives = customer != previous_customer
        if arrives:
            out.customer[customers], out.first[customers], out.offset[customers] = (
                customer,
                transactions,
                entries,
            )
            customers += 1
        elif time < previous_time:
            return 0, 0, 0
        if arrives or time > previous_time:
            out.time[np.uint32(transactions)] = time
            transactions += 1
            opening = entries
        previous_customer, previous_time = customer, time
        end = np.uint32(item_ends[event] if len(item_ends) else event + 1)
        for at in range(np.uint32(end - batch.size[event]), end):
            item = np.uint32(batch.item[at])
            repeated = opening <= latest[item] < entries and out.entries[latest[item]] >> 1 == item
            if not repeated:
                latest[item] = entries
                out.entries[np.uint32(entries)] = item << 1 | (entries == opening)
                entries += 1
    out.first[customers], out.offset[customers] = transactions, entries
    return customers, transactions, entries


@leaf
def tally(window: Window, customers: NDArray[np.int32], items: NDArray[np.int32], step: int) -> int:
    """Add `step` to each id's count for each of its transactions. Returns the change in the number of customers."""
    for entry in window.entries:
        items[np.uint32(entry >> 1)] += step
    change = 0
    for row in range(len(window.customer)):
        customer = np.uint32(window.customer[row])
        change -= customers[customer] > 0
        customers[customer] += step * int(window.first[row + 1] - window.first[row])
        change += customers[customer] > 0
    return change
