"""Observed, expected and score of one chain of items, straight from the definitions in docs/ranks.md."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from seqtide.apriori.admission import matcher_for
from seqtide.apriori.database import Counts, Database, first_of_runs
from seqtide.apriori.matcher import Matcher
from seqtide.apriori.spelling import Steps
from seqtide.settings import Query

DECIMALS = 6
"""Scores are published, and compared with each other, at this precision."""


class Score(NamedTuple):
    score: float
    observed: int
    expected: float


class Ranking(Protocol):
    """One rank's definition. Every step of a chain is a single item."""

    def score(self, chain: Steps) -> Score: ...

    def stands_out(self, chain: Steps) -> bool: ...

    def may_be_listed(self, chain: Steps) -> bool: ...


class Thresholds(NamedTuple):
    support: int
    score: float
    """The bar."""


def deviance(observed: float, expected: float) -> float:
    if not expected:
        return 0
    return 2 * ((observed * math.log(observed / expected) if observed else 0) - observed + expected)


class Surprise:
    """How often the last item is first taken after the lead-in, against the rate after a shorter lead-in."""

    def __init__(self, matcher: Matcher, query: Query, window_starts: Counts, least: Thresholds) -> None:
        self._matcher, self._query, self._least = matcher, query, least
        self._windows = len(window_starts)
        self._window = np.searchsorted(window_starts, matcher.database.time, side="right") - 1
        self._sizes = matcher.database.baskets.sizes
        self._exposures: dict[Steps, tuple[Counts, Counts]] = {}

    def score(self, chain: Steps) -> Score:
        if len(chain) == 1:
            return Score(0, 0, 0)
        rivals = {chain[1:]} if self._query.limited else {chain[1:], chain[:-2] + chain[-1:]}
        scores = [self._against(chain, rival) for rival in rivals]
        least = min(scores)
        rivals_agree = len({score.observed > score.expected for score in scores}) == 1
        return least if rivals_agree else Score(0, least.observed, least.observed)

    def stands_out(self, chain: Steps) -> bool:
        score, observed, expected = self.score(chain)
        return score >= self._least.score and observed > expected and observed >= self._least.support

    def may_be_listed(self, chain: Steps) -> bool:
        score, observed, expected = self.score(chain)
        makes_rarer = score >= self._least.score and observed < expected
        return self.stands_out(chain) or (makes_rarer and self._query.ends_with is not None)

    def _against(self, chain: Steps, rival: Steps) -> Score:
        (takes, items), (rival_takes, rival_items) = self._exposure(chain), self._exposure(rival)
        exposed = items > 0
        expected = math.fsum(items[exposed] * (rival_takes[exposed] / rival_items[exposed]))
        observed = int(takes.sum())
        return Score(deviance(observed, expected), observed, expected)

    def _exposure(self, chain: Steps) -> tuple[Counts, Counts]:
        if chain not in self._exposures:
            self._exposures[chain] = self._count_exposure(chain)
        return self._exposures[chain]

    def _count_exposure(self, chain: Steps) -> tuple[Counts, Counts]:
        """By window, among open transactions that follow the lead-in: those with the last item, and all items.

        A customer's transactions are open up to and including their first with the last item.
        """
        owner, holding = self._matcher.database.owner, self._matcher.holding(chain[-1])
        first_takes = holding[first_of_runs(owner[holding])]
        last_open = np.full(owner.max(initial=0) + 1, len(owner))
        last_open[owner[first_takes]] = first_takes
        follows = self._matcher.next_steps(chain[:-1])
        following = np.flatnonzero(follows)
        exposed = following[following <= last_open[owner[following]]]
        takes = np.bincount(self._window[first_takes[follows[first_takes]]], minlength=self._windows)
        items = np.bincount(self._window[exposed], self._sizes[exposed], minlength=self._windows)
        return takes, items.astype(np.int64)


class TwoSides:
    """The share of one side's customers who support a chain, against the other side's."""

    def __init__(
        self, matcher: Matcher, query: Query, sides: tuple[Database, Database], least: Thresholds
    ) -> None:
        self._matcher, self._least = matcher, least
        self._matchers = [matcher_for(side, query) for side in sides]
        self.customers = [side.customers for side in sides]

    def score(self, chain: Steps) -> Score:
        supports = [matcher.support(chain) for matcher in self._matchers]
        if not all(self.customers):
            return Score(0, supports[0], 0)
        share = sum(supports) / sum(self.customers)
        score = sum(
            deviance(support, customers * share) + deviance(customers - support, customers * (1 - share))
            for support, customers in zip(supports, self.customers, strict=True)
        )
        return Score(score, supports[0], supports[1] * self.customers[0] / self.customers[1])

    def stands_out(self, chain: Steps) -> bool:
        own = self.score(chain)
        if own.score < self._least.score or self._matcher.support(chain) < self._least.support:
            return False
        parts = [self.score(part) for part in (chain[1:], chain[:-1]) if part]
        return not any(_explains(part, own) for part in parts)

    def may_be_listed(self, chain: Steps) -> bool:
        return self.stands_out(chain)


def _explains(part: Score, whole: Score) -> bool:
    same_direction = (part.observed - part.expected) * (whole.observed - whole.expected) > 0
    return same_direction and round(part.score, DECIMALS) >= round(whole.score, DECIMALS)
