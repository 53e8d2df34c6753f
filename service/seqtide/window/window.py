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
        is_wanted = np.zeros(max(int(self.entries.max() >> 1), *items) + 1, bool)
        is_wanted[[item for item in items if item >= 0]] = True
        found = np.empty(len(self.time) + 1, np.intp)
        return found[: _find_holders(self.entries, is_wanted, len(items), found)]

    def owners(self) -> NDArray[np.int32]:
        """The customer of each transaction."""
        return np.repeat(self.customer, np.diff(self.first))

    def basket(self, customer: int, time: int) -> list[int]:
        """The items of that transaction, if it is here."""
        row = int(self.customer.searchsorted(np.int32(customer)))
        if row == len(self.customer) or self.customer[row] != customer:
            return []
        begin, end = _entries_at(self, row, time)
        items: list[int] = (self.entries[begin:end] >> 1).tolist()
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
    batch = _by_customer(batch)
    arrives, opens = np.ones((2, len(batch.time) + 1), bool)  # One more of each marks the end.
    np.not_equal(batch.customer[1:], batch.customer[:-1], out=arrives[1:-1])
    goes_back = (batch.time[1:] < batch.time[:-1]) > arrives[1:-1]
    if goes_back.any():
        batch = _by_customer(_taken(batch, np.argsort(batch.time, kind="stable").astype(np.uint32)))
    np.not_equal(batch.time[1:], batch.time[:-1], out=opens[1:-1])
    opens |= arrives
    firsts, entries = arrives.nonzero()[0], (batch.item << 1).view(np.uint32)
    customer, bounds = batch.customer[firsts[:-1]], firsts.astype(np.uint32)
    if len(entries) == len(batch.time) and opens.all():  # Each event is a transaction of one item.
        entries |= 1
        return Window(customer, bounds, bounds, batch.time, entries)
    first, offset = np.empty((2, len(bounds)), np.uint32)
    window = Window(customer, first, offset, np.empty(np.count_nonzero(opens), np.int64), entries)
    _merge_events(batch, bounds, opens, np.zeros(int(batch.item.max()) + 1, np.uint32), window)
    return window._replace(time=window.time[:-1], entries=entries[: offset[-1]])


def _by_customer(batch: Batch) -> Batch:
    """A stable sort."""
    customer = batch.customer
    if (customer[1:] >= customer[:-1]).all():
        return batch
    lowest, highest = int(customer.min()), int(customer.max())
    if highest - lowest > _SPARSE_IDS * len(customer):
        return _taken(batch, np.argsort(customer, kind="stable").astype(np.uint32))
    order = np.empty(len(customer), np.uint32)
    _counting_sort(customer, lowest, np.zeros(highest - lowest + 1, np.uint32), order)
    return _taken(batch, order)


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


def _taken(batch: Batch, order: NDArray[np.uint32]) -> Batch:
    """The events in that order."""
    has_baskets = len(batch.item) > len(order)
    taken = Batch._make(map(np.empty_like, batch))
    _take(batch, order, np.cumsum(batch.size if has_baskets else batch.size[:0], dtype=np.uint32), taken)
    return taken


@leaf
def _take(batch: Batch, order: NDArray[np.uint32], item_ends: NDArray[np.uint32], out: Batch) -> None:
    """`item_ends` is empty if each event has one item."""
    written = np.uint32(0)
    for row in range(len(order)):
        event = order[row]
        out.customer[row], out.time[row] = batch.customer[event], batch.time[event]
        if not len(item_ends):
            out.size[row], out.item[row] = 1, batch.item[event]
            continue
        out.size[row] = batch.size[event]
        for at in range(np.uint32(item_ends[event] - batch.size[event]), item_ends[event]):
            out.item[written] = batch.item[at]
            written = np.uint32(written + 1)


@leaf
def _merge_events(
    batch: Batch,
    bounds: NDArray[np.uint32],
    opens: NDArray[np.bool_],
    latest: NDArray[np.uint32],
    out: Window,
) -> None:
    """Fill in a window from sorted events. `bounds` are those of its customers; `opens` marks its transactions.

    `latest` is, for each item, the number of transactions up to the last that held it.
    """
    transactions = entries = source = np.uint64(0)
    for row in range(len(out.customer)):
        out.first[row], out.offset[row] = transactions, entries
        for event in range(bounds[row], bounds[row + 1]):
            out.time[transactions] = batch.time[event]
            opening = np.uint32(opens[event])
            transactions += np.uint64(opening)
            for _ in range(batch.size[event]):
                item = np.uint32(batch.item[source])
                out.entries[entries] = item << 1 | opening
                entries += np.uint64(latest[item] != transactions)
                latest[item], opening, source = transactions, np.uint32(0), source + np.uint64(1)
    out.first[-1], out.offset[-1] = transactions, entries


@leaf
def _find_holders(
    entries: NDArray[np.uint32], is_wanted: NDArray[np.bool_], size: int, found: NDArray[np.intp]
) -> int:
    """List in `found`, which has a place to spare, the transactions with `size` wanted items. Returns how many."""
    transaction, missing, count = -1, size, 0
    for entry in entries:
        opens, wanted = entry & 1, is_wanted[np.uint32(entry >> 1)]
        transaction += int(opens)
        missing = (size if opens else missing) - int(wanted)
        found[np.uint32(count)] = transaction
        count += int(wanted & (missing == 0))
    return count


@leaf
def _entries_at(window: Window, row: int, time: int) -> tuple[int, int]:
    """Where the entries of that customer's transaction at `time` begin and end. They are equal if there is none."""
    transaction = int(window.first[row]) - 1
    begin = end = int(window.offset[row])
    for entry in window.entries[begin : window.offset[row + 1]]:
        transaction += int(entry & 1)
        if window.time[transaction] > time:
            break
        begin += int(window.time[transaction] < time)
        end += 1
    return begin, end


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
