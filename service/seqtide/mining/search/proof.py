"""Finds closed patterns in a level that was cut, where those that could absorb them were not visited.

A pattern is closed if no item fits into it, within a step or as a new one, for every supporter.
So each seed is grown until none does.
"""

import numpy as np

from seqtide.mining.counts import S_STEP, SUPPORT, Counts, Request
from seqtide.mining.requests import Steps, given, spell
from seqtide.mining.search.search import Counter
from seqtide.mining.search.tree import NONE, Goal

_REQUEST, _ITEM = 100_000, 100
"""The work of making a request, and of each item of its patterns."""


class _OutOfBudget(Exception):
    pass


class Prover:
    """For the level with this `support`, within `goal.budget`."""

    def __init__(self, goal: Goal, count: Counter, support: int) -> None:
        self._goal, self._counter, self._support, self.left = goal, count, support, goal.budget

    def prove(self, seeds: list[Steps], wanted: int) -> list[Steps]:
        """Up to `wanted` closed patterns. The seeds are admitted, and have the level's support."""
        goal, proven = self._goal, list[Steps]()
        for steps in seeds:
            if len(proven) >= wanted:
                break
            try:
                grown = self._sweep(steps)
                while goal.gapped and len(grown) > len(steps):  # A new step may have changed the supporters.
                    steps, grown = grown, self._sweep(grown)
            except _OutOfBudget:
                break
            # Under a gap limit two new steps may fit where neither does alone, unless the length forbids it.
            if grown not in proven and (len(grown) == goal.max_length or not goal.gapped):
                proven.append(grown)
        return proven

    def _sweep(self, steps: Steps) -> Steps:
        """Add what fits, from the first step to the last."""
        at = 0
        while at <= len(steps):
            followers = self._followers(steps, at)
            grown = self._with_new_step(steps, at, followers) or self._with_more_items(steps, at, followers)
            steps, at = grown or steps, at + (not grown)
        return list(map(sorted, steps))

    def _followers(self, steps: Steps, at: int) -> list[int]:
        """The items that enough customers have after the first `at` steps."""
        request, _ = given(*spell([steps[:at]]))
        request.rows["asks"][-1] = 1 << S_STEP
        _, items, supports = self._count(request._replace(least=self._support)).listed.T
        taken = {item for step in steps for item in step} if self._goal.distinct else set()
        return sorted(set(items[supports >= self._support].tolist()) - taken)

    def _with_new_step(self, steps: Steps, at: int, followers: list[int]) -> Steps | None:
        goal = self._goal
        required = goal.starts_with if at == 0 else goal.ends_with if at == len(steps) else NONE
        items = [item for item in followers if required in (NONE, item) and len(steps) < goal.max_length]
        return next(iter(self._fitting([[*steps[:at], [item], *steps[at:]] for item in items])), None)

    def _with_more_items(self, steps: Steps, at: int, followers: list[int]) -> Steps | None:
        """With all the items that fit step `at` if they do so together, or else with one."""
        if at == len(steps):
            return None
        before, step, after = steps[:at], steps[at], steps[at + 1 :]
        items = sorted(set(followers) - set(step))
        each = self._fitting([[*before, [*step, item], *after] for item in items])
        together = [*before, [*step, *(grown[at][-1] for grown in each)], *after]
        return next(iter(self._fitting([together] if len(each) > 1 else []) or each), None)

    def _fitting(self, patterns: list[Steps]) -> list[Steps]:
        """Those that have the level's support."""
        if not patterns:
            return []
        self._spend(_ITEM * len(patterns) * sum(map(len, patterns[0])))
        items, kinds, first = spell(patterns)
        request, rows = given(items, kinds, first)
        supports = self._count(request).totals[rows[first[1:] - 1], SUPPORT]
        return [patterns[at] for at in np.flatnonzero(supports == self._support)]

    def _count(self, request: Request) -> Counts:
        counts = self._counter(request, self.left)
        self._spend(counts.work + _REQUEST)
        if counts.answered < len(request.rows):
            raise _OutOfBudget
        return counts

    def _spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise _OutOfBudget
