"""Customers' histories, laid out to find what follows a pattern and how much was taken there."""

from functools import partial, reduce
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel

if TYPE_CHECKING:
    from seqtide.mining.matching import Histories

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Records = NDArray[np.void]

# One record, so that a visit to a transaction costs one cache miss.
TRANSACTION = np.dtype(
    [
        ("begin", np.int32),  # Its customer's first transaction, which also names the customer.
        ("end", np.int32),  # One past their last.
        ("window", np.int32),
        ("window_end", np.int32),  # One past their last in that window.
        ("weight", np.int32),  # How many items all earlier transactions hold, indexed or not.
        ("basket", np.int32),  # Where its items start in `baskets`.
        ("first", np.int32),  # Where they start in `firsts`.
    ]
)
FIRST = np.dtype([("item", np.int32), ("transaction", np.int32), ("weight", np.int32)])
"""A customer's first take of an item. Its weight is that of the next transaction."""


class Index(NamedTuple):
    """Transactions are numbered customer by customer, in time order. Only chosen items are kept, numbered from 0.

    One customer's {0, 1}, {1} and another's {0} have `baskets=[0, 1, 1, 0]`, firsts of the items `[0, 1, 0]`,
    `postings=[0, 2, 0, 1]` and `offsets=[0, 2, 4]`.
    """

    transactions: Records
    """With one more at the end, which only bounds the last."""
    time: Longs
    baskets: Ints
    """The items of each transaction."""
    firsts: Records
    """Those of them that are new to the customer."""
    postings: Ints
    """The transactions that hold each item."""
    offsets: Longs
    """Where each item's start in `postings`."""
    windows: int

    @property
    def item_count(self) -> int:
        return len(self.offsets) - 1

    def postings_of(self, item: int) -> Ints:
        return self.postings[self.offsets[item] : self.offsets[item + 1]]


def index_of(shards: list["Histories"], numbers: Ints, items: int, starts: Longs) -> Index:
    """`numbers` gives each item id its number below `items`, or -1. Window w begins at `starts[w]`."""
    customers, time, weights, ids = shards[0][1:] if len(shards) == 1 else _joined(shards)
    transactions, baskets, firsts, offsets = _lay_out(customers, time, weights, ids, numbers, items, starts)
    postings = _transpose(transactions, baskets, offsets)
    return Index(transactions, time, baskets, firsts, postings, offsets, len(starts))


def with_itemsets(index: Index, itemsets: list[tuple[int, ...]]) -> Index:
    """Each itemset gets postings as if it were one more item."""
    if not itemsets:
        return index
    common = partial(np.intersect1d, assume_unique=True)
    added = [reduce(common, map(index.postings_of, itemset)) for itemset in itemsets]
    ends = index.offsets[-1] + np.cumsum([len(postings) for postings in added])
    return index._replace(
        postings=np.concatenate([index.postings, *added]), offsets=np.append(index.offsets, ends)
    )


def _joined(shards: list["Histories"]) -> tuple[Longs, Longs, Longs, Ints]:
    time = np.concatenate([np.empty(0, np.int64), *(shard.time for shard in shards)])
    ids = np.concatenate([np.empty(0, np.int32), *(shard.items for shard in shards)])
    return _chain([shard.first for shard in shards]), time, _chain([shard.start for shard in shards]), ids


def _chain(offsets: list[Longs]) -> Longs:
    """The offsets of several arrays' parts, once the arrays are joined."""
    joined, at = np.zeros(1 + sum(len(own) - 1 for own in offsets), np.int64), 0
    for own in offsets:
        np.add(own, joined[at], out=joined[at : at + len(own)])
        at += len(own) - 1
    return joined


@kernel
def _lay_out(
    customers: Longs,
    time: Longs,
    weights: Longs,
    ids: Ints,
    numbers: Ints,
    items: int,
    starts: Longs,
) -> tuple[Records, Ints, Records, Longs]:
    transactions = np.empty(len(time) + 1, TRANSACTION)
    baskets, firsts = np.empty(len(ids), np.int32), np.empty(len(ids) + 1, FIRST)
    offsets, taken_by = np.zeros(items + 1, np.int64), np.full(items, -1, np.int32)
    in_baskets = in_firsts = window = 0
    for customer in range(len(customers) - 1):
        begin, end = customers[customer], customers[customer + 1]
        for t in range(begin, end):
            in_window = starts[window] <= time[t] and (
                window + 1 == len(starts) or time[t] < starts[window + 1]
            )
            if not in_window:
                window = np.searchsorted(starts, time[t], side="right") - 1
            row = transactions[t]
            row["begin"], row["end"], row["window"] = begin, end, window
            row["weight"], row["basket"], row["first"] = weights[t], in_baskets, in_firsts
            for at in range(weights[t], weights[t + 1]):
                item = numbers[ids[at]]
                if item >= 0:
                    first = firsts[in_firsts]  # Overwritten by the next, unless the item is new.
                    first["item"], first["transaction"], first["weight"] = item, t, weights[t + 1]
                    baskets[in_baskets] = item
                    in_baskets += 1
                    in_firsts += taken_by[item] != customer
                    taken_by[item] = customer
                    offsets[item + 1] += 1
        window_end = end
        for t in range(end - 1, begin - 1, -1):
            if transactions[t]["window"] != transactions[window_end - 1]["window"]:
                window_end = t + 1
            transactions[t]["window_end"] = window_end
    last = transactions[len(time)]
    last["weight"], last["basket"], last["first"] = len(ids), in_baskets, in_firsts
    for item in range(items):
        offsets[item + 1] += offsets[item]
    return transactions, baskets[:in_baskets], firsts[:in_firsts], offsets


@kernel
def _transpose(transactions: Records, baskets: Ints, offsets: Longs) -> Ints:
    postings, cursor = np.empty(len(baskets), np.int32), offsets.copy()
    for t in range(len(transactions) - 1):
        for at in range(transactions[t]["basket"], transactions[t + 1]["basket"]):
            postings[cursor[baskets[at]]] = t
            cursor[baskets[at]] += 1
    return postings
