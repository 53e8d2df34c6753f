"""One closed window: its transactions, and each item's TS within it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel


class Batch(NamedTuple):
    """Interned events that wait for a tick. The columns are those of `Events`."""

    customer: NDArray[np.int32]
    time: NDArray[np.int64]
    size: NDArray[np.int32]
    item: NDArray[np.int32]


class Window(NamedTuple):
    """Transactions are numbered in time order. The TS of `item[i]` is `ts[first[i] : first[i + 1]]`.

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
    batch = Batch._make(np.concatenate(column) for column in zip(*batches, strict=True))
    order = np.argsort(batch.time, kind="stable")
    customer, time, transaction = _merge_instants(batch, order)
    order = order[np.argsort(transaction[order], kind="stable")]
    return Window(customer, time, *_transpose(batch, order, transaction))


@kernel
def _merge_instants(
    batch: Batch, by_time: NDArray[np.intp]
) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.uint32]]:
    """The customer and time of each transaction, and the transaction of each event."""
    customer, time = np.empty_like(batch.customer), np.empty_like(batch.time)
    transaction = np.empty(len(by_time), np.uint32)
    # Not initialised, so other windows' customers cost nothing: an entry counts only if it checks out.
    latest = np.empty(batch.customer.max() + 1, np.uint32)
    count = 0
    for event in by_time:
        who, when = batch.customer[event], batch.time[event]
        t = latest[who]
        if not (count and time[count - 1] == when and t < count and customer[t] == who and time[t] == when):
            customer[count], time[count], latest[who] = who, when, count
            count += 1
        transaction[event] = latest[who]
    return customer[:count].copy(), time[:count].copy(), transaction


@kernel
def _transpose(
    batch: Batch, by_transaction: NDArray[np.intp], transaction: NDArray[np.uint32]
) -> tuple[NDArray[np.int32], NDArray[np.uint32], NDArray[np.uint32]]:
    """The `item`, `first` and `ts` of a window."""
    slot = np.empty(batch.item.max() + 1, np.uint32)
    item = np.empty(min(len(slot), len(batch.item)), np.int32)
    first = np.zeros(len(item) + 1, np.uint32)
    count = 0
    for x in batch.item:
        if not (slot[x] < count and item[slot[x]] == x):
            slot[x], item[count] = count, x
            count += 1
        first[slot[x] + 1] += 1
    for i in range(count):
        first[i + 1] += first[i]
    ends = np.cumsum(batch.size)
    cursor = first[:count].copy()
    ts = np.empty(len(batch.item), np.uint32)
    for event in by_transaction:
        for j in range(ends[event] - batch.size[event], ends[event]):
            i = slot[batch.item[j]]
            ts[cursor[i]] = transaction[event]
            cursor[i] += 1
    kept = 0
    for i in range(count):
        begin, previous = first[i], -1
        first[i] = kept
        for j in range(begin, cursor[i]):
            ts[kept] = ts[j]
            kept += ts[j] != previous
            previous = ts[j]
    first[count] = kept
    return item[:count].copy(), first[: count + 1].copy(), ts[:kept].copy()


@kernel
def tally(count: NDArray[np.int32], ids: NDArray[np.int32], step: int) -> int:
    """Add `step` to the count of each id. Returns the change in the number of counts above zero."""
    change = 0
    for i in ids:
        change += (count[i] + step > 0) - (count[i] > 0)
        count[i] += step
    return change
