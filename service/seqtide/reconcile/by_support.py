"""Proves the patterns and supports of a list by support, by deriving its top k again with AprioriAll.

It does not check `observed` and `expected`.
"""

from collections.abc import Iterator

from seqtide.apriori.admission import admits
from seqtide.apriori.closure import Closure
from seqtide.apriori.matcher import Matcher
from seqtide.apriori.room import TooManyCandidatesError
from seqtide.apriori.spelling import Steps, listed, steps_of
from seqtide.errors import UncheckedError
from seqtide.patterns import Pattern, Tick
from seqtide.reconcile.report import Extra, Fault, Miscounted, Reason
from seqtide.settings import Query


class SupportCheck:
    """Goes on with what it can do when a part of the check runs out of room."""

    sides = None

    def __init__(
        self, matcher: Matcher, tick: Tick, query: Query, least_support: int, max_candidates: int
    ) -> None:
        self._matcher, self._tick, self._query, self._least_support = matcher, tick, query, least_support
        self._closure = Closure(matcher, query, max_candidates)
        self.top: dict[Steps, int] = {}
        """The true top k, down to `threshold`."""
        self.threshold: int | None = None
        self.unfinished: str | None = None
        """The part that ran out of room."""

    @staticmethod
    def merit(pattern: Pattern) -> float:
        """What the list is ordered by."""
        return pattern.support

    def missing(self) -> list[Pattern]:
        """Mines the top k, and returns what the tick lacks of it. Call this before `faults`."""
        for threshold in self._thresholds():
            try:
                self.top, self.threshold = self._closure.top(threshold), threshold
            except TooManyCandidatesError:
                self.unfinished = f"AprioriAll at support {threshold:,}"
                break
            if len(self.top) >= self._query.top:
                break
        self._matcher.supports |= self.top
        published = {steps_of(pattern.steps) for pattern in self._tick.patterns}
        return listed({steps: support for steps, support in self.top.items() if steps not in published})

    def faults(self, pattern: Pattern) -> Iterator[Fault]:
        """What is wrong with one well-formed pattern."""
        steps = steps_of(pattern.steps)
        if not admits(self._query, steps):
            yield Extra(steps=pattern.steps, support=pattern.support, reason="not admitted")
            return
        counted = self._matcher.support(steps)
        if counted != pattern.support:
            yield Miscounted(steps=pattern.steps, support=pattern.support, counted=counted)
        if steps not in self.top and (reason := self._outside_top(steps, counted)):
            yield Extra(steps=pattern.steps, support=pattern.support, reason=reason)

    def _thresholds(self) -> Iterator[int]:
        """From the lowest listed support down to the lowest that the tick vouches for.

        An honest tick of k patterns ends at the first. Going down by degrees finds a dropped pattern long
        before `min_support`, where there may be too many candidates to find anything.
        """
        tick, floor = self._tick, self._least_support
        if not tick.complete:
            if tick.exact_above is None:
                raise UncheckedError("the tick is incomplete but has no exact_above, so it promises nothing")
            floor = max(floor, tick.exact_above + 1)
        threshold = min([self._closure.customers, *(pattern.support for pattern in tick.patterns)])
        while threshold > floor:
            yield threshold
            threshold -= max(1, threshold // 5)
        yield floor

    def _outside_top(self, steps: Steps, support: int) -> Reason | None:
        """Why a pattern that mining did not yield should not be listed, if there is a reason."""
        if support < self._least_support:
            return "not admitted"
        past_k = len(self.top) >= self._query.top and support < min(self.top.values())
        if self.threshold is not None and support >= self.threshold and not past_k:
            return "not closed"
        if past_k and self._tick.complete:
            return "below the top k"
        try:
            return None if self._closure.is_closed(steps) else "not closed"
        except TooManyCandidatesError:
            self.unfinished = f"proving a pattern of support {support:,} closed"
            return None
