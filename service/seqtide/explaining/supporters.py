"""The parts of an explanation that name customers."""

from heapq import nsmallest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.mining.matching import Matcher
from seqtide.mining.requests import Numbers, Steps
from seqtide.window.horizon import Horizon


class Match(NamedTuple):
    """One customer's transactions for each step, with the ids of all their items."""

    customer: str
    times: list[int]
    baskets: list[list[int]]


class Holder(NamedTuple):
    """A transaction that holds an itemset. `place` counts from 1 in the customer's history."""

    time: int
    customer: str
    place: int


class Supporters:
    """The customers who took `steps` and not `without`, each with the match that ends first."""

    def __init__(self, matcher: Matcher, steps: Steps, without: Steps | None = None) -> None:
        self._matcher = matcher
        if without:
            matcher.expect([steps, without])
        self._who, self._times = matcher.matches(steps)
        if without:
            stays = ~np.isin(self._who, matcher.matches(without).customer)
            self._who, self._times = self._who[stays], self._times[stays]

    def count(self) -> int:
        return len(self._who)

    def waits(self) -> Numbers:
        """A row for each, with the time from each step to the next."""
        return np.diff(self._times)

    def median_waits(self) -> NDArray[np.float64]:
        return np.median(self.waits(), axis=0) if self.count() else np.empty(0)

    def latest(self, count: int) -> list[Match]:
        """The matches that end last. Ties go by name."""
        names, matches = self._matcher.horizon.customers.names, []
        for at in least(count, -self._times[:, -1], self._who, names):
            customer, times = int(self._who[at]), self._times[at].tolist()
            matches.append(Match(names[customer], times, [self._matcher.basket(customer, t) for t in times]))
        return matches

    def ends(self) -> tuple[list[str], Numbers]:
        """Their names, in any order, and when each one's match ends."""
        return self._matcher.horizon.customers.names[self._who].tolist(), self._times[:, -1]


def earliest(horizon: Horizon, itemset: list[str], count: int) -> list[Holder]:
    """The first of the TS of `itemset`. Ties go by name."""
    who, time, place = horizon.holding(itemset)
    names = horizon.customers.names
    return [Holder(int(time[at]), names[who[at]], int(place[at])) for at in least(count, time, who, names)]


def least(count: int, values: Numbers, ids: NDArray[np.integer], names: NDArray[np.object_]) -> list[int]:
    """The places of the `count` least `values`, in order. Ties go by the name of the id in that place."""
    if not (count := min(count, len(values))):
        return []
    near = np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
    return [int(row[2]) for row in nsmallest(count, zip(values[near], names[ids[near]], near, strict=True))]
