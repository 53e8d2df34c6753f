"""Finds closed patterns in a level that was cut, where those that could absorb them were not visited.

A pattern is closed if no item fits into it, within a step or as a new one, for every supporter.
So each candidate is grown until none does.
"""

import numpy as np
from numpy.typing import NDArray

from seqtide.mining.flat import Steps
from seqtide.mining.gaps import history_ends
from seqtide.mining.growth import Goal
from seqtide.mining.positions import Histories, Index
from seqtide.mining.tree import NONE

Places = NDArray[np.intp]
"""Positions, rising."""


class Prover:
    def __init__(self, histories: Histories, index: Index, goal: Goal) -> None:
        self._goal = goal
        self._gaps = len(histories.reach) > 0
        self._customer = history_ends(histories).astype(np.int64)
        self._weight = np.repeat(1 << histories.shift.astype(np.int64), 64)
        self._reach = histories.reach if self._gaps else self._customer
        self._item = (index.baskets >> 6).astype(np.int64)
        self._position = np.repeat(np.arange(len(self._customer)), np.diff(index.start))
        self._anywhere = np.flatnonzero(np.diff(index.start))
        self._items = len(index.first) // 2
        self._work = 0

    def prove(self, candidates: list[Steps], support: int, wanted: int) -> list[Steps]:
        """Up to `wanted` closed patterns with this support, within half of the goal's budget."""
        proven: list[Steps] = []
        for steps in candidates:
            grown = self._sweep(steps, support)
            while grown is not None and grown != steps:
                steps, grown = grown, self._sweep(grown, support)
            if grown is None:
                break
            # Under a gap limit two new steps may fit where neither does alone, unless the length forbids it.
            if grown not in proven and (len(grown) == self._goal.max_length or not self._gaps):
                proven.append(grown)
            if len(proven) == wanted:
                break
        return proven

    def _sweep(self, steps: Steps, support: int) -> Steps | None:
        """Add what fits, from the first step to the last. None if the budget has run out."""
        goal = self._goal
        fits: list[Places] = []  # where each step can be, given the steps after it
        for step in reversed(steps):
            fits.insert(0, self._before(self._holding(step), fits[0]) if fits else self._holding(step))
        grown: Steps = []
        free, rest = self._anywhere, [*zip(steps, fits, strict=True)]
        while self._work < goal.budget // 2:
            items: list[int] = []
            if len(grown) + len(rest) < goal.max_length:
                places = self._before(free, rest[0][1]) if rest else free
                required = goal.starts_with if not grown else goal.ends_with if not rest else NONE
                items = [item for item in self._common(places, support) if required in (NONE, item)]
            if items:
                step = items[:1]
            elif rest:
                step, places = rest.pop(0)
                places = np.intersect1d(places, free, assume_unique=True)
            else:
                return grown
            while True:
                places = np.intersect1d(places, self._holding(step), assume_unique=True)
                others = sorted(set(self._common(places, support)) - set(step))
                if not others:
                    break
                if self._work >= goal.budget // 2:
                    return None
                # With one place a supporter, all that they share goes together.
                step = sorted(step + (others if self._weight[places].sum() == support else others[:1]))
            grown.append(step)
            free = self._after(np.intersect1d(self._holding(step), free, assume_unique=True))
        return None

    def _holding(self, step: list[int]) -> Places:
        self._work += 50_000 + 4 * len(self._item)
        wanted = np.zeros(self._items, bool)
        wanted[step] = True
        places, counts = np.unique(self._position[wanted[self._item]], return_counts=True)
        holding: Places = places[counts == len(step)]
        return holding

    def _before(self, places: Places, later: Places) -> Places:
        """Those of `places` that one of `later` may follow."""
        self._work += 10 * len(places)
        nearest = np.append(later, len(self._reach))[np.searchsorted(later, places, "right")]
        before: Places = places[nearest < self._reach[places]]
        return before

    def _after(self, earlier: Places) -> Places:
        """The positions that may follow one of `earlier`."""
        self._work += 4 * len(self._reach)
        reach = np.zeros(len(self._reach) + 1, np.int64)
        reach[earlier + 1] = self._reach[earlier]
        return np.flatnonzero(np.maximum.accumulate(reach) > np.arange(len(reach)))

    def _common(self, places: Places, support: int) -> list[int]:
        """The items that `support` customers have at `places`, the earliest first."""
        chosen = np.zeros(len(self._reach), bool)
        chosen[places] = True
        rows = np.flatnonzero(chosen[self._position])
        self._work += 50_000 + 2 * len(self._item) + 20 * len(rows)
        items = self._item[rows]
        pairs = np.sort(self._customer[self._position[rows]] * self._items + items)
        ends, held = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], self._items)
        customers = np.bincount(held, self._weight[ends - 1], self._items)
        shared, first = np.unique(items[customers[items] == support], return_index=True)
        return [int(item) for item in shared[np.argsort(first)]]
