"""The sort phase, and the database of customer sequences that it makes."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from seqtide.events import Events

Ids = NDArray[np.int32]
Counts = NDArray[np.int64]
_ID_BITS = 32
"""Two ids sort as one integer, with the lesser key in this many low bits."""
_ID_MASK = 2**_ID_BITS - 1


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
        return count_distinct(self.owner)

    def where(self, keep: NDArray[np.bool_]) -> Self:
        """The transactions that `keep` marks."""
        sizes = self.baskets.sizes
        baskets = Lists(offsets(sizes[keep]), self.baskets.value[np.repeat(keep, sizes)])
        return type(self)(self.owner[keep], self.time[keep], baskets, self.names)

    def shared_items(self, transactions: Ids) -> Ids:
        """The items that each of `transactions` holds."""
        items, counts = np.unique(self.baskets.take(transactions).value, return_counts=True)
        return items[np.equal(counts, len(transactions))]

    def holding(self, names: Collection[str]) -> NDArray[np.bool_]:
        """Which entries of `baskets.value` are one of `names`."""
        return np.array([name in names for name in self.names], np.bool_)[self.baskets.value]

    def owners_of(self, name: str) -> Ids:
        """The customers who have an item, with repeats."""
        return np.repeat(self.owner, self.baskets.sizes)[self.holding([name])]

    def of_customers(self, customers: Ids, invert: bool = False) -> Self:
        """The transactions of these customers or, if `invert`, of all others."""
        return self.where(np.isin(self.owner, customers, invert=invert, kind="table"))

    def without(self, names: Collection[str]) -> Self:
        """Less these items, and less the transactions that they leave empty."""
        if not names:
            return self
        rest = replace(self, baskets=self.baskets.where(~self.holding(names)))
        return rest.where(rest.baskets.sizes > 0)

    def without_repeats(self) -> Self:
        """Less each transaction that equals its customer's previous one."""
        (start, items), sizes = self.baskets, self.baskets.sizes
        alike = np.flatnonzero((np.diff(self.owner) == 0) & (np.diff(sizes) == 0)) + 1
        entries = spans(start[alike], sizes[alike])
        transaction = np.repeat(alike, sizes[alike])
        differs = items[entries] != items[entries - sizes[transaction]]
        keep = np.ones(len(sizes), np.bool_)
        keep[alike] = False
        keep[transaction[differs]] = True
        return self.where(keep)


def count_distinct(rising: Ids) -> int:
    return int(np.count_nonzero(first_of_runs(rising)))


def first_of_runs(values: Ids | Counts) -> NDArray[np.bool_]:
    """Which values differ from the one before."""
    first = np.ones(len(values), np.bool_)
    first[1:] = values[1:] != values[:-1]
    return first


def sort_phase(events: Events) -> Database:
    """Merge each customer's events of one instant into a transaction. Events with no items are dropped."""
    order = _by_customer_and_time(events)
    events = events.take(order[events.size[order] > 0])
    opens = first_of_runs(events.customer) | first_of_runs(events.time)

    by_name = sorted(range(len(events.item_names)), key=events.item_names.__getitem__)
    keys = np.repeat(np.cumsum(opens) - 1, events.size) << _ID_BITS | np.argsort(by_name)[events.item]
    keys.sort()
    keys = keys[first_of_runs(keys)]
    baskets = Lists(offsets(np.bincount(keys >> _ID_BITS)), (keys & _ID_MASK).astype(np.int32))
    names = [events.item_names[item] for item in by_name]
    return Database(events.customer[opens], events.time[opens], baskets, names)


def _by_customer_and_time(events: Events) -> Counts:
    """As `np.lexsort`, but by plain sorts of integers, which numpy vectorises."""
    by_time = np.argsort(events.time)
    keys = events.customer[by_time].astype(np.int64) << _ID_BITS | np.arange(len(events))
    keys.sort()
    order: Counts = by_time[keys & _ID_MASK]
    return order
