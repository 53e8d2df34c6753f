"""The ranks and the fair ratio across shards: the same search, with screens that judge summed counts.

Only whole numbers are added across shards. So a score has the same digits as in one process.
"""

from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from seqtide.cluster.counting import SpreadMatcher, limits_on_shards
from seqtide.cluster.horizon import SpreadHorizon
from seqtide.cluster.part import Part
from seqtide.cluster.tallies import Tallies, keys_of, rows_and_items, summed
from seqtide.mining.matching import Histories, Limits, Matcher
from seqtide.ranks.best import Found
from seqtide.ranks.budget import FINDING, UNBOUNDED, Budget
from seqtide.ranks.chance import Chain, Chance, Trial
from seqtide.ranks.difference import Difference, Supports, cohorts
from seqtide.ranks.difference_screens import Sides
from seqtide.ranks.exposure import Counts, count_exposure
from seqtide.ranks.following import Reach
from seqtide.ranks.index import Ints, index_of
from seqtide.ranks.ratios import Chances, Itemsets
from seqtide.ranks.scope import Scope
from seqtide.ranks.statistic import deviances
from seqtide.ranks.surprise import Surprise
from seqtide.ranks.tables import Table

if TYPE_CHECKING:
    from seqtide.cluster.pool import Held

T = TypeVar("T")
Numbers = NDArray[np.int64]
Reals = NDArray[np.float64]
_ROUND_PATTERNS = 4_096
"""How many patterns a round offers the shards. They count as many as their answers have room for."""


class SpreadChances(Chances):
    def __init__(self, scope: Scope, limits: Limits) -> None:
        super().__init__(scope, limits)
        self._each = _each(self.matcher).keep(_chances_on, self._starts)

    def count(self, trial: Trial, itemsets: Itemsets, items: list[int] | None) -> Counts:
        return reduce(np.add, self._each.ask(Chances.count, trial, itemsets, items))

    def tables(self, itemsets: Itemsets, lead_ins: list[Chain], block: range) -> list[Table]:
        answers = self._each.ask(Chances.tables, itemsets, lead_ins, block)
        return [reduce(_added, tables) for tables in zip(*answers, strict=True)]


