"""The second opinion on a tick: what other code makes of the same events, and where the two differ."""

from collections.abc import Iterator

import numpy as np

from seqtide.apriori.admission import matcher_for
from seqtide.apriori.database import sort_phase
from seqtide.apriori.matcher import Matcher
from seqtide.apriori.spelling import Steps, steps_of
from seqtide.errors import UncheckedError
from seqtide.events import Events
from seqtide.patterns import Pattern, Tick
from seqtide.reconcile.by_score import ScoreCheck
from seqtide.reconcile.by_support import SupportCheck
from seqtide.reconcile.report import Differences, Extra, Fault, Miscounted, Misstated, Total
from seqtide.settings import Candidates, Query
from seqtide.units import micros


def compare(events: Events, tick: Tick, limit: Candidates | None = None) -> Differences:
    """Check `tick` against those of `events` that lie in its horizon. They must all be of its segment.

    Raises UncheckedError if the check could not be finished and the part that was done found no difference.
    A result that `agrees` is therefore always as full a check as the tick's rank allows.
    """
    if (query := tick.query) is None:
        raise UncheckedError(
            "the tick does not say which query it answers; check one that a worker published"
        )
    inside = (micros(tick.start) <= events.time) & (events.time < micros(tick.end))
    database = sort_phase(events.take(np.flatnonzero(inside)))
    matcher = matcher_for(database, query)
    check: SupportCheck | ScoreCheck
    if query.rank == "support":
        least_support = query.least_support(database.customers)
        check = SupportCheck(matcher, tick, query, least_support, (limit or Candidates()).max_candidates)
    else:
        check = ScoreCheck(database, matcher, tick, query)
    missing = check.missing()
    faults = list(_listed_faults(tick, check, matcher))
    if query.cohort is not None and query.track:  # The cohort's item may be tracked, though never listed.
        matcher = matcher_for(database, query.model_copy(update={"cohort": None}))
    faults += _tracked_faults(tick, query, matcher)
    order = [(-check.merit(pattern), pattern.steps) for pattern in tick.patterns]
    differences = Differences(
        customers=Total(published=tick.customers, counted=database.customers),
        transactions=Total(published=tick.transactions, counted=len(database.owner)),
        sides=check.sides,
        missing=missing,
        extra=[fault for fault in faults if isinstance(fault, Extra)],
        miscounted=[fault for fault in faults if isinstance(fault, Miscounted)],
        misstated=[fault for fault in faults if isinstance(fault, Misstated)],
        in_order=order == sorted(order),
        threshold=check.threshold,
    )
    if check.unfinished and differences.agrees:
        raise UncheckedError(
            f"{check.unfinished} needs too many candidates; given the memory, raise --max-candidates"
        )
    return differences


def _listed_faults(tick: Tick, check: SupportCheck | ScoreCheck, matcher: Matcher) -> Iterator[Fault]:
    seen: set[Steps] = set()
    for pattern in tick.patterns:
        steps = steps_of(pattern.steps)
        if not _is_well_formed(pattern.steps):
            yield Extra(steps=pattern.steps, support=pattern.support, reason="malformed")
        elif steps in seen:
            yield Extra(steps=pattern.steps, support=pattern.support, reason="repeated")
        else:
            yield from check.faults(pattern)
            yield from _funnel_faults(pattern, matcher)
        seen.add(steps)


def _funnel_faults(pattern: Pattern, matcher: Matcher) -> Iterator[Misstated]:
    if pattern.funnel is None:
        return
    funnel = _funnel(steps_of(pattern.steps), matcher)
    if pattern.funnel != funnel:
        yield Misstated(steps=pattern.steps, measure="funnel", published=pattern.funnel, counted=funnel)


def _tracked_faults(tick: Tick, query: Query, matcher: Matcher) -> Iterator[Misstated]:
    """Each pattern that the query tracks must be there, unless the tick was cut to fit a message."""
    published = {steps_of(tracked.steps): tracked for tracked in tick.tracked or []}
    asked = map(steps_of, query.track if tick.complete else ())
    for steps in dict.fromkeys([*published, *asked]):
        funnel, tracked = _funnel(steps, matcher), published.get(steps)
        for measure, counted in (("support", funnel[-1] if funnel else 0), ("funnel", funnel)):
            if (said := getattr(tracked, measure, None)) != counted:
                yield Misstated(steps=steps, tracked=True, measure=measure, published=said, counted=counted)


def _funnel(steps: Steps, matcher: Matcher) -> list[int]:
    return [matcher.support(steps[:length]) for length in range(1, len(steps) + 1)]


def _is_well_formed(steps: list[list[str]]) -> bool:
    return bool(steps) and all(step and step == sorted(set(step)) for step in steps)
