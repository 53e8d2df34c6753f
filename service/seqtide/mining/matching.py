"""Counts and finds given patterns, for funnels, explanations and the other ranks."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import on_threads
from seqtide.mining.bitmaps.counting import ends_in
from seqtide.mining.bitmaps.layout import arrange, lay_out
from seqtide.mining.counts import S_STEP, Request
from seqtide.mining.requests import Steps, given, spell
from seqtide.mining.sequences.gathering import DROPPED
from seqtide.mining.sequences.selection import Limits, Selection
from seqtide.mining.sequences.variants import weigh
from seqtide.mining.shards import Shard, Shards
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


class Matches(NamedTuple):
    """A pattern's supporters, by rising id, and a row for each with the times of its steps."""

    customer: NDArray[np.int32]
    times: NDArray[np.int64]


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

    def matches(self, pattern: Steps) -> Matches:
        """Each supporter's match that ends first, with each earlier step as late as it can be."""
        items, kinds, first = spell([pattern])
        # An index of only these items, in which no histories are merged.
        shards = self._select(np.unique(items[items >= 0]))
        request, _ = given(_numbered(shards.selection, items), kinds, first)
        depths = np.cumsum(list(map(len, pattern))).tolist()
        parts = on_threads(
            lambda shard: _matches(shard, shards.selection, request, depths), shards.each, self._threads
        )
        return Matches._make(map(np.concatenate, zip(*parts, strict=True)))

    def basket(self, customer: int, time: int) -> list[int]:
        """All items of that transaction."""
        return [item for window in self._windows for item in window.basket(customer, time)]

    @cached_property
    def _histories(self) -> list[Histories]:
        selection = self._shards.selection
        return on_threads(lambda shard: _histories(shard, selection), self._shards.each, self._threads)

    def _select(self, items: NDArray[np.intp]) -> Shards:
        return Shards(
            Selection(self.horizon, self.limits, items), self._windows, self._lengths, self._threads
        )

    def _numbers(self, items: NDArray[np.int64]) -> NDArray[np.int64]:
        """Their numbers in the shards, which are made again if they lack one."""
        wanted = np.zeros(len(self.horizon.items.count), bool)
        wanted[items[items >= 0]] = wanted[self._shards.selection.items] = True
        if np.count_nonzero(wanted) > len(self._shards.selection.items):
            self._shards = self._select(wanted.nonzero()[0])
        return _numbered(self._shards.selection, items)

    def _request(self, pattern: Steps) -> Request:
        items, kinds, first = spell([pattern])
        return given(self._numbers(items), kinds, first)[0]


def _numbered(selection: Selection, items: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.append(selection.number, DROPPED)[items].astype(np.int64)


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


def _matches(shard: Shard, selection: Selection, request: Request, depths: list[int]) -> Matches:
    """`depths` are those of the rows of `request` that end a step."""
    customers, pieces = shard.pieces()
    sequences = selection.histories(pieces, len(customers), timed=True)
    variants, spans = weigh(sequences, merge=False), selection.limits.max_span is not None
    index = lay_out(sequences, variants, len(selection.items), spans, DROPPED)
    if not index:
        return Matches(np.empty(0, np.int32), np.empty((0, len(depths)), np.int64))
    order, places = arrange(variants)
    *earlier, last = ends_in(index, request, depths)
    histories, firsts = np.unique(places.searchsorted(last, "right") - 1, return_index=True)
    steps = [last[firsts]]
    for ends in reversed(earlier):
        steps.insert(0, ends[ends.searchsorted(steps[0]) - 1])
    # A history's baskets are a copy of its entries, so they lie as far from its start.
    start = index.baskets.start.astype(np.int64)
    entries = start[np.array(steps)] - start[places[histories]] + sequences.begin[order[histories]]
    by_customer = np.argsort(order[histories], kind="stable")
    return Matches(
        customers[order[histories]][by_customer].astype(np.int32), sequences.time[entries.T[by_customer]]
    )