class SpreadSurprise(Surprise):
    _unled_rates: tuple[int, Any] | None = None
    """The start of the last block, and its rates."""

    def _lay_out(self, starts: Numbers) -> int:
        self._each = _each(self.matcher).keep(_tallies_of, self.numbers, starts, self.reach)
        return sum(self._each.ask(lambda tallies: int(tallies.index.transactions[-1]["weight"])))

    def _count(self, trial: Trial, allowed: int) -> tuple[Counts, int]:
        counts, work = zip(*self._each.ask(lambda tallies: trial.count(tallies.index, allowed)), strict=True)
        return reduce(np.add, counts), sum(work)

    def _unled(self, block: range) -> Any:
        """The rates of every item of `block` after the empty lead-in."""
        if self._unled_rates is None or self._unled_rates[0] != block.start:
            keys = keys_of(0, np.arange(block.start, block.stop))
            self._unled_rates = block.start, self._rates(np.empty((1, 0), np.int32), block, keys)
        return self._unled_rates[1]

    def _appended(self, lead_ins: Ints, block: range, shared_rival: Any) -> Found:
        """As `append_items`: a survey, then counts by window for the few items that it leaves in doubt."""

        def screen(offered: Ints, _: int, allowed: int) -> tuple[Found, int, int]:
            survey = summed(self._each.ask(Tallies.surveys, offered, block, allowed))
            own, work = offered[: len(survey.following)], survey.work
            if work > allowed:
                return {}, len(own), work
            keys, counts = self._candidates(survey.keys, survey.counts, len(own), block)
            (rows, items), (observed, closed) = rows_and_items(keys), counts.T
            if shared_rival:
                rates, rival_closed = (table[items - block.start] for table in shared_rival[:2])
            else:
                rates, rival_closed, spent = self._rival_rates(own, block, keys)
                work += spent
            least = _least_expected(survey.following[rows], closed, rates, rival_closed)
            is_wanted = self._may_pass(observed, least) | (items == self._rule.target)
            chosen = is_wanted & _lacks(own[rows], items)
            exposed, spent = self._exposed(own, block, keys[chosen])
            rows, items = rows[chosen], items[chosen]
            found = self._passing(
                np.column_stack([own[rows], items]), observed[chosen], exposed, rates[chosen]
            )
            return found, len(own), work + spent + 2 * rates.size

        return _in_rounds(self.budget, screen, lead_ins)

    def _prepended(self, chains: Ints, block: range) -> Found:
        def screen(offered: Ints, _: int, allowed: int) -> tuple[Found, int, int]:
            cells = summed(self._each.ask(Tallies.exposures_before, offered, block, allowed))
            own, (rows, items) = offered[: len(cells.following)], rows_and_items(cells.keys)
            if cells.work > allowed:
                return {}, len(own), cells.work
            rivals, spent = zip(*self._each.ask(_exposure, self.reach, own), strict=True)
            taken, exposed = reduce(np.add, rivals).swapaxes(0, 1)
            is_new = _lacks(own[rows], items)
            rows, counts = rows[is_new], cells.counts[is_new]
            longer, rates = np.column_stack([items[is_new], own[rows]]), taken / np.maximum(exposed, 1)
            found = self._passing(longer, counts[:, 0].copy(), counts[:, 1:], rates[rows])
            return found, len(own), cells.work + sum(spent)

        return _in_rounds(self.budget, screen, chains)

    def _candidates(
        self, keys: Numbers, counts: Counts, lead_ins: int, block: range
    ) -> tuple[Numbers, Counts]:
        """The cells of a survey that were observed often enough, and each lead-in's for the target."""
        wanted = keys[counts[:, 0] >= self._rule.least_observed]
        if self._rule.target in block:
            wanted = np.union1d(wanted, keys_of(np.arange(lead_ins), self._rule.target))
        own = np.zeros((len(wanted), 2), np.int64)
        _, here, there = np.intersect1d(wanted, keys, assume_unique=True, return_indices=True)
        own[here] = counts[there]
        return wanted, own

    def _rates(self, lead_ins: Ints, block: range, keys: Numbers) -> tuple[Reals, Counts, int]:
        """For each key, by window: `taken` over `exposed`, and `closed`. Then the work."""
        cells = summed(self._each.ask(Tallies.tables, lead_ins, block, keys))
        taken, closed = np.hsplit(cells.counts, 2)
        exposed = cells.following[rows_and_items(keys)[0]] - closed
        return taken / np.maximum(exposed, 1), closed, cells.work

    def _rival_rates(self, lead_ins: Ints, block: range, keys: Numbers) -> tuple[Reals, Counts, int]:
        """`_rates` after each lead-in without its first step. Lead-ins that share that rest are counted once."""
        rows, items = rows_and_items(keys)
        rivals, rival_of = np.unique(lead_ins[:, 1:], axis=0, return_inverse=True)
        wanted, places = np.unique(keys_of(rival_of[rows], items), return_inverse=True)
        rates, closed, work = self._rates(rivals, block, wanted)
        return rates[places], closed[places], work

    def _may_pass(self, observed: Numbers, least_expected: Reals) -> NDArray[np.bool_]:
        """Whether a cell could reach the bar, given a lower bound on what is expected."""
        reaches_bar = deviances(observed.copy(), least_expected.clip(0)) >= self.bar
        return (least_expected <= 0) | ((observed > least_expected) & reaches_bar)

    def _exposed(self, lead_ins: Ints, block: range, keys: Numbers) -> tuple[Counts, int]:
        """For each key, by window. Then the work."""
        if not len(keys):
            return np.empty((0, self._windows), np.int64), 0
        rows, items = rows_and_items(keys)
        used, rows = np.unique(rows, return_inverse=True)
        cells = summed(self._each.ask(Tallies.tables, lead_ins[used], block, keys_of(rows, items)))
        return cells.following[rows] - cells.counts[:, self._windows :], cells.work

    def _passing(self, chains: Numbers, observed: Numbers, exposed: Counts, rates: Reals) -> Found:
        """Those of `chains` that the rule passes, against a rival with these `rates`."""
        rule, expected = self._rule, (exposed * rates).cumsum(axis=1)[:, -1].copy()  # Added in order.
        scores = deviances(observed, expected)
        wanted = np.where(observed > expected, observed >= rule.least_observed, chains[:, -1] == rule.target)
        rows = np.flatnonzero(wanted & (scores >= rule.bar))
        chances = map(Chance, *(column[rows].tolist() for column in (observed, expected, scores)))
        return dict(zip(map(tuple, chains[rows].tolist()), chances, strict=True))


class SpreadDifference(Difference):
    def _lay_out(self, sides: list[Matcher]) -> int:
        """Each shard has a boundary of its own."""
        first, second = map(_each, sides)
        self._each = first.keep(_two_sides, second, self.numbers, self.scope.edges[:1], self.reach)
        return 0

    def _screened(self, rows: Ints, leanings: Reals, items: int, before: bool) -> Supports:
        """As `add_items`."""

        def screen(offered: Ints, first: int, allowed: int) -> tuple[Supports, int, int]:
            cells = summed(self._each.ask(_supports, offered, before, allowed))
            at, added = rows_and_items(cells.keys)
            leaning, shorter = self._lean(cells.counts), leanings[first + at]
            outdoes = (abs(leaning) >= self.bar) & (abs(leaning) > abs(shorter) * (leaning * shorter > 0))
            passes = outdoes & (added < items) & _lacks(offered[at], added)
            own, added = offered[at[passes]], added[passes]
            chains = np.column_stack([added, own] if before else [own, added])
            found = dict(
                zip(map(tuple, chains.tolist()), map(tuple, cells.counts[passes].tolist()), strict=True)
            )
            return found, len(cells.following), cells.work

        return _in_rounds(self.budget, screen, rows)


