"""What the ranks share: the items that take part, and the rule for which patterns are tried."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from seqtide.mining.matching import Histories, Limits
from seqtide.ranks.best import Best, Found
from seqtide.ranks.budget import Budget, parts_of
from seqtide.ranks.chance import Chain, Chance
from seqtide.ranks.following import VISIT
from seqtide.ranks.index import Index, Ints, index_of
from seqtide.ranks.scope import Scope, reach_of
from seqtide.ranks.statistic import DECIMALS, bar

_FIRST_BATCH = 128
_BATCH_GROWTH = 16
"""Each batch has a fixed cost, so they grow fast."""


class Rank(ABC):
    """Items with enough support are numbered from the commonest, and a pattern is a chain of those numbers."""

    def __init__(self, scope: Scope, limits: Limits, min_support: int, budget: Budget) -> None:
        self.scope, self.min_support, self.budget = scope, min_support, budget
        self.matcher, self.reach = scope.matcher(limits), reach_of(limits)
        supports = self.matcher.next_items([])
        frequent = np.flatnonzero(supports >= min_support)
        self.ids = frequent[np.argsort(-supports[frequent], kind="stable")]
        """The id of each number."""
        self.numbers = np.full(len(supports), -1, np.int32)
        """The number of each id, or -1."""
        self.numbers[self.ids] = np.arange(len(self.ids))
        self.bar = bar(max(1, len(self.ids)))
        self.supports = supports[self.ids]
        """Of each number."""

    def search(self, max_length: int, best: Best) -> None:
        """Offer `best` every pattern that it could keep: of all items and pairs, and what extends those that stand out.

        Patterns with the most support go first, so that the threshold soon rules out those with the least.
        """
        best.offer(self.singles())
        growing, supports = np.arange(len(self.ids), dtype=np.int32)[:, None], self.supports
        for length in range(2, max_length + 1):
            longer: Found = {}
            for batch in _batches(len(growing)):
                needed = self.support_needed(max(self.bar, best.threshold))
                chains, promising = growing[batch], supports[batch] >= needed
                if promising.any() and not self.budget.cut:
                    found = self.extend(chains[promising], int(np.count_nonzero(self.supports >= needed)))
                    best.offer(found)
                    longer |= found
                if not promising.all() and not self.budget.cut:
                    best.offer(self.despite_support(chains[~promising]))
            standing = [chain for chain, chance in longer.items() if self.stands_out(chance)]
            if not standing or length == max_length or self.budget.cut:
                return
            growing, supports = self._by_support(standing, self.support_needed(best.threshold))

    def _by_support(self, chains: list[Chain], needed: int) -> tuple[Ints, NDArray[np.int64]]:
        """Those of `chains` with the `needed` support, from the commonest, and their supports."""
        rows = as_rows(sorted(chains))
        rows = rows[self.supports[rows].min(axis=1) >= needed]
        supports = self.matcher.supports(self.ids[rows]) if len(rows) else np.empty(0, np.int64)
        order = np.argsort(-supports, kind="stable")
        return rows[order], supports[order]

    @abstractmethod
    def support_needed(self, score: float) -> int:
        """No pattern with less support than this has such a score, and so none that extends one."""

    def despite_support(self, chains: Ints) -> Found:
        """The exceptions to that, of those that extend `chains` by one step. They are not extended."""
        return {}

    @abstractmethod
    def highest_score(self, support: int) -> float:
        """Of any pattern with at most this support."""

    def least_reaching(self, score: float) -> int:
        """The least support that can have `score` once it is rounded."""
        supports = range(1, self.supports.max(initial=0) + 1)
        return 1 + bisect_left(supports, score - 10**-DECIMALS, key=self.highest_score)

    @abstractmethod
    def singles(self) -> Found:
        """The items that may be listed on their own."""

    @abstractmethod
    def extend(self, chains: Ints, items: int) -> Found:
        """The patterns that may be listed, of those with one of the first `items` at either end of `chains`."""

    @abstractmethod
    def stands_out(self, chance: Chance) -> bool:
        """Whether a pattern that may be listed is also extended."""

    def number_of(self, name: str | None) -> int:
        """-1 if no such item takes part."""
        ((item,),) = self.matcher.ids([[name]]) if name is not None else [[-1]]
        return -1 if item < 0 else int(self.numbers[item])

    def indexed(self, shards: list[Histories], starts: NDArray[np.int64]) -> Index:
        return index_of(shards, self.numbers, len(self.ids), starts)


def _batches(count: int) -> Iterator[slice]:
    start, end = 0, _FIRST_BATCH
    while start < count:
        yield slice(start, end)
        start, end = end, end * _BATCH_GROWTH


def as_rows(chains: Iterable[Chain]) -> Ints:
    return np.array(list(chains), np.int32)


def in_order(rows: Ints, from_step: int = 0) -> Ints:
    """Rows that are alike from that step on become neighbours."""
    return rows[np.lexsort(np.roll(rows, -from_step, axis=1).T[::-1])]


def screen_parts(index: Index, steps: Ints) -> list[slice]:
    """Parts of about equal work, where each row of `steps` takes a walk through its supporters' histories."""
    transactions = index.transactions[: -1 : 1 + len(index.time) // 10_000]  # A sample is enough.
    history = (
        index.transactions["weight"][transactions["end"]]
        - index.transactions["weight"][transactions["begin"]]
    )
    most_supporters = np.diff(index.offsets)[steps].min(axis=1)
    return parts_of(most_supporters * (VISIT + history.sum() / max(1, len(history))))
