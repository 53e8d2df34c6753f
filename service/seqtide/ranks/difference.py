"""`--rank trend` and `--rank contrast`: the patterns whose support differs between two sides."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from seqtide.mining.matching import Limits, Matcher
from seqtide.ranks.best import Found
from seqtide.ranks.budget import Budget
from seqtide.ranks.chance import Chain, Chance
from seqtide.ranks.difference_screens import Sides, add_items
from seqtide.ranks.index import Ints
from seqtide.ranks.rank import Rank, as_rows, screen_parts
from seqtide.ranks.scope import Scope
from seqtide.ranks.statistic import DECIMALS, differences

Supports = dict[Chain, tuple[int, int]]
"""On the first side and on the second."""


def halves(scope: Scope, limits: Limits) -> list[Matcher]:
    """The newest half of the windows, and as many before them."""
    count, half = scope.window_count, scope.window_count // 2
    older, newer, end = scope.edges[[count - 2 * half, count - half, count]].tolist()
    matcher = scope.horizon.adapt(Matcher)
    return [
        matcher(scope.horizon, limits, scope.threads, period=own) for own in ((newer, end), (older, newer))
    ]


def cohorts(scope: Scope, limits: Limits, item: str) -> list[Matcher]:
    """The customers who have `item`, and the rest."""
    members = np.zeros(len(scope.horizon.customers.count), np.bool_)
    members[scope.horizon.holding([item])[0]] = True
    return [Matcher(scope.horizon, limits, scope.threads, customers=own) for own in (members, ~members)]


class Difference(Rank):
    def __init__(
        self, scope: Scope, limits: Limits, min_support: int, budget: Budget, sides: list[Matcher]
    ) -> None:
        """Each of the two `sides` must have a customer."""
        super().__init__(scope, limits, min_support, budget)
        boundary = self._lay_out(sides)
        self._sides = Sides(sides[0].customer_count, sides[1].customer_count, boundary, self.bar)
        self._matchers, self._collapsed = sides, limits.collapse_repeats
        self._singles = np.stack([side.next_items([])[self.ids] for side in sides], axis=1)
        self._single_leanings = self._lean(self._singles)
        self._leanings: dict[Chain, float] = {}

    def singles(self) -> Found:
        leanings = self._single_leanings
        items = np.flatnonzero(abs(leanings) >= self.bar).tolist()
        return {(item,): self._chance(self._singles[item].tolist(), leanings[item]) for item in items}

    def stands_out(self, chance: Chance) -> bool:
        return True

    def highest_score(self, support: int) -> float:
        """That is when all supporters are on one side."""
        first, second = self._sides.first, self._sides.second
        one_sided = np.array([[min(support, first), 0], [0, min(support, second)]], np.int64)
        return float(differences(one_sided, first, second).max())

    def support_needed(self, score: float) -> int:
        """Where a side keeps a repeat that the horizon drops, it can have supporters that the horizon has not."""
        return 0 if self._collapsed else self.least_reaching(score)

    def extend(self, chains: Ints, items: int) -> Found:
        if chains.shape[1] == 1:  # Every pair is some item with another appended.
            passed = self._screened(chains, self._single_leanings[chains[:, 0]], items, before=False)
        else:
            own = np.array([self._leanings[tuple(chain)] for chain in chains.tolist()])
            passed = self._screened(chains, own, items, before=False)
            passed |= self._screened(chains, own, items, before=True)
        if not passed:
            return {}
        self._learn(part for chain in passed for part in (chain[1:], chain[:-1]))
        leanings = dict(zip(passed, self._lean(np.array(list(passed.values()))).tolist(), strict=True))
        above = [chain for chain, leaning in leanings.items() if self._above_its_parts(chain, leaning)]
        self._leanings |= leanings
        return {
            chain: self._chance(passed[chain], leanings[chain]) for chain in self._frequent(above, passed)
        }

    def _lay_out(self, sides: list[Matcher]) -> int:
        """Index the histories of both sides. Returns the second's first transaction."""
        first, second = (side.map(lambda shard: shard) for side in sides)
        self._index = self.indexed(first + second, self.scope.edges[:1])
        return sum(len(shard.time) for shard in first)

    def _screened(self, rows: Ints, leanings: NDArray[np.float64], items: int, before: bool) -> Supports:
        def screen(part: slice, allowed: int) -> tuple[Supports, int]:
            passed, work = add_items(
                self._index, self.reach, self._sides, rows[part], leanings[part], items, before, allowed
            )
            own, found = rows[part], {}
            for row, item, a, b in passed:
                steps = own[row].tolist()
                found[(item, *steps) if before else (*steps, item)] = a, b
            return found, work

        parts = self.budget.spend(screen, screen_parts(self._index, rows))
        return {chain: supports for part in parts for chain, supports in part.items()}

    def _learn(self, chains: Iterable[Chain]) -> None:
        """Count those of `chains` whose leaning is not known."""
        if unknown := sorted(set(chains) - self._leanings.keys()):
            ids = self.ids[as_rows(unknown)]
            supports = np.stack([side.supports(ids) for side in self._matchers], axis=1)
            self._leanings.update(zip(unknown, self._lean(supports).tolist(), strict=True))

    def _above_its_parts(self, chain: Chain, leaning: float) -> bool:
        parts = self._leanings[chain[1:]], self._leanings[chain[:-1]]
        score = round(abs(leaning), DECIMALS)
        return all(score > round(abs(part), DECIMALS) for part in parts if part * leaning > 0)

    def _frequent(self, chains: list[Chain], supports: Supports) -> list[Chain]:
        """Those with enough support in the whole horizon."""
        # A match on one side is a match in the horizon, unless it begins with a repeat of what came before.
        certain = {
            chain for chain in chains if not self._collapsed and max(supports[chain]) >= self.min_support
        }
        if doubtful := sorted(set(chains) - certain):
            enough = self.matcher.supports(self.ids[as_rows(doubtful)]) >= self.min_support
            certain.update(compress(doubtful, enough))
        return [chain for chain in chains if chain in certain]

    def _lean(self, supports: NDArray[np.int64]) -> NDArray[np.float64]:
        """Each row's score, negative if the second side has the greater share."""
        first, second = self._sides.first, self._sides.second
        direction = np.sign(supports[:, 0] * second - supports[:, 1] * first)
        leanings: NDArray[np.float64] = direction * differences(supports, first, second)
        return leanings

    def _chance(self, supports: Sequence[int], leaning: float) -> Chance:
        a, b = supports
        return Chance(a, b * self._sides.first / self._sides.second, abs(float(leaning)))