def spread_cohorts(scope: Scope, limits: Limits, item: str) -> list[Matcher]:
    horizon = scope.horizon
    assert isinstance(horizon, SpreadHorizon)
    both = horizon.parts.keep(_cohorts, limits_on_shards(horizon, limits), *horizon.on_shards([item]))
    return [SpreadMatcher(horizon, limits, each=both.keep(list.__getitem__, side)) for side in range(2)]


def _in_rounds(
    budget: Budget, screen: Callable[[Ints, int, int], tuple[dict[Chain, T], int, int]], patterns: Ints
) -> dict[Chain, T]:
    """`screen` takes some patterns, the row of the first, and an allowance.

    It returns what passed, how many patterns it dealt with, and its work.
    """

    def attempt(first: int, allowed: int) -> tuple[tuple[dict[Chain, T], int], int]:
        passed, counted, work = screen(patterns[first : first + _ROUND_PATTERNS], first, allowed)
        return (passed, counted), work + FINDING * len(passed)

    found: dict[Chain, T] = {}
    done = 0
    while done < len(patterns) and (paid := budget.spend(attempt, [done])):
        ((passed, counted),) = paid
        found |= passed
        done += counted
    return found


def _least_expected(following: Counts, closed: Numbers, rates: Reals, rival_closed: Counts) -> Reals:
    """`least_expected`, for many cells at once."""
    unclosed = (following * rates).sum(axis=1)
    mean = unclosed / np.maximum(following.sum(axis=1), 1)
    most = np.minimum(np.minimum(following, rival_closed), closed[:, None])
    least: Reals = (
        unclosed * (1 - 1e-9) - closed * mean - (most * (rates - mean[:, None]).clip(0)).sum(axis=1)
    )
    return least


def _lacks(chains: Ints, items: Numbers) -> NDArray[np.bool_]:
    """Whether each chain lacks its item. No chain may hold an item twice."""
    lacks: NDArray[np.bool_] = (chains != items[:, None]).all(axis=1)
    return lacks


def _added(table: Table, other: Table) -> Table:
    """As far as `is_chosen` and `counts_of` read them."""
    return table._replace(
        following=table.following + other.following,
        is_chosen=table.is_chosen | other.is_chosen,
        closed=table.closed + other.closed,
        taken=table.taken + other.taken,
    )


def _each(matcher: Matcher) -> "Held[Matcher]":
    assert isinstance(matcher, SpreadMatcher)
    return matcher.each


# The rest runs on the shards.


class _PartScope(Scope):
    """It has the driver's windows, so that all shards' counts have one shape."""

    def __init__(self, matcher: Matcher, starts: Numbers) -> None:
        self.horizon, self.threads = matcher.horizon, matcher.horizon.threads
        self._matcher, self._starts = matcher, starts

    def matcher(self, limits: Limits) -> Matcher:
        return self._matcher

    def window_starts(self, matcher: Matcher) -> Numbers:
        return self._starts


def _chances_on(matcher: Matcher, starts: Numbers) -> Chances:
    return Chances(_PartScope(matcher, starts), matcher.limits)


def _cohorts(part: Part, limits: Limits, item: str) -> list[Matcher]:
    return cohorts(Scope(part, 0, 1, 1), limits, item)


def _tallies_of(matcher: Matcher, numbers: Ints, starts: Numbers, reach: Reach) -> Tallies:
    return _tallies(matcher.map(lambda own: own), numbers, starts, reach)


def _tallies(histories: list[Histories], numbers: Ints, starts: Numbers, reach: Reach) -> Tallies:
    item_count = int(numbers.max(initial=-1)) + 1
    return Tallies(index_of(histories, numbers, item_count, starts), reach)


def _two_sides(
    first: Matcher, second: Matcher, numbers: Ints, starts: Numbers, reach: Reach
) -> tuple[Tallies, Sides]:
    """Counting reads only the boundary of the sides."""
    ones, others = (side.map(lambda own: own) for side in (first, second))
    boundary = sum(len(own.time) for own in ones)
    return _tallies(ones + others, numbers, starts, reach), Sides(0, 0, boundary, 0.0)


def _supports(held: tuple[Tallies, Sides], chains: Ints, before: bool, allowed: int) -> Any:
    tallies, sides = held
    return tallies.supports(sides, chains, before, allowed)


def _exposure(tallies: Tallies, reach: Reach, chains: Ints) -> tuple[Counts, int]:
    lead_ins, last, no_repeats = chains[:, :-1].copy(), chains[:, -1].copy(), np.zeros(len(chains), np.int32)
    return count_exposure(tallies.index, reach, lead_ins, last, no_repeats, UNBOUNDED)
