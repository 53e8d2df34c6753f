"""The sort phase, and the database of customer sequences that it makes."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from seqtide.events import Events

Ids = NDArray[np.int32]
Counts = NDArray[np.int64]


def offsets(sizes: Counts) -> Counts:
    return np.concatenate(([0], np.cumsum(sizes)))


def spans(first: Counts, sizes: Counts) -> Counts:
    """The ranges `first[i] : first[i] + sizes[i]`, end to end."""
    start = offsets(sizes)
    return np.repeat(first - start[:-1], sizes) + np.arange(start[-1])


class Lists(NamedTuple):
    """Lists of integers, end to end: `[[7, 9], [], [8]]` is `start=[0, 2, 2, 3]` and `value=[7, 9, 8]`."""

    start: Counts
    value: Ids

    @property
    def sizes(self) -> Counts:
        return np.diff(self.start)

    def at(self, row: int) -> Ids:
        return self.value[self.start[row] : self.start[row + 1]]

    def take(self, rows: Ids | Counts) -> "Lists":
        sizes = self.start[rows + 1] - self.start[rows]
        return Lists(offsets(sizes), self.value[spans(self.start[rows], sizes)])

    def where(self, keep: NDArray[np.bool_]) -> "Lists":
        """The same lists with only the values that `keep` marks."""
        return Lists(offsets(keep.astype(np.int64))[self.start], self.value[keep])


def concatenated(parts: list[Lists]) -> Lists:
    sizes = np.concatenate([part.sizes for part in parts])
    return Lists(offsets(sizes), np.concatenate([part.value for part in parts]))


@dataclass(frozen=True)
class Database:
    """Transactions, numbered by customer and then by time."""

    owner: Ids
    """Each transaction's customer."""
    time: Counts
    baskets: Lists
    """Each transaction's items, as positions in `names`."""
    names: list[str]
    """In order of code points, so that items sort as their names do."""

    @property
    def customers(self) -> int:
        return len(np.unique(self.owner))

    def take(self, transactions: Counts) -> Self:
        baskets = self.baskets.take(transactions)
        return type(self)(self.owner[transactions], self.time[transactions], baskets, self.names)

    def shared_items(self, transactions: Ids) -> Ids:
        """The items that each of `transactions` holds."""
        items, counts = np.unique(self.baskets.take(transactions).value, return_counts=True)
        return items[np.equal(counts, len(transactions))]

    def reach(self, max_gap: int | None) -> Ids:
        """For each transaction, the first later one that cannot hold a sequence's next step."""
        if max_gap is None:
            return np.cumsum(np.bincount(self.owner), dtype=np.int32)[self.owner]
        times, rank = np.unique(self.time, return_inverse=True)
        customer = self.owner.astype(np.int64) * len(times)
        too_late = np.searchsorted(times, self.time + max_gap, side="right")
        return np.searchsorted(customer + rank, customer + too_late).astype(np.int32)


def sort_phase(events: Events) -> Database:
    """Merge each customer's events of one instant into a transaction. Events with no items are dropped."""
    order = np.lexsort((events.time, events.customer))
    events = events.take(order[events.size[order] > 0])
    opens = np.ones(len(events), dtype=np.bool_)
    opens[1:] = (np.diff(events.customer) != 0) | (np.diff(events.time) != 0)

    by_name = sorted(range(len(events.item_names)), key=events.item_names.__getitem__)
    width = max(1, len(by_name))
    keys = np.repeat(np.cumsum(opens) - 1, events.size) * width + np.argsort(by_name)[events.item]
    keys.sort()
    transaction, item = np.divmod(keys[np.diff(keys, prepend=-1) != 0], width)
    baskets = Lists(offsets(np.bincount(transaction)), item.astype(np.int32))
    names = [events.item_names[item] for item in by_name]
    return Database(events.customer[opens], events.time[opens], baskets, names)
