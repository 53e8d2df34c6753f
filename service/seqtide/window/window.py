"""One closed window: its transactions, and each item's TS within it."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf


class Batch(NamedTuple):
    """Interned events that wait for a tick. The columns are those of `Events`."""

    customer: NDArray[np.int32]
    time: NDArray[np.int64]
    size: NDArray[np.int32]
    item: NDArray[np.int32]


class Window(NamedTuple):
    """Each customer's transactions are in time order. The TS of `item[i]` is `ts[first[i] : first[i + 1]]`.

    Customer 7's {4, 9} and then customer 2's {9} are `customer=[7, 2]`, `item=[4, 9]`,
    `first=[0, 1, 3]` and `ts=[0, 0, 1]`.
    """

    customer: NDArray[np.int32]
    time: NDArray[np.int64]
    item: NDArray[np.int32]
    first: NDArray[np.uint32]
    ts: NDArray[np.uint32]

    def holding(self, items: list[int]) -> NDArray[np.uint32]:
        """The transactions that hold all of `items`."""
        each = [self._ts(item) for item in items] or [np.arange(len(self.time), dtype=np.uint32)]
        return reduce(partial(np.intersect1d, assume_unique=True), each)

    def _ts(self, item: int) -> NDArray[np.uint32]:
        at = np.flatnonzero(self.item == item)
        return self.ts[self.first[at[0]] : self.first[at[0] + 1]] if len(at) else self.ts[:0]

    def reopen(self) -> Batch:
        """The window as events again, so that late ones can join them."""
        item = np.repeat(self.item, np.diff(self.first))
        return Batch(self.customer[self.ts], self.time[self.ts], np.ones(len(item), np.int32), item)


def close(batches: list[Batch]) -> Window:
    """Merge events, each of which has items, into transactions. Repeats vanish."""
    batch = batches[0] if len(batches) == 1 else Batch._make(map(np.concatenate, zip(*batches, strict=True)))
    customer, time, transaction = _merge_instants(batch.customer, batch.time)
    if not len(time):
        order = np.argsort(batch.time, kind="stable")
        customer, time, transaction[order] = _merge_instants(batch.customer[order], batch.time[order])
    item, first, ts = _transpose(
        batch.item.view(np.uint32), _repeat(transaction, batch.size, len(batch.item))
    )
    return Window(
        customer, time, item, first, _without_repeats(first, ts, len(time)) if len(ts) > len(time) else ts
    )


@kernel
def _merge_instants(
    customer: NDArray[np.int32], time: NDArray[np.int64]
) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.uint32]]:
    """The customer and time of each transaction, and the transaction of each event.

    There are no transactions if some customer's time goes back.
    """
    who = customer.view(np.uint32)
    # Only this window's entries are initialised, so that other windows' customers cost nothing.
    latest, transaction = np.empty(_limit(who), np.int64), np.empty(len(who), np.uint32)
    for own in who:
        latest[own] = np.iinfo(np.int64).min
    opens, count, goes_back = np.empty(len(who), np.bool_), 0, False
    for i in range(len(who)):
        before, latest[who[i]], transaction[i] = latest[who[i]], time[i], i
        opens[i], count, goes_back = (
            time[i] > before,
            count + (time[i] > before),
            goes_back | (time[i] < before),
        )
    count *= not goes_back
    customers, times, t = customer[:count].copy(), time[:count].copy(), 0
    for i in range(len(who) if 0 < count < len(who) else 0):
        if opens[i]:
            customers[t], times[t], latest[who[i]], t = customer[i], time[i], t, t + 1
        transaction[i] = latest[who[i]]
    return customers, times, transaction


@leaf
def _limit(ids: NDArray[np.uint32]) -> int:
    highest = ids[0]
    for i in range(len(ids)):
        highest = max(highest, ids[i])
    return int(highest) + 1


@kernel
def _repeat(transaction: NDArray[np.uint32], size: NDArray[np.int32], total: int) -> NDArray[np.uint32]:
    """The transaction of each of the `total` items of the events."""
    if total == len(size):
        return transaction
    repeated, at = np.zeros(total, np.uint32), np.uint64(0)
    for i in range(len(size)):  # The differences are written, then summed: no loop depends on a size.
        repeated[at], at = transaction[i] - (transaction[i - 1] if i else 0), at + np.uint64(size[i])
    value = np.uint32(0)
    for i in range(total):
        repeated[i] = value = np.uint32(value + repeated[i])
    return repeated


@kernel
def _transpose(
    items: NDArray[np.uint32], transaction: NDArray[np.uint32]
) -> tuple[NDArray[np.int32], NDArray[np.uint32], NDArray[np.uint32]]:
    """The `item`, `first` and `ts` of a window."""
    cursor = np.empty(_limit(items), np.uint32)
    for x in items:
        cursor[x] = 0
    item, count = np.empty(min(len(cursor), len(items)) + 1, np.int32), np.uint64(0)
    for x in items:
        item[count] = x
        count += np.uint64(cursor[x] == 0)
        cursor[x] += 1
    item, first = item[:count].copy(), np.zeros(count + np.uint64(1), np.uint32)
    for i, x in enumerate(item.view(np.uint32)):
        first[i + 1], cursor[x] = first[i] + cursor[x], first[i]
    ts = np.empty(len(items), np.uint32)
    for i, x in enumerate(items):
        ts[cursor[x]] = transaction[i]
        cursor[x] += 1
    return item, first, ts


@kernel
def _without_repeats(
    first: NDArray[np.uint32], ts: NDArray[np.uint32], transactions: int
) -> NDArray[np.uint32]:
    """Moves `first` to match."""
    kept, seen_in = np.uint32(0), np.zeros(transactions, np.uint32)
    for i in range(1, len(first)):
        own, first[i - 1] = ts[first[i - 1] : first[i]], kept
        for t in own:
            ts[kept] = t
            kept, seen_in[t] = np.uint32(kept + (seen_in[t] != i)), i
    first[-1] = kept
    return ts if kept == len(ts) else ts[:kept].copy()


@leaf
def tally(window: Window, customers: NDArray[np.int32], items: NDArray[np.int32], step: int) -> int:
    """Add `step` to each id's count for each of its transactions. Returns the change in the number of customers."""
    for i in range(len(window.item)):
        items[np.uint32(window.item[i])] += step * np.int32(window.first[i + 1] - window.first[i])
    change, size, quarter = 0, len(window.customer), (len(window.customer) + 3) >> 2
    for i in range(quarter):
        for part in range(4):  # Neighbours are often one customer's, and would wait for each other.
            t = i + part * quarter
            if t < size:
                who = np.uint32(window.customer[np.uint64(t)])
                change += (customers[who] + step > 0) - (customers[who] > 0)
                customers[who] += step
    return change
