"""Answers a query tick after tick: chooses the items and the floor for each search, and carries its counts."""

from functools import partial
from math import inf, isqrt
from typing import NamedTuple

import numpy as np

from seqtide.mining.answer import NOTHING, Answer, answer
from seqtide.mining.counts import SUPPORT
from seqtide.mining.listing import Listing
from seqtide.mining.matching import Matcher
from seqtide.mining.requests import given
from seqtide.mining.scope import Scope
from seqtide.mining.search.proof import Prover
from seqtide.mining.search.search import Outcome, carry, search
from seqtide.mining.search.tree import NO_TREE, ROOT, Goal, Tree
from seqtide.mining.sequences.selection import Limits
from seqtide.mining.shards import Shards, Slide
from seqtide.settings import Query
from seqtide.window.horizon import Horizon
from seqtide.window.window import Window

BUDGET_OCCURRENCES = 5_000_000
"""The budget is for a horizon of up to this many item occurrences. A larger one gets more in proportion."""
CARRIED_SHARE = 0.5
"""Counts are carried while a slide leaves less than this share of the horizon to count."""
_SAMPLE, _SAMPLED_FROM = 8, 50_000
"""Without a last threshold, one customer in so many is searched for a guess, if there are this many."""
_STEEP = 16
"""Below this support, each level can hold several times the patterns of the last, so a floor comes down by degrees."""
_FIRST_BATCH = 8
"""Until the floor is known, small batches let it rise before much is counted."""


class _Counted(NamedTuple):
    """Shards, and the tree of the last search on them."""

    shards: Shards
    tree: Tree
    goal: Goal | None = None


class _Result(NamedTuple):
    counted: _Counted
    outcome: Outcome
    exact_above: int | None


