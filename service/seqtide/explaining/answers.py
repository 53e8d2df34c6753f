"""Answers questions about a snapshot. Each call blocks until done, and changes nothing."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np

from seqtide.errors import InputError
from seqtide.events import Events
from seqtide.explaining.question import (
    Explanation,
    FileQuestion,
    Next,
    Outlook,
    Question,
    Sample,
    Transaction,
    WhatNext,
)
from seqtide.explaining.timeline import Numbers, Timeline, least
from seqtide.ticker.measures import pattern_id
from seqtide.ticker.segment import Snapshot
from seqtide.units import SECOND, iso, micros, moment
from seqtide.window.horizon import Horizon


def explain_events(events: Events, question: FileQuestion) -> Iterator[Explanation]:
    """One explanation for each segment, by name. Raises InputError if the period holds no event."""
    first, last = int(events.time.min()), int(events.time.max())
    start = micros(question.start) if question.start else first
    end = micros(question.end) if question.end else last + 1
    if not ((start <= events.time) & (events.time < end)).any():
        raise InputError(
            f"no event lies between --start and --end; they run from {iso(moment(first))} to {iso(moment(last))}"
        )
    for name, part in events.segments_by_name():
        yield explain(snapshot(name, part, start, end), question)


def snapshot(segment: str | None, events: Events, start: int, end: int) -> Snapshot:
    """Those of one segment's `events` that lie in `[start, end)`."""
    inside = events.take(np.flatnonzero((start <= events.time) & (events.time < end)))
    return Snapshot(segment, start, end, Horizon.of(inside) if len(inside) else Horizon())


def what_next(snapshot: Snapshot, question: WhatNext) -> Outlook:
    timeline, _, ends = _match(snapshot, question)
    return _outlook(snapshot, question, timeline, ends)


def explain(snapshot: Snapshot, question: Question) -> Explanation:
    """A supporter's match is the one that ends first, with each earlier step as late as it can be."""
    timeline, holding, ends = _match(snapshot, question)
    matches = [timeline.firsts(ends[-1])]
    for earlier in reversed(ends[:-1]):
        matches.insert(0, timeline.latest_before(earlier, matches[0]))
    times = [timeline.time[step] for step in matches]
    latest = timeline.least(question.samples, matches[-1], -times[-1])
    samples = [
        Sample(
            customer=customer,
            transactions=[
                Transaction(time=moment(int(timeline.time[step[at]])), items=timeline.basket(step[at]))
                for step in matches
            ],
        )
        for at, customer in zip(latest, timeline.names(matches[-1][latest]), strict=True)
    ]
    return Explanation(
        **dict(_outlook(snapshot, question, timeline, ends)),
        id=pattern_id(question.steps),
        funnel=[len(timeline.firsts(step)) for step in ends],
        tc=list(map(len, holding)),
        ts=[timeline.places(ts[timeline.least(question.pairs, ts, timeline.time[ts])]) for ts in holding],
        median_seconds=[float(np.median(b - a)) / SECOND for a, b in pairwise(times) if len(a)],
        samples=samples,
    )


def _match(snapshot: Snapshot, question: WhatNext) -> tuple[Timeline, list[Numbers], list[Numbers]]:
    """For each step: its TS, and the transactions at which the pattern up to it can end."""
    timeline = Timeline(snapshot.horizon, None if question.max_gap is None else micros(question.max_gap))
    holding = list(map(timeline.holding, question.steps))
    return timeline, holding, list(accumulate(holding, timeline.following))


def _outlook(snapshot: Snapshot, question: WhatNext, timeline: Timeline, ends: list[Numbers]) -> Outlook:
    horizon = snapshot.horizon
    items, customers = horizon.items, horizon.customer_count
    if ends:
        support = len(timeline.firsts(ends[-1]))
        later = timeline.following(ends[-1], timeline.histories(ends[-1]))
    else:
        support, later = customers, np.arange(len(timeline.time))
    supports = timeline.supports(later)
    supports[[items.ids[name] for name in question.exclude if name in items.ids]] = 0
    found, listed = np.flatnonzero(supports), []
    for item in found[least(question.next, -supports[found], found, items.names)]:
        name, confidence = items.names[item], int(supports[item]) / support
        lift = confidence * customers / len(timeline.firsts(timeline.holding([name])))
        listed.append(
            Next(item=name, support=supports[item], confidence=round(confidence, 6), lift=round(lift, 6))
        )
    absent = [name for step in question.steps for name in step if not horizon.tc([name])]
    return Outlook(
        segment=snapshot.segment,
        start=moment(snapshot.start),
        end=moment(snapshot.end),
        customers=customers,
        steps=question.steps,
        max_gap=question.max_gap,
        support=support,
        next=listed,
        note=f"No transaction holds {absent[0]!r}." if absent else None,
    )
