"""Answers a query on a horizon, searching as few items as the answer allows."""

from math import isqrt

import numpy as np

from seqtide.mining.answer import NOTHING, Answer, answer
from seqtide.mining.growth import Goal
from seqtide.mining.ledger import Ledger
from seqtide.mining.neighbours import UNKNOWN
from seqtide.mining.roots import look_ahead, roots_of
from seqtide.mining.scope import Scope
from seqtide.mining.scratch import scratch
from seqtide.mining.search import Outcome, search
from seqtide.mining.sieve import Sieve
from seqtide.mining.tree import plant
from seqtide.settings import Query
from seqtide.units import micros
from seqtide.window.horizon import Horizon

BUDGET_OCCURRENCES = 5_000_000
"""The budget is for a horizon of up to this many item occurrences. A larger one gets more in proportion."""
TWO_THREADS = 4_000_000
"""From this many item occurrences, a second thread shares the counting."""
_STEEP = 16
"""Below this support, each level can hold several times the patterns of the last, so a floor comes down by degrees."""
_MOST_NODES = 2_000_000


class Miner:
    """Mines one query, tick after tick. What it remembers of a tick changes only the speed of the next.

    `threshold` is the support at which the next search expects to stop.
    """

    def __init__(self, query: Query, threads: int | None = None) -> None:
        self.query = query
        self.threshold: int | None = None
        self._ledger = Ledger(None if query.max_gap is None else micros(query.max_gap))
        self._sieve = Sieve()
        self._margin, self._enough, self._room = 0, 0, 2_000 + 16 * query.top

    def mine(self, horizon: Horizon) -> Answer:
        """Blocks until done, without holding the GIL for long."""
        query = self.query
        scope = Scope(horizon, query, self._ledger, self._sieve)
        if scope.bound.max(initial=0) < query.min_support:
            self._ledger.clear()
            return NOTHING
        budget = left = (
            query.budget * 10**6 * max(horizon.occurrences, BUDGET_OCCURRENCES) // BUDGET_OCCURRENCES
        )
        enough = max(self._enough, query.top + query.top // 4 + 8)
        least, floor = self._first_floors(scope)
        if self.threshold and query.min_length > 1 and not scope.filtered:
            self._sieve.review(horizon, self._ledger, scope.bound, least)
        while True:
            items, (starts_with, ends_with, containing), (histories, index) = view = scope.view(least)
            goal = Goal(
                query.top, query.min_length, query.max_length, starts_with, ends_with, containing,
                floor, enough, query.pattern_limit, max(left, budget // 4),
            )  # fmt: skip
            tree, space = (
                plant(len(items), self._room, query.pattern_limit),
                scratch(len(items), len(histories.every)),
            )
            successors = self._sieve.successors(horizon, items, floor)
            roots = roots_of(histories, index, space, successors, floor)
            pruned = scope.filtered or successors is not UNKNOWN
            if horizon.occurrences >= TWO_THREADS and floor == least and not pruned:
                roots = look_ahead(histories, index, roots, goal, self._room, space.work)
            outcome = search(histories, index, roots, tree, space, goal)
            left -= int(space.work[0])
            omitted = int((scope.bound * (scope.bound < least)).max())
            if outcome.crowded and self._room < (most := _MOST_NODES + 8 * query.pattern_limit):
                self._room = min(most, 32 * self._room)
            elif outcome.cut or len(outcome.closed) >= query.top:
                if outcome.level > omitted:
                    break
                least = floor = outcome.level  # More items can only raise the threshold.
            elif outcome.floor > floor:
                enough = 4 * max(enough, outcome.admitted)
            elif floor > query.min_support or omitted >= query.min_support:
                least, floor = self._lower_floors(floor, len(outcome.closed))
            else:
                break
        self._remember(outcome)
        return answer(scope, view, roots, tree, goal._replace(budget=budget), outcome)

    def _remember(self, outcome: Outcome) -> None:
        # To know that there are fewer than k patterns, a search has to go all the way down.
        exhausted = len(outcome.closed) < self.query.top and not outcome.cut
        level = self.query.min_support if exhausted else outcome.level
        change = abs(level - self.threshold) if self.threshold else level // 20
        most = level // 8 if level < _STEEP else level // 4 + 1
        self._margin = min(max(2 * change, level // 30, self._margin * 3 // 4) + 1, most)
        self.threshold, self._enough = level, outcome.admitted + outcome.admitted // 4

    def _first_floors(self, scope: Scope) -> tuple[int, int]:
        """The least bound of an item to search, and the least support of a pattern to keep."""
        min_support = self.query.min_support
        if self.threshold:
            least = max(min_support, min(self.threshold - self._margin, int(scope.bound.max())))
            return least, least
        # A search of the commonest items costs little, and its threshold is a floor for the real one.
        if scope.filtered:
            scope.read(min_support)
        commonest = min(len(scope.bound), 8 + 3 * isqrt(self.query.top))
        least = max(min_support, int(np.partition(scope.bound, -commonest)[-commonest]))
        scope.read(least // 2 + 1)  # The real one often needs no more than these.
        return least, min_support

    def _lower_floors(self, floor: int, found: int) -> tuple[int, int]:
        """The same, after a search down to `floor` has `found` too few patterns."""
        least, lower = floor * 2 // 3, floor // 3
        if floor < _STEEP:
            least = lower = floor - 1 - floor // (8 if 8 * found >= self.query.top else 3)
        return max(self.query.min_support, least), max(self.query.min_support, lower)
