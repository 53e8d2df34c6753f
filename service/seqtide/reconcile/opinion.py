"""The second opinion on a tick: what AprioriAll makes of the same events, and where the two differ."""

from collections.abc import Iterator

import numpy as np

from seqtide.apriori.closure import Closure
from seqtide.apriori.database import sort_phase
from seqtide.apriori.room import TooManyCandidatesError
from seqtide.apriori.spelling import Steps, listed
from seqtide.errors import UncheckedError
from seqtide.events import Events
from seqtide.patterns import Pattern, Tick
from seqtide.reconcile.report import Differences, Extra, Miscounted, Reason, Total
from seqtide.settings import Candidates, Query
from seqtide.units import micros


def compare(events: Events, tick: Tick, limit: Candidates | None = None) -> Differences:
    """Check `tick` against those of `events` that lie in its horizon. They must all be of its segment.

    Raises UncheckedError if the check could not be finished and the part that was done found no difference.
    A result that `agrees` is therefore always a full check.
    """
    if tick.query is None:
        raise UncheckedError(
            "the tick does not say which query it answers; check one that a worker published"
        )
    inside = (micros(tick.start) <= events.time) & (events.time < micros(tick.end))
    database = sort_phase(events.take(np.flatnonzero(inside)))
    check = _Check(Closure(database, tick.query, (limit or Candidates()).max_candidates), tick, tick.query)
    check.mine()
    faults = list(check.faults())
    ranks = [(-pattern.support, pattern.steps) for pattern in tick.patterns]
    published = {_steps(pattern) for pattern in tick.patterns}
    differences = Differences(
        customers=Total(published=tick.customers, counted=database.customers),
        transactions=Total(published=tick.transactions, counted=len(database.owner)),
        missing=listed({steps: support for steps, support in check.top.items() if steps not in published}),
        extra=[fault for fault in faults if isinstance(fault, Extra)],
        miscounted=[fault for fault in faults if isinstance(fault, Miscounted)],
        in_order=ranks == sorted(ranks),
        threshold=check.threshold,
    )
    if check.unfinished and differences.agrees:
        raise UncheckedError(
            f"{check.unfinished} needs too many candidates; given the memory, raise --max-candidates"
        )
    return differences


def _steps(pattern: Pattern) -> Steps:
    return tuple(map(tuple, pattern.steps))


class _Check:
    """One tick's check, which goes on with what it can do when a part of it runs out of room."""

    def __init__(self, closure: Closure, tick: Tick, query: Query) -> None:
        self._closure, self._tick, self._query = closure, tick, query
        self.top: dict[Steps, int] = {}
        """The true top k, down to `threshold`."""
        self.threshold: int | None = None
        self.unfinished: str | None = None
        """The part that ran out of room."""

    def mine(self) -> None:
        for threshold in self._thresholds():
            try:
                self.top, self.threshold = self._closure.top(threshold), threshold
            except TooManyCandidatesError:
                self.unfinished = f"AprioriAll at support {threshold:,}"
                return
            if len(self.top) >= self._query.top:
                return

    def _thresholds(self) -> Iterator[int]:
        """From the lowest listed support down to the lowest that the tick vouches for.

        An honest tick of k patterns ends at the first. Going down by degrees finds a dropped pattern long
        before `min_support`, where there may be too many candidates to find anything.
        """
        tick, floor = self._tick, self._query.min_support
        if not tick.complete:
            if tick.exact_above is None:
                raise UncheckedError("the tick is incomplete but has no exact_above, so it promises nothing")
            floor = max(floor, tick.exact_above + 1)
        threshold = min([self._closure.customers, *(pattern.support for pattern in tick.patterns)])
        while threshold > floor:
            yield threshold
            threshold -= max(1, threshold // 5)
        yield floor

    def faults(self) -> Iterator[Extra | Miscounted]:
        """What is wrong with the listed patterns."""
        seen: set[Steps] = set()
        for pattern in self._tick.patterns:
            steps, reason = _steps(pattern), None
            if not steps or not all(step and step == sorted(set(step)) for step in pattern.steps):
                reason = "malformed"
            elif steps in seen:
                reason = "repeated"
            elif not self._closure.fits(steps):
                reason = "not admitted"
            else:
                counted = self.top.get(steps) or self._closure.support(steps)
                if counted != pattern.support:
                    yield Miscounted(steps=pattern.steps, support=pattern.support, counted=counted)
                if steps not in self.top:
                    reason = self._outside_top(steps, counted)
            if reason:
                yield Extra(steps=pattern.steps, support=pattern.support, reason=reason)
            seen.add(steps)

    def _outside_top(self, steps: Steps, support: int) -> Reason | None:
        """Why a pattern that mining did not yield should not be listed, if there is a reason."""
        if support < self._query.min_support:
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
