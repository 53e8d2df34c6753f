"""Counts and finds given patterns, for funnels, explanations and the other ranks."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import on_threads
from seqtide.mining.counts import S_STEP, Request
from seqtide.mining.requests import Steps, given, spell
from seqtide.mining.sequences.selection import Limits, Selection
from seqtide.mining.shards import Shard, Shards
from seqtide.mining.timelines import Matches, Timelines
from seqtide.window.horizon import Horizon

__all__ = ["Histories", "Limits", "Matcher", "Matches"]
T = TypeVar("T")


class Histories(NamedTuple):
    """One shard's customers, by rising id, after exclusions and the collapse of repeats.

    History h has the transactions from `first[h]` to `first[h + 1]`, in time order; it may have none.
    Transaction t holds the `items` from `start[t]` to `start[t + 1]`, in any order.
    """

    customer: NDArray[np.int32]
    first: NDArray[np.int64]
    time: NDArray[np.int64]
    start: NDArray[np.int64]
    items: NDArray[np.int32]


class Matcher:
    """Reads a horizon, which must not slide meanwhile. Items and customers are known by its ids.

    It can be confined to the transactions in a `period`, and to the `customers` in a mask.
    """

    def __init__(
        self,
        horizon: Horizon,
        limits: Limits,
        threads: int | None = None,
        *,
        period: tuple[int, int] | None = None,
        customers: NDArray[np.bool_] | None = None,
    ) -> None:
        self.horizon, self.limits, self._threads = horizon, limits, threads
        self._windows, self._lengths = list(horizon.windows.values()), horizon.customers.count
        if period:
            self._windows = [part for window in self._windows if (part := window.during(*period))]
            self._lengths = np.zeros_like(self._lengths)
            for window in self._windows:
                self._lengths[window.customer] += np.diff(window.first).astype(np.int32)
        if customers is not None:
            self._lengths = self._lengths * customers
        self._shards = self._select(np.empty(0, np.intp))
        self._expected: set[int] = set()
        self._timelines: Timelines | None = None

    @property
    def customer_count(self) -> int:
        return int(np.count_nonzero(self._lengths))

    def ids(self, steps: Sequence[Sequence[str]]) -> Steps:
        """With -1, which matches nothing, for a name that the horizon lacks."""
        found = self.horizon.items.find(set(chain.from_iterable(steps)))
        return [[found.get(name, -1) for name in step] for step in steps]

    def map(self, work: Callable[[Histories], T]) -> list[T]:
        """`work` for each shard, on the threads."""
        return on_threads(work, self._histories, self._threads)

    def funnels(self, patterns: Sequence[Steps]) -> list[list[int]]:
        """For each pattern, the support of its first step, of its first two, and so on."""
        items, kinds, first = spell(patterns)
        ends_step = np.append(kinds[1:] == S_STEP, True)[: len(kinds)]
        supports = self.prefix_supports(items, kinds, first)[ends_step].tolist()
        return [supports[begin:end] for begin, end in pairwise([0, *accumulate(map(len, patterns))])]

    def supports(self, chains: NDArray[np.integer]) -> NDArray[np.int64]:
        """Of the patterns whose steps are the single items in each row."""
        length, items = chains.shape[1], chains.astype(np.int64).ravel()
        first = np.arange(len(chains) + 1) * length
        return self.prefix_supports(items, np.full(len(items), S_STEP, np.int64), first)[length - 1 :: length]

    def prefix_supports(
        self, items: NDArray[np.int64], kinds: NDArray[np.int64], first: NDArray[np.int64]
    ) -> NDArray[np.int64]:
        """As `Shards.prefix_supports`, for item ids."""
        numbers = self._numbers(items)
        return self._shards.prefix_supports(numbers, kinds, first)

    def next_items(self, pattern: Steps) -> NDArray[np.int64]:
        """For each item id, the support of the pattern with that item as one more step."""
        present = self.horizon.items.count.nonzero()[0]
        self._numbers(present)
        request = self._request(pattern)
        request.rows["asks"][-1] = 1 << S_STEP
        _, numbers, counts = self._shards.count(request).listed.T
        supports = np.zeros(len(self.horizon.items.count), np.int64)
        supports[self._shards.selection.items[numbers]] = counts
        return supports

    def expect(self, patterns: Sequence[Steps]) -> None:
        """Say what `matches` will be asked for, so that one pass over the horizon serves it all."""
        self._expected = _items_of(patterns)

    def matches(self, pattern: Steps) -> Matches:
        """Each supporter's match that ends first, with each earlier step as late as it can be."""
        needed = _items_of([pattern])
        if self._timelines is None or not needed <= self._timelines.items:
            shards = self._select(np.array(sorted(needed | self._expected), np.intp))
            self._timelines = Timelines(shards, self._threads)
        return self._timelines.matches(pattern)

    def basket(self, customer: int, time: int) -> list[int]:
        """All items of that transaction."""
        return [item for window in self._windows for item in window.basket(customer, time)]

    @cached_property
    def _histories(self) -> list[Histories]:
        selection = self._shards.selection
        return on_threads(lambda shard: _histories(shard, selection), self._shards.each, self._threads)

    def _select(self, items: NDArray[np.intp]) -> Shards:
        selection = Selection(self.horizon, self.limits, items)
        return Shards(selection, self._windows, self._lengths, self._threads, searched=False)

    def _numbers(self, items: NDArray[np.int64]) -> NDArray[np.int64]:
        """Their numbers in the shards, which are made again if they lack one."""
        wanted = np.zeros(len(self.horizon.items.count), bool)
        wanted[items[items >= 0]] = wanted[self._shards.selection.items] = True
        if np.count_nonzero(wanted) > len(self._shards.selection.items):
            self._shards = self._select(wanted.nonzero()[0])
        return self._shards.selection.numbers_of(items)

    def _request(self, pattern: Steps) -> Request:
        items, kinds, first = spell([pattern])
        return given(self._numbers(items), kinds, first)[0]


def _items_of(patterns: Sequence[Steps]) -> set[int]:
    """Those that the horizon has."""
    return {item for steps in patterns for step in steps for item in step if item >= 0}


def _histories(shard: Shard, selection: Selection) -> Histories:
    customers, pieces = shard.pieces()
    begin, end, entries, time, _ = selection.whole(pieces, len(customers))
    sizes = (end - begin).astype(np.int64)
    offset = np.append(0, np.cumsum(sizes))
    if offset[-1] < len(entries):
        used = np.repeat(begin - offset[:-1], sizes) + np.arange(offset[-1])
        entries, time = entries[used], time[used]
    start = np.append(np.flatnonzero((entries & 1).astype(bool)), len(entries))
    items = (entries >> 1).view(np.int32)
    return Histories(customers.astype(np.int32), start.searchsorted(offset), time[start[:-1]], start, items)
