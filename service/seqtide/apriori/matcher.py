"""One pattern at a time, matched against the items themselves, with no threshold."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from seqtide.apriori.counting import transposed
from seqtide.apriori.database import Database, Ids, first_of_runs
from seqtide.apriori.limits import Limits
from seqtide.apriori.scans import Ends
from seqtide.apriori.spelling import Steps

_KEPT_PREFIXES = 32
"""Listed patterns share a few prefixes, and the ends of one can be as long as the database."""


class Matcher:
    """Finds where a pattern matches, who supports it, and the items that all of them could add to it."""

    def __init__(self, database: Database, limits: Limits) -> None:
        self.database, self.limits = database, limits
        self._reach = limits.reach(database)
        self._places = transposed(database.baskets, len(database.names))
        self._items = {name: item for item, name in enumerate(database.names)}
        self._ends: dict[Steps, Ends] = {}
        """Of the prefixes that were used last, oldest first."""
        self.supports: dict[Steps, int] = {}
        """Those that have been counted."""

    def support(self, steps: Steps) -> int:
        if steps not in self.supports:
            self.supports[steps] = len(self.supporters(steps))
        return self.supports[steps]

    def supporters(self, steps: Steps) -> Ids:
        owners = self.database.owner[self._prefix_ends(steps)[-1].transactions]
        return owners[first_of_runs(owners)]

    def item_supports(self) -> dict[str, int]:
        item = np.repeat(np.arange(len(self._items)), self._places.sizes)
        new_customer = first_of_runs(item) | first_of_runs(self.database.owner[self._places.value])
        supports = np.bincount(item[new_customer], minlength=len(self._items))
        return dict(zip(self._items, supports.tolist(), strict=True))

    def holding(self, step: tuple[str, ...]) -> Ids:
        """The transactions that hold every item of `step`."""
        if not step or not all(name in self._items for name in step):
            return np.empty(0, np.int32)
        places = (self._places.at(self._items[name]) for name in step)
        return reduce(lambda one, other: np.intersect1d(one, other, assume_unique=True), places)

    def next_steps(self, steps: Steps) -> NDArray[np.bool_]:
        """Which transactions could be the next step of some match. All can follow no steps."""
        total = len(self.database.owner)
        if not steps:
            return np.ones(total, np.bool_)
        ends = self._prefix_ends(steps)[-1]
        stops = np.zeros(total + 1, np.int32)
        stops[ends.transactions + 1] = self._stops(ends)
        return np.arange(total) < np.maximum.accumulate(stops[:-1])

    def one_item_more(self, steps: Steps) -> Iterator[Steps]:
        """Patterns with one more item in a step, or one more step of one item, that every supporter may have.

        Every such wider step is among them. So is every such new step, unless the limits bind neighbours.
        """
        supporters = self.supporters(steps)
        theirs = np.flatnonzero(np.isin(self.database.owner, supporters)).astype(np.int32)
        used = [np.intersect1d(ends.transactions, theirs, True) for ends in self._prefix_ends(steps)]
        for at in reversed(range(len(steps) - 1)):
            used[at] = self._preceding(used[at], used[at + 1])
        for at, step in enumerate(steps):
            for item in self._common(used[at], len(supporters)) - set(step):
                yield (*steps[:at], tuple(sorted((*step, item))), *steps[at + 1 :])
        for at in range(len(steps) + 1):
            between = self._following(theirs, self._started(used[at - 1])).transactions if at else theirs
            if at < len(steps):
                between = self._preceding(between, used[at])
            for item in self._common(between, len(supporters)):
                yield (*steps[:at], (item,), *steps[at:])

    def _prefix_ends(self, steps: Steps) -> list[Ends]:
        """For each prefix, every transaction in which it can end."""
        found: list[Ends] = []
        for length, step in enumerate(steps, 1):
            ends = self._ends.pop(steps[:length], None)
            if ends is None:
                holding = self.holding(step)
                ends = self._following(holding, found[-1]) if found else self._started(holding)
            self._ends[steps[:length]] = ends
            if len(self._ends) > _KEPT_PREFIXES:
                del self._ends[next(iter(self._ends))]
            found.append(ends)
        return found

    def _started(self, transactions: Ids) -> Ends:
        return Ends(transactions, self._reach.span[transactions])

    def _stops(self, ends: Ends) -> Ids:
        """For each end, the first transaction that is too late for the next step."""
        return np.minimum(self._reach.step[ends.transactions], ends.deadlines)

    def _following(self, transactions: Ids, earlier: Ends) -> Ends:
        """Those of `transactions` that may follow one of `earlier`. The nearest of these allows the most."""
        ends_before = np.searchsorted(earlier.transactions, transactions)
        in_reach = transactions < np.append(0, self._stops(earlier))[ends_before]
        return Ends(transactions[in_reach], earlier.deadlines[ends_before[in_reach] - 1])

    def _preceding(self, transactions: Ids, later: Ids) -> Ids:
        """Those of `transactions` that one of `later` may follow, whatever the span."""
        reach = self._reach.step
        nearest = np.append(later, len(reach))[np.searchsorted(later, transactions, side="right")]
        return transactions[nearest < reach[transactions]]

    def _common(self, transactions: Ids, customers: int) -> set[str]:
        """The items that `customers` different customers have in `transactions`."""
        baskets, names = self.database.baskets.take(transactions), self.database.names
        owner = np.repeat(self.database.owner[transactions].astype(np.int64), baskets.sizes)
        items, counts = np.unique(
            np.unique(owner * len(names) + baskets.value) % len(names), return_counts=True
        )
        return {names[item] for item in items[counts == customers]}
