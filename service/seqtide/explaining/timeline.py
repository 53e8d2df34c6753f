"""Finds where given steps match in a horizon, from the windows' TS alone."""

from bisect import bisect_right
from collections.abc import Sequence
from heapq import nsmallest
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from seqtide.window.horizon import Horizon

Numbers = NDArray[np.int64]
_LOW = 2**32 - 1


class Timeline:
    """A horizon's transactions, numbered in time order across its windows.

    A set of them is an array of numbers, *arranged* by customer and then by time.
    """

    def __init__(self, horizon: Horizon, max_gap: int | None) -> None:
        self._horizon, self._max_gap = horizon, max_gap
        self._windows = list(horizon.windows.values())
        self._firsts = [0, *accumulate(len(window.time) for window in self._windows)]
        self.customer = _joined([window.customer for window in self._windows])
        self.time = _joined([window.time for window in self._windows])

    def holding(self, step: list[str]) -> Numbers:
        """The TS of `step`."""
        items = [self._horizon.items.ids.get(name, -1) for name in step]
        windows = zip(self._windows, self._firsts, strict=False)
        return self._arranged(_joined([window.holding(items) + np.int64(first) for window, first in windows]))

    def following(self, ends: Numbers, candidates: Numbers) -> Numbers:
        """The `candidates` that may be the next step after one of `ends`."""
        if not len(ends):
            return ends
        before = self.latest_before(ends, candidates)
        follows = (self.customer[before] == self.customer[candidates]) & (before < candidates)
        if self._max_gap is not None:
            follows &= self.time[candidates] - self.time[before] <= self._max_gap
        return np.compress(follows, candidates)

    def latest_before(self, ends: Numbers, later: Numbers) -> Numbers:
        """For each of `later`, the same customer's latest of `ends` before it. Any of `ends` if there is none."""
        return ends[np.searchsorted(self._keys(ends), self._keys(later)) - 1]

    def firsts(self, numbers: Numbers) -> Numbers:
        """Each customer's earliest."""
        return np.compress(np.diff(self.customer[numbers], prepend=-1) != 0, numbers)

    def histories(self, numbers: Numbers) -> Numbers:
        """All transactions of the customers of `numbers`."""
        wanted = np.zeros(len(self._horizon.customers.count), bool)
        wanted[self.customer[numbers]] = True
        return self._arranged(np.flatnonzero(wanted[self.customer]))

    def places(self, numbers: Numbers) -> list[tuple[str, int]]:
        """For each of `numbers`, in any order: its customer, and its place in their history from 1."""
        history, keys = self._keys(self.histories(numbers)), self._keys(numbers)
        places = np.searchsorted(history, keys) - np.searchsorted(history, keys & ~_LOW) + 1
        return list(zip(self.names(numbers), places.tolist(), strict=True))

    def supports(self, numbers: Numbers) -> Numbers:
        """For each item, how many customers have it in one of `numbers`."""
        wanted, parts = np.zeros(len(self.time), bool), []
        wanted[numbers] = True
        for window, first in zip(self._windows, self._firsts, strict=False):
            hit = wanted[first:][window.ts]
            items = np.repeat(window.item, np.diff(window.first))[hit].astype(np.int64)
            parts.append(items << 32 | window.customer[window.ts[hit]])
        pairs = np.sort(_joined(parts))
        distinct = pairs[np.diff(pairs, prepend=-1) != 0]
        return np.bincount(distinct >> 32, minlength=len(self._horizon.items.count))

    def basket(self, number: int) -> list[str]:
        at = bisect_right(self._firsts, number) - 1
        window = self._windows[at]
        cells = np.flatnonzero(window.ts == number - self._firsts[at])
        return sorted(self._horizon.items.names[window.item[window.first.searchsorted(cells, "right") - 1]])

    def names(self, numbers: Numbers) -> list[str]:
        """Their customers."""
        return list(self._horizon.customers.names[self.customer[numbers]])

    def least(self, count: int, numbers: Numbers, values: Numbers) -> list[int]:
        """Where in `numbers` the `count` least `values` are, in order. Ties go by customer."""
        return least(count, values, self.customer[numbers], self._horizon.customers.names)

    def _keys(self, numbers: Numbers) -> Numbers:
        return self.customer[numbers] << 32 | numbers

    def _arranged(self, numbers: Numbers) -> Numbers:
        return np.sort(self._keys(numbers)) & _LOW


def least(count: int, values: Numbers, ids: Numbers, names: NDArray[np.object_]) -> list[int]:
    """The places of the `count` least `values`, in order. Ties go by the name of the id in that place."""
    if not (count := min(count, len(values))):
        return []
    near = np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
    return [int(row[2]) for row in nsmallest(count, zip(values[near], names[ids[near]], near, strict=True))]


def _joined(parts: Sequence[NDArray[np.integer]]) -> Numbers:
    return np.concatenate([np.empty(0, np.int64), *parts], dtype=np.int64)
