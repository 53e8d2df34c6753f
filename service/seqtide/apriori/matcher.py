"""One pattern at a time, matched against the items themselves, with no threshold."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from seqtide.apriori.counting import transposed
from seqtide.apriori.database import Database, Ids
from seqtide.apriori.spelling import Steps


class Matcher:
    """Finds a pattern's supporters, and the items that all of them could add to it."""

    def __init__(self, database: Database, max_gap: int | None) -> None:
        self._database, self._reach = database, database.reach(max_gap)
        self._places = transposed(database.baskets, len(database.names))
        self._items = {name: item for item, name in enumerate(database.names)}

    def supporters(self, steps: Steps) -> Ids:
        return np.unique(self._database.owner[self._ends(steps)[-1]])

    def one_item_more(self, steps: Steps) -> Iterator[Steps]:
        """The patterns with one more item in a step, or one more step of one item, that every supporter has.

        Under a gap limit every wider step is found, but new steps are only a guess.
        """
        used = self._ends(steps)
        for at in reversed(range(len(steps) - 1)):
            used[at] = self._preceding(used[at], used[at + 1])
        supporters = np.unique(self._database.owner[used[-1]])
        for at, step in enumerate(steps):
            for item in self._common(used[at], len(supporters)) - set(step):
                yield (*steps[:at], tuple(sorted((*step, item))), *steps[at + 1 :])
        theirs = np.flatnonzero(np.isin(self._database.owner, supporters)).astype(np.int32)
        for at in range(len(steps) + 1):
            between = self._following(theirs, used[at - 1]) if at else theirs
            if at < len(steps):
                between = self._preceding(between, used[at])
            for item in self._common(between, len(supporters)):
                yield (*steps[:at], (item,), *steps[at:])

    def _ends(self, steps: Steps) -> list[Ids]:
        """For each prefix, every transaction in which it can end."""
        ends = [self._holding(steps[0])]
        for step in steps[1:]:
            ends.append(self._following(self._holding(step), ends[-1]))
        return ends

    def _holding(self, step: tuple[str, ...]) -> Ids:
        if not all(name in self._items for name in step):
            return np.empty(0, np.int32)
        places = (self._places.at(self._items[name]) for name in step)
        return reduce(lambda one, other: np.intersect1d(one, other, assume_unique=True), places)

    def _following(self, transactions: Ids, earlier: Ids) -> Ids:
        """Those of `transactions` that may follow one of `earlier`."""
        reach = np.append(0, self._reach[earlier])
        return transactions[transactions < reach[np.searchsorted(earlier, transactions)]]

    def _preceding(self, transactions: Ids, later: Ids) -> Ids:
        """Those of `transactions` that one of `later` may follow."""
        nearest = np.append(later, len(self._reach))[np.searchsorted(later, transactions, side="right")]
        return transactions[nearest < self._reach[transactions]]

    def _common(self, transactions: Ids, customers: int) -> set[str]:
        """The items that `customers` different customers have in `transactions`."""
        baskets, names = self._database.baskets.take(transactions), self._database.names
        owner = np.repeat(self._database.owner[transactions].astype(np.int64), baskets.sizes)
        items, counts = np.unique(
            np.unique(owner * len(names) + baskets.value) % len(names), return_counts=True
        )
        return {names[item] for item in items[counts == customers]}
