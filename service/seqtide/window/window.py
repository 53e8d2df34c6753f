"""One closed window: its transactions, and each item's TS within it."""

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

    def holding(self, item: int) -> NDArray[np.uint32]:
        """The transactions that hold `item`."""
        at = np.flatnonzero(self.item == item)
        return self.ts[self.first[at[0]] : self.first[at[0] + 1]] if len(at) else self.ts[:0]

    def reopen(self) -> Batch:
        """The window as events again, so that late ones can join them."""
        item = np.repeat(self.item, np.diff(self.first))
        return Batch(self.customer[self.ts], self.time[self.ts], np.ones(len(item), np.int32), item)


def close(batches: list[Batch]) -> Window:
    """Merge events into transactions. Repeats vanish."""
    batch = batches[0] if len(batches) == 1 else Batch._make(map(np.concatenate, zip(*batches, strict=True)))
    order = np.arange(len(batch.time))
    customer, time, transaction = _merge_instants(batch, order)
    if not len(time):
        customer, time, transaction = _merge_instants(batch, order := np.argsort(batch.time, kind="stable"))
    if len(time) < len(order):
        order = order[np.argsort(transaction[order], kind="stable")]
    return Window(customer, time, *_transpose(batch, order, transaction))


@kernel
def _merge_instants(
    batch: Batch, order: NDArray[np.intp]
) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.uint32]]:
    """The customer and time of each transaction, and the transaction of each event.

    There are none if, in this order, some customer's time goes back.
    """
    customer, time = np.empty_like(batch.customer), np.empty_like(batch.time)
    transaction = np.empty(len(order), np.uint32)
    # Only this window's entries are initialised, so that other windows' customers cost nothing.
    latest = np.empty(_limit(batch.customer), np.uint32)
    for who in batch.customer:
        latest[np.uint32(who)] = len(order)
    count = np.uint32(0)
    for i in range(len(order)):
        event = np.uint64(order[i])
        who, when = np.uint32(batch.customer[event]), batch.time[event]
        t = latest[who]
        time[count] = when
        before = time[min(t, count)]
        if when < before:
            return customer[:0], time[:0], transaction
        new = (t == len(order)) | (when > before)
        customer[count] = who
        transaction[event] = latest[who] = count if new else t
        count = np.uint32(count + new)
    if count < len(order):
        customer, time = customer[:count].copy(), time[:count].copy()
    return customer, time, transaction


@leaf
def _limit(ids: NDArray[np.int32]) -> int:
    highest = ids[0]
    for i in range(len(ids)):
        highest = max(highest, ids[i])
    return int(highest) + 1


@kernel
def _transpose(
    batch: Batch, by_transaction: NDArray[np.intp], transaction: NDArray[np.uint32]
) -> tuple[NDArray[np.int32], NDArray[np.uint32], NDArray[np.uint32]]:
    """The `item`, `first` and `ts` of a window."""
    items = batch.item.view(np.uint32)
    cursor = np.empty(_limit(batch.item), np.uint32)
    for x in items:
        cursor[x] = 0
    item, count = np.empty(min(len(cursor), len(items)) + 1, np.int32), np.uint64(0)
    for x in items:
        item[count] = x
        count += np.uint64(cursor[x] == 0)
        cursor[x] += 1
    item, first = item[:count].copy(), np.zeros(count + np.uint64(1), np.uint32)
    for i, x in enumerate(item):
        first[i + 1], cursor[x] = first[i] + cursor[x], first[i]
    ts, ends = np.empty(len(items), np.uint32), np.cumsum(batch.size)
    for i in range(len(by_transaction)):
        event = np.uint64(by_transaction[i])
        for x in items[ends[event] - batch.size[event] : ends[event]]:
            ts[cursor[x]] = transaction[event]
            cursor[x] += 1
    repeats = 0
    for j in range(1, len(ts)):
        repeats += ts[j] == ts[j - 1]
    return item, first, _without_repeats(first, ts) if repeats else ts


@kernel
def _without_repeats(first: NDArray[np.uint32], ts: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Moves `first` to match."""
    kept = np.uint32(0)
    for i in range(len(first) - 1):
        own, previous = ts[first[i] : first[i + 1]], -1
        first[i] = kept
        for t in own:
            ts[kept] = t
            kept, previous = np.uint32(kept + (t != previous)), t
    first[-1] = kept
    return ts[:kept].copy()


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
