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
from seqtide.mining.shards import Shards, shards_of

SAMPLED_FROM = 50_000
"""With so many customers and no last threshold, a sample of them is searched first, for a floor."""
_SAMPLE_RATE, _SAMPLE_FLOOR = 8, 4
_PROOF_SHARE = 5
"""A fifth of the budget is kept for the proof of a level that is cut."""
_FIRST_BATCH = 12
"""Small batches let the floor rise before much is counted."""


class Counted(NamedTuple):
    """Shards, and the last search on them."""

    shards: Shards
    tree: Tree
    goal: Goal


class _Found(NamedTuple):
    """What a search found, without its tree or shards."""

    listing: Listing
    items: NDArray[np.intp]
    exact_above: int | None
    threshold: int
    admitted: int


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
        """Search with more items, or a lower floor, until the answer is known or the budget is spent."""
        floors: Floors | None = self._first_floors()
        best = None
        while floors:
            found, floors = self._search(floors, is_first=best is None)
            if not best or (found.exact_above or 0) <= (best.exact_above or 0):
                best = found
        assert best
        self._forecast.learn(best.threshold, best.admitted)
        return self._answer(best)

    def _search(self, floors: Floors, is_first: bool) -> tuple[_Found, Floors | None]:
        """One search, and the floors for another if one is needed and can be afforded."""
        scope, counted, self.counted = self.scope, self.counted, None
        shards = counted.shards if counted else self._shards(self._select(floors.item))
        known = counted.tree if counted and self.lasting else NO_TREE
        batch = floors.enough if counted and is_first else _FIRST_BATCH
        del counted
        items, omitted = shards.selection.items, scope.omitted(shards.selection)
        left = self.budget - self.budget // _PROOF_SHARE - self.work
        # A search that may turn out to lack items must leave budget for one that has them.
        is_trial = floors.pattern < floors.item and floors.pattern <= omitted
        goal = scope.goal(shards.selection, floors, left // 4 if is_trial else left, self.lasting)
        outcome = search(goal, len(items), shards.count, known, batch)
        self.work += outcome.work

        # To know that there are fewer than k patterns, a search has to go all the way down.
        has_top = len(outcome.closed) >= goal.top
        threshold = outcome.level if has_top else scope.min_support
        unseen = outcome.level if outcome.cut else (threshold if has_top else outcome.floor) - 1
        exact_above = max(omitted, unseen) if outcome.cut or max(omitted, unseen) >= threshold else None
        closed = outcome.closed[outcome.tree.nodes["support"][outcome.closed] > (exact_above or 0)]
        listing = Listing.of(outcome.tree, closed)

        was_stopped = is_trial and outcome.work > goal.budget
        is_cut_for_good = outcome.cut and outcome.level > omitted and not was_stopped
        if is_cut_for_good:
            seeds = Listing.of(outcome.tree, outcome.seeds(goal)).nested(np.arange(len(items)))
            prover = Prover(goal._replace(budget=self.budget - self.work), shards.count, outcome.level)
            listing = listing.extended(prover.prove(seeds, goal.top - len(closed)), outcome.level)
            self.work = self.budget - prover.left
        following = None
        if exact_above and not is_cut_for_good and outcome.work < left:
            following = self._next_floors(floors, outcome, has_top, was_stopped)
        if not following or omitted < following.item:
            self.counted = Counted(shards, outcome.tree, goal)
        return _Found(listing, items, exact_above, exact_above or threshold, outcome.admitted), following

    def _first_floors(self) -> Floors:
        scope, floors = self.scope, self._forecast.first(self.scope)
        if self._forecast.threshold or scope.horizon.customer_count < SAMPLED_FROM:
            return floors
        selection = scope.select(floors.item)
        if 2 * scope.horizon.items.count[selection.items].sum() > scope.horizon.occurrences:
            return floors  # These items will probably do.
        selection = scope.select(scope.bound_of(_SAMPLE_RATE * len(selection.items)))
        goal = scope.goal(selection, floors._replace(pattern=_SAMPLE_FLOOR), self.budget // 16, lasting=False)
        outcome = search(
            goal, len(selection.items), self._shards(selection, _SAMPLE_RATE).count, NO_TREE, floors.enough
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

    def _shards(self, selection: Selection, every: int = 1) -> Shards:
        return self.scope.horizon.adapt(shards_of)(self.scope.horizon, selection, self._threads, every)

    def _answer(self, found: _Found) -> Answer:
        scope, horizon = self.scope, self.scope.horizon
        limit = scope.query.pattern_limit

        def names_of(numbers: NDArray[np.intp]) -> NDArray[np.object_]:
            return horizon.items.at(found.items[numbers])

        if self.counted and not scope.filtered and not found.exact_above:
            shards, tree, _ = self.counted
            return answer(found.listing, names_of, shards.prefix_supports, _singles(tree), limit)

        # Under a filter the shards lack customers who count for a funnel, and a proven pattern is not in the tree.
        matcher = horizon.adapt(Matcher)(horizon, scope.limits, self._threads)

        def among_all(numbers: Numbers, kinds: Numbers, first: Numbers) -> Numbers:
            return matcher.prefix_supports(found.items[numbers], kinds, first)

        listing = found.listing.mirrored() if scope.backwards else found.listing
        listed = answer(listing, names_of, among_all, None, limit)
        return listed._replace(exact_above=listed.exact_above or found.exact_above)


def _singles(tree: Tree) -> Numbers:
    """The support of each item that reaches the floor."""
    fan, supports = tree.fans[ROOT], np.zeros(len(tree.singles), np.int64)
    edges = tree.edges[fan["first"] : fan["last"]]
    supports[edges["item"]] = edges["support"]
    return supports