class Miner:
    """Mines one query, tick after tick. What it remembers of a tick changes only the speed of the next.

    `threshold` is the support at which the next search expects to stop.
    """

    def __init__(self, query: Query, threads: int | None = None) -> None:
        self.query = query
        self.threshold: int | None = None
        self.work = 0
        """What the last tick spent of its budget."""
        self._limits, self._threads = Limits.of(query), threads
        self._margin = self._enough = self._fresh_work = 0
        self._dearness = 1.0
        self._windows: list[Window] = []
        self._carried: _Counted | None = None
        self._named: dict[str, int] = {}

    def mine(self, horizon: Horizon) -> Answer:
        """Blocks until done, without holding the GIL for long. It may be shown any horizon at any time."""
        query, scope = self.query, Scope(horizon, self.query, self._limits)
        # If this is interrupted, the next call starts afresh.
        carried, before, self._carried, self.work = self._carried, self._windows, None, 0
        self._windows = list(horizon.windows.values())
        min_support = query.least_support(horizon.customer_count)
        if scope.highest < min_support:
            return NOTHING
        budget = query.budget * 10**6 * max(horizon.occurrences, BUDGET_OCCURRENCES) // BUDGET_OCCURRENCES
        slide = Slide.of(before, horizon) if before else None
        share = slide.share(horizon) if slide else inf
        carries = share * self._dearness < CARRIED_SHARE
        counted = (
            self._carry(carried, slide, horizon, scope, budget // 4)
            if carried and slide and carries
            else None
        )
        del carried, slide, before
        layout = 5 * horizon.occurrences
        if counted and share:
            self._dearness = max(1.0, (self.work + share * layout) / (share * (self._fresh_work + layout)))
        else:
            self._dearness = max(1.0, 0.98 * self._dearness)
        # A fifth of the budget is kept for the proof of a level that is cut.
        result = self._search(horizon, scope, counted, carries, min_support, budget - budget // 5)
        self._remember(result, min_support)
        if not counted:
            self._fresh_work = self.work
        found = self._answer(horizon, scope, result, budget)
        if carries and result.exact_above is None:
            self._carried, self._named = result.counted, scope.named
        return found

    def _carry(
        self, old: _Counted, slide: Slide, horizon: Horizon, scope: Scope, budget: int
    ) -> _Counted | None:
        """The last tick's shards and tree, brought up to date. None if they are of no use."""
        shards, tree, goal = old
        assert goal
        shards.selection.fit(len(scope.bound))
        same_items = scope.named == self._named and goal.itemsets == _has_itemsets(horizon)
        if (
            not same_items
            or not shards.suits(horizon)
            or scope.omitted(shards.selection) >= (self.threshold or 0)
        ):
            return None
        shards.slide(slide, horizon.customers.count)
        work = carry(tree, goal._replace(budget=budget), partial(shards.count, change=True))
        self.work += budget if work is None else work
        return None if work is None else old

    def _search(
        self,
        horizon: Horizon,
        scope: Scope,
        counted: _Counted | None,
        carries: bool,
        min_support: int,
        budget: int,
    ) -> _Result:
        """Search, with more items or a lower floor each time, until the answer is known or the budget is spent."""
        query, best = self.query, None
        enough = max(self._enough, query.top + query.top // 4 + 8)
        least, floor = self._first_floors(scope, min_support)
        trusted = floor > max(min_support, _STEEP)
        if not self.threshold and (guess := self._guess(horizon, scope, least, enough, budget // 16)) > min_support:
            least = floor = guess
        while True:
            if not counted:
                # Counts wander by about their square root, and an item that is missing means counting afresh.
                selection = scope.select(least - (4 * isqrt(least) + least // 32) * carries)
                counted = _Counted(
                    Shards(selection, self._windows, horizon.customers.count, self._threads), NO_TREE
                )
            shards, omitted = counted.shards, scope.omitted(counted.shards.selection)
            explores, left = floor < least and omitted >= floor, budget - self.work
            goal = self._goal(horizon, shards, floor, enough, left // 4 if explores else left)
            batch = enough if trusted else _FIRST_BATCH
            known = counted.tree if carries else NO_TREE
            outcome = search(goal, len(shards.selection.items), shards.count, known, batch, carries)
            self.work, trusted = self.work + outcome.work, False
            counted = _Counted(shards, outcome.tree, goal)

            found_all = outcome.cut or len(outcome.closed) >= query.top
            unseen = max(omitted, outcome.level - (not outcome.cut) if found_all else outcome.floor - 1)
            if not outcome.cut and unseen < (outcome.level if found_all else min_support):
                return _Result(counted, outcome, None)
            if not best or unseen <= (best.exact_above or 0):
                best = _Result(counted, outcome, unseen)
            if self.work >= budget or (outcome.cut and outcome.level > omitted and not explores):
                return best
            if found_all:
                least = floor = outcome.level  # More items can only raise the threshold.
                if outcome.cut and outcome.work > goal.budget:
                    floor = max(min_support, floor * 2 // 3)
                    least = floor
            elif outcome.floor > floor:
                enough = 4 * max(enough, outcome.admitted)
            else:
                least, floor = self._lower_floors(floor, len(outcome.closed), min_support)
            if omitted >= least:
                counted = None

    def _goal(self, horizon: Horizon, shards: Shards, floor: int, enough: int, budget: int) -> Goal:
        query = self.query
        return Goal(
            query.top, query.min_length, query.max_length, *shards.selection.filters,
            query.distinct, self._limits.gapped, _has_itemsets(horizon),
            floor, enough, query.pattern_limit, budget,
        )  # fmt: skip

    def _answer(self, horizon: Horizon, scope: Scope, result: _Result, budget: int) -> Answer:
        (shards, tree, goal), outcome, exact_above = result
        assert goal
        items, closed = shards.selection.items, outcome.closed
        listing = Listing.of(tree, closed[tree.nodes["support"][closed] > (exact_above or 0)])
        if outcome.cut and scope.omitted(shards.selection) < outcome.level:
            seeds = Listing.of(tree, _seeds(outcome, goal)).nested(np.arange(len(items)))
            prover = Prover(goal._replace(budget=budget - self.work), shards.count, outcome.level)
            listing = listing.extended(prover.prove(seeds, goal.top - len(closed)), outcome.level)
        names, limit = horizon.items.at(items), goal.pattern_limit
        if scope.filtered or exact_above:  # Shards under a filter lack the customers who count for a funnel.
            matcher = Matcher(horizon, self._limits, self._threads)
            found = answer(
                listing, names, lambda own, *rest: matcher.prefix_supports(items[own], *rest), None, limit
            )
        else:
            edges, singles = (
                tree.edges[tree.fans[ROOT].first : tree.fans[ROOT].last],
                np.zeros(len(items), np.int64),
            )
            singles[edges["item"]] = edges["support"]
            found = answer(listing, names, partial(_prefix_supports, shards), singles, limit)
        return found._replace(exact_above=found.exact_above or exact_above)

    def _remember(self, result: _Result, min_support: int) -> None:
        # To know that there are fewer than k patterns, a search has to go all the way down.
        outcome = result.outcome
        level = result.exact_above or (
            outcome.level if len(outcome.closed) >= self.query.top else min_support
        )
        change = abs(level - self.threshold) if self.threshold else level // 20
        most = level // 8 if level < _STEEP else level // 4 + 1
        self._margin = min(max(2 * change, level // 30, self._margin * 3 // 4) + 1, most)
        self.threshold, self._enough = level, outcome.admitted + outcome.admitted // 4

    def _first_floors(self, scope: Scope, min_support: int) -> tuple[int, int]:
        """The least bound of an item to search, and the least support of a pattern to keep."""
        if self.threshold:
            least = max(min_support, min(self.threshold - self._margin, scope.highest))
            return least, least
        # A search of the commonest items costs little, and its threshold is a floor for the real one.
        commonest = min(len(scope.bound), 8 + 3 * isqrt(self.query.top))
        return max(min_support, int(np.partition(scope.bound, -commonest)[-commonest])), min_support

    def _guess(self, horizon: Horizon, scope: Scope, least: int, enough: int, budget: int) -> int:
        """A floor from a search of the commonest items among some customers. 0 if that would not pay."""
        selection = scope.select(least)
        if horizon.customer_count < _SAMPLED_FROM or 2 * horizon.items.count[selection.items].sum() > horizon.occurrences:
            return 0
        lengths = np.zeros_like(horizon.customers.count)
        lengths[::_SAMPLE] = horizon.customers.count[::_SAMPLE]
        shards = Shards(selection, self._windows, lengths, self._threads)
        goal = self._goal(horizon, shards, 4, enough, budget)
        outcome = search(goal, len(selection.items), shards.count, NO_TREE, 8 * _FIRST_BATCH, lasting=False)
        self.work += outcome.work
        # The best of many noisy counts are too high, by up to about their square root.
        guess = _SAMPLE * (outcome.level - isqrt(outcome.level))
        return min(guess, scope.highest) if outcome.level > 4 else 0

    def _lower_floors(self, floor: int, found: int, min_support: int) -> tuple[int, int]:
        """The same, after a search down to `floor` has `found` too few patterns."""
        least, lower = floor * 2 // 3, floor // 3
        if floor < _STEEP:
            least = lower = floor - 1 - floor // (8 if 8 * found >= self.query.top else 3)
        return max(min_support, least), max(min_support, lower)


def _has_itemsets(horizon: Horizon) -> bool:
    return horizon.occurrences > horizon.transaction_count


def _seeds(outcome: Outcome, goal: Goal) -> np.ndarray:
    """Admitted patterns of the level that was cut, the largest first."""
    nodes = outcome.tree.nodes
    admitted = (nodes["length"] >= goal.min_length) & nodes["contains"] & nodes["ends"]
    seeds = (admitted & nodes["expanded"] & (nodes["support"] == outcome.level)).nonzero()[0]
    return seeds[np.argsort(-nodes["size"][seeds], kind="stable")[: 4 * goal.top]]


def _prefix_supports(shards: Shards, items: np.ndarray, kinds: np.ndarray, first: np.ndarray) -> np.ndarray:
    request, rows = given(items, kinds, first)
    return shards.count(request).totals[rows, SUPPORT]
