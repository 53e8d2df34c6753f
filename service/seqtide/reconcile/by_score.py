"""Recounts a list by surprise, trend or contrast. It does not look for patterns that the list lacks."""

import math
from collections.abc import Iterator

import numpy as np

from seqtide.apriori.admission import admits, repeats_an_item
from seqtide.apriori.database import Counts, Database
from seqtide.apriori.matcher import Matcher
from seqtide.apriori.spelling import Steps, steps_of
from seqtide.errors import UncheckedError
from seqtide.patterns import Pattern, Tick
from seqtide.reconcile.report import Extra, Fault, Miscounted, Misstated, Reason, Total
from seqtide.reconcile.scores import DECIMALS, Ranking, Surprise, Thresholds, TwoSides
from seqtide.settings import Query
from seqtide.units import micros

_MOST_WINDOWS = 100_000
"""As many as --window-count takes."""
_ODDS = 20
"""The bar is set so that chance lists something in about one answer of this many."""


class ScoreCheck:
    """Has the parts of a `SupportCheck`. It mines nothing, so it has no threshold and always finishes."""

    threshold = None
    unfinished = None

    def __init__(self, database: Database, matcher: Matcher, tick: Tick, query: Query) -> None:
        self._matcher, self._tick, self._query = matcher, tick, query
        least_support = query.least_support(database.customers)
        self._items = {item for item, support in matcher.item_supports().items() if support >= least_support}
        least = Thresholds(least_support, 2 * math.log(_ODDS * max(1, len(self._items)) ** 2))
        self._ranking: Ranking
        self.sides: list[Total] | None = None
        if query.rank == "surprise":
            self._ranking = Surprise(matcher, query, _window_starts(tick), least)
        else:
            self._ranking = TwoSides(matcher, query, _sides(database, tick, query), least)
            published = [*(tick.sides or []), 0, 0]
            self.sides = [
                Total(published=published[side], counted=counted)
                for side, counted in enumerate(self._ranking.customers)
            ]

    @staticmethod
    def merit(pattern: Pattern) -> float:
        return pattern.score or 0

    def missing(self) -> list[Pattern]:
        return []

    def faults(self, pattern: Pattern) -> Iterator[Fault]:
        """What is wrong with one well-formed pattern."""
        chain = steps_of(pattern.steps)
        if not self._is_admitted(chain):
            yield Extra(steps=pattern.steps, support=pattern.support, reason="not admitted")
            return
        if (support := self._matcher.support(chain)) != pattern.support:
            yield Miscounted(steps=pattern.steps, support=pattern.support, counted=support)
        score = self._ranking.score(chain)
        for measure in ("observed", "expected", "score"):
            published, counted = getattr(pattern, measure), getattr(score, measure)
            if published is None or not math.isclose(published, counted, abs_tol=10**-DECIMALS):
                counted = round(counted, DECIMALS)
                yield Misstated(steps=pattern.steps, measure=measure, published=published, counted=counted)
        if reason := self._why_not_listed(chain, pattern):
            yield Extra(steps=pattern.steps, support=pattern.support, reason=reason)

    def _is_admitted(self, chain: Steps) -> bool:
        single_frequent_items = all(len(step) == 1 and step[0] in self._items for step in chain)
        return single_frequent_items and not repeats_an_item(chain) and admits(self._query, chain)

    def _why_not_listed(self, chain: Steps, pattern: Pattern) -> Reason | None:
        if not (self._ranking.may_be_listed(chain) and self._is_tried(chain)):
            return "does not stand out"
        kth = self._tick.patterns[: self._query.top][-1]
        return "below the top k" if self.merit(pattern) < self.merit(kth) else None

    def _is_tried(self, chain: Steps) -> bool:
        """All pairs are tried, and whatever adds a step to either end of a tried chain that stands out."""
        parts = {chain}
        for _ in range(len(chain) - 2):
            shorter = {rest for part in parts for rest in (part[1:], part[:-1])}
            parts = set(filter(self._ranking.stands_out, shorter))
        return bool(parts)


def _window_starts(tick: Tick) -> Counts:
    if tick.window_count is None or not 1 <= tick.window_count <= _MOST_WINDOWS:
        raise UncheckedError(
            "the tick does not say how many windows it has; check one that a worker published"
        )
    start, length = micros(tick.start), micros(tick.end - tick.start)
    rounded_up = (-(-window * length // tick.window_count) for window in range(tick.window_count))
    return start + np.fromiter(rounded_up, np.int64)


def _sides(database: Database, tick: Tick, query: Query) -> tuple[Database, Database]:
    if query.cohort is not None:
        members = database.owners_of(query.cohort)
        return database.of_customers(members), database.of_customers(members, invert=True)
    starts = _window_starts(tick)
    windows_ago = len(starts) - np.searchsorted(starts, database.time, side="right")
    half = len(starts) // 2
    is_newer = windows_ago < half
    is_older = ~is_newer & (windows_ago < 2 * half)
    return database.where(is_newer), database.where(is_older)
