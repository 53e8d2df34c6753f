"""One tick's work on one query: as many searches as it takes, within one budget, and then the answer."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.mining.answer import Answer, answer
from seqtide.mining.floors import Floors, Forecast, from_sample, with_reserve
from seqtide.mining.listing import Listing
from seqtide.mining.matching import Matcher
from seqtide.mining.requests import Numbers
from seqtide.mining.scope import Scope
from seqtide.mining.search.proof import Prover
from seqtide.mining.search.search import Outcome, search
from seqtide.mining.search.tree import NO_TREE, ROOT, Goal, Tree
from seqtide.mining.sequences.selection import Selection
from seqtide.mining.shards import Shards

SAMPLED_FROM = 50_000
"""With so many customers and no last threshold, a sample of them is searched first, for a floor."""
_SAMPLE_RATE, _SAMPLE_FLOOR = 8, 4
_FIRST_BATCH = 12
"""Small batches let the floor rise before much is counted."""


class Counted(NamedTuple):
    """Shards, and the last search on them."""

    shards: Shards
    tree: Tree
    goal: Goal


class _Result(NamedTuple):
    counted: Counted
    outcome: Outcome
    exact_above: int | None


class Job:
    """With `lasting`, its counts can be carried to the next tick. Set `counted` to start from carried ones."""

    def __init__(
        self, scope: Scope, forecast: Forecast, threads: int | None, budget: int, lasting: bool
    ) -> None:
        self.scope, self.lasting = scope, lasting
        self.counted: Counted | None = None
        self.budget, self.work = budget, 0
        self._forecast, self._threads = forecast, threads

    def run(self) -> Answer:
        result = self._search(
            self.budget - self.budget // 5
        )  # The rest is for the proof of a level that is cut.
        outcome = result.outcome
        # To know that there are fewer than k patterns, a search has to go all the way down.
        lowest = outcome.level if len(outcome.closed) >= self.scope.query.top else self.scope.min_support
        self._forecast.learn(result.exact_above or lowest, outcome.admitted)
        return self._answer(result)

    def _search(self, budget: int) -> _Result:
        """Search with more items, or a lower floor, until the answer is known or the budget is spent."""
        scope, floors, best = self.scope, self._first_floors(), None
        batch = floors.enough if self.counted else _FIRST_BATCH
        while True:
            shards = self.counted.shards if self.counted else self._shards(self._select(floors.item))
            omitted, left = scope.omitted(shards.selection), budget - self.work
            # A search that may turn out to lack items must leave budget for one that has them.
            is_trial = floors.pattern < floors.item and floors.pattern <= omitted
            goal = scope.goal(shards.selection, floors, left // 4 if is_trial else left, self.lasting)
            known = self.counted.tree if self.counted and self.lasting else NO_TREE
            outcome = search(goal, len(shards.selection.items), shards.count, known, batch)
            self.work, batch = self.work + outcome.work, _FIRST_BATCH
            self.counted = Counted(shards, outcome.tree, goal)

            has_top = len(outcome.closed) >= goal.top
            needed = outcome.level if has_top else scope.min_support
            # No pattern above this support is missing.
            missing = max(
                omitted, outcome.level if outcome.cut else needed - 1 if has_top else outcome.floor - 1
            )
            if missing < needed and not outcome.cut:
                return _Result(self.counted, outcome, None)
            if not best or missing <= (best.exact_above or 0):
                best = _Result(self.counted, outcome, missing)
            was_stopped = is_trial and outcome.work > goal.budget
            if self.work >= budget or (outcome.cut and outcome.level > omitted and not was_stopped):
                return best
            floors = self._next_floors(floors, outcome, has_top, was_stopped)
            if omitted >= floors.item:
                self.counted = None

    def _first_floors(self) -> Floors:
        scope, floors = self.scope, self._forecast.first(self.scope)
        if self._forecast.threshold or scope.horizon.customer_count < SAMPLED_FROM:
            return floors
        selection, counts = scope.select(floors.item), scope.horizon.customers.count
        if 2 * scope.horizon.items.count[selection.items].sum() > scope.horizon.occurrences:
            return floors  # These items will probably do.
        lengths = np.zeros_like(counts)
        lengths[::_SAMPLE_RATE] = counts[::_SAMPLE_RATE]
        goal = scope.goal(selection, floors._replace(pattern=_SAMPLE_FLOOR), self.budget // 16, lasting=False)
        outcome = search(
            goal, len(selection.items), self._shards(selection, lengths).count, NO_TREE, floors.enough
        )
        self.work += outcome.work
        floor = min(from_sample(outcome.level, _SAMPLE_RATE), scope.highest)
        is_telling = outcome.level > _SAMPLE_FLOOR and floor > scope.min_support
        return Floors(floor, floor, floors.enough) if is_telling else floors

    def _next_floors(self, floors: Floors, outcome: Outcome, has_top: bool, was_stopped: bool) -> Floors:
        min_support = self.scope.min_support
        if was_stopped:
            floor = max(min_support, outcome.level * 2 // 3)
            return Floors(floor, floor, floors.enough)
        if has_top or outcome.cut:  # More items can only raise the threshold.
            return Floors(outcome.level, outcome.level, floors.enough)
        if outcome.floor > floors.pattern:  # It rose too far, since many patterns were not closed.
            return floors._replace(enough=4 * max(floors.enough, outcome.admitted))
        return self._forecast.lower(floors, len(outcome.closed), min_support)

    def _select(self, least: int) -> Selection:
        return self.scope.select(with_reserve(least) if self.lasting else least)

    def _shards(self, selection: Selection, lengths: NDArray[np.int32] | None = None) -> Shards:
        horizon = self.scope.horizon
        lengths = horizon.customers.count if lengths is None else lengths
        return Shards(selection, list(horizon.windows.values()), lengths, self._threads)

    def _answer(self, result: _Result) -> Answer:
        scope, ((shards, tree, goal), outcome, exact_above) = self.scope, result
        items, closed = shards.selection.items, outcome.closed
        listing = Listing.of(
            tree, closed[tree.nodes["support"][closed] > exact_above] if exact_above else closed
        )
        if outcome.cut and scope.omitted(shards.selection) < outcome.level:
            seeds = Listing.of(tree, outcome.seeds(goal)).nested(np.arange(len(items)))
            prover = Prover(goal._replace(budget=self.budget - self.work), shards.count, outcome.level)
            listing = listing.extended(prover.prove(seeds, goal.top - len(closed)), outcome.level)
            self.work = self.budget - prover.left

        def among_all(numbers: Numbers, kinds: Numbers, first: Numbers) -> Numbers:
            return Matcher(scope.horizon, scope.limits, self._threads).prefix_supports(
                items[numbers], kinds, first
            )

        # Under a filter the shards lack customers who count for a funnel. A proven pattern's is not in the tree.
        count = among_all if scope.filtered else shards.prefix_supports
        singles = None if scope.filtered or exact_above else _singles(tree)
        found = answer(listing, scope.horizon.items.at(items), count, singles, goal.pattern_limit)
        return found._replace(exact_above=found.exact_above or exact_above)


def _singles(tree: Tree) -> Numbers:
    """The support of each item that reaches the floor."""
    fan, supports = tree.fans[ROOT], np.zeros(len(tree.singles), np.int64)
    edges = tree.edges[fan["first"] : fan["last"]]
    supports[edges["item"]] = edges["support"]
    return supports
