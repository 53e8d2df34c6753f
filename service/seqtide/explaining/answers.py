"""Explains patterns on a snapshot. Each call blocks until done, and changes nothing."""

from collections.abc import Iterator
from functools import cached_property, partial
from heapq import nsmallest

import numpy as np
from numpy.typing import NDArray

from seqtide.events import Events
from seqtide.explaining.items import no_such_item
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
from seqtide.explaining.snapshots import snapshots
from seqtide.ranks.chance import Chance
from seqtide.settings import Limits
from seqtide.ticker.measures import pattern_id
from seqtide.ticker.segment import Snapshot
from seqtide.units import SECOND, moment

Numbers = NDArray[np.int64]


def explain_events(events: Events, question: FileQuestion) -> Iterator[Explanation]:
    """One explanation for each segment, by name. Raises InputError if the period holds no event."""
    return (explain(snapshot, question) for snapshot in snapshots(events, question, question.window_count))


def explain(snapshot: Snapshot, question: Question) -> Explanation:
    return Explainer(snapshot, question.limits).explain(question)


def what_next(snapshot: Snapshot, question: WhatNext) -> Outlook:
    return Explainer(snapshot, question.limits).what_next(question)


class Explainer:
    """Answers any number of questions that have the same `limits`."""

    def __init__(self, snapshot: Snapshot, limits: Limits) -> None:
        self._snapshot, self._horizon, self._limits = snapshot, snapshot.horizon, limits
        self._chances = snapshot.chances(limits)
        self._matcher = self._chances.matcher

    def explain(self, question: Question) -> Explanation:
        """A supporter's match is the one that ends first, with each earlier step as late as it can be."""
        steps = self._matcher.ids(question.steps)
        who, times = self._matcher.matches(steps)
        latest = _least(question.samples, -times[:, -1], who, self._horizon.customers.names)
        outlook = self._outlook(question, len(who))
        (chance,) = self._chances.of([question.steps])
        waits = np.median(np.diff(times), axis=0) / SECOND if len(who) else np.empty(0)
        return Explanation(
            **dict(outlook),
            id=pattern_id(question.steps),
            funnel=self._matcher.funnels([steps])[0],
            observed=chance and chance.observed,
            expected=chance and round(chance.expected, 6),
            tc=[self._horizon.tc(step) for step in question.steps],
            ts=[self._earliest(step, question.pairs) for step in question.steps],
            median_seconds=waits.tolist(),
            samples=[self._sample(int(who[at]), times[at].tolist()) for at in latest],
        )

    def what_next(self, question: WhatNext) -> Outlook:
        if not question.steps:
            return self._outlook(question, self._horizon.customer_count)
        (funnel,) = self._matcher.funnels([self._matcher.ids(question.steps)])
        return self._outlook(question, funnel[-1])

    def _outlook(self, question: WhatNext, support: int) -> Outlook:
        return Outlook(
            segment=self._snapshot.segment,
            start=moment(self._snapshot.start),
            end=moment(self._snapshot.end),
            customers=self._horizon.customer_count,
            steps=question.steps,
            max_gap=question.max_gap,
            max_span=question.max_span,
            consecutive=question.consecutive or None,
            distinct=question.distinct or None,
            collapse_repeats=question.collapse_repeats or None,
            exclude=list(question.exclude) or None,
            support=support,
            next=self._next(question, support) if support and question.next else [],
            note=self._note(question),
        )

    def _next(self, question: WhatNext, support: int) -> list[Next]:
        items, steps = self._horizon.items, question.steps
        supports = self._matcher.next_items(self._matcher.ids(steps)).copy()
        taken = question.items if question.distinct else set()
        supports[list(items.find({*question.exclude, *taken}).values())] = 0
        chances = self._chances.next(steps) if steps else {}
        found = np.flatnonzero(supports)
        if question.next_by == "ratio" and steps:
            listed = nsmallest(question.next, found.tolist(), partial(self._by_ratio, chances))
        else:
            listed = found[_least(question.next, -supports[found], found, items.names)].tolist()
        return [self._following(x, int(supports[x]), support, chances.get(items.names[x])) for x in listed]

    def _by_ratio(self, chances: dict[str, Chance], item: int) -> tuple[bool, float, str]:
        """Those that stand out as likelier come first: one customer where 0.01 were expected is only luck."""
        name = self._horizon.items.names[item]
        observed, expected, score = chances.get(name, (0, 0, 0))
        ratio = round(observed / expected, 6) if expected else 0
        is_likelier = ratio > 1 and score >= self._chances.bar
        return not is_likelier, -ratio, name

    def _following(self, item: int, support: int, before: int, chance: Chance | None) -> Next:
        confidence = support / before
        lift = confidence * self._horizon.customer_count / self._item_supports[item]
        return Next(
            item=self._horizon.items.names[item],
            support=support,
            confidence=round(confidence, 6),
            observed=chance and chance.observed,
            expected=chance and round(chance.expected, 6),
            stands_out=chance and chance.score >= self._chances.bar,
            lift=None if self._limits.limited else round(lift, 6),
        )

    @cached_property
    def _item_supports(self) -> Numbers:
        return self._matcher.next_items([])

    def _earliest(self, step: list[str], count: int) -> list[tuple[str, int]]:
        if not count:
            return []
        who, time, place = self._horizon.holding(step)
        names = self._horizon.customers.names
        return [(names[who[at]], int(place[at])) for at in _least(count, time, who, names)]

    def _sample(self, customer: int, times: list[int]) -> Sample:
        names = self._horizon.items.names
        transactions = [
            Transaction(time=moment(time), items=sorted(names[self._matcher.basket(customer, time)]))
            for time in times
        ]
        return Sample(customer=self._horizon.customers.names[customer], transactions=transactions)

    def _note(self, question: WhatNext) -> str | None:
        items = [item for step in question.steps for item in step]
        for item in items:
            if not self._horizon.tc([item]):
                return no_such_item(self._horizon, item)
        if question.distinct and len(set(items)) < len(items):
            return "These steps hold an item twice, so no list under --distinct has them."
        return None


def _least(count: int, values: Numbers, ids: NDArray[np.integer], names: NDArray[np.object_]) -> list[int]:
    """The places of the `count` least `values`, in order. Ties go by the name of the id in that place."""
    if not (count := min(count, len(values))):
        return []
    near = np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
    return [int(row[2]) for row in nsmallest(count, zip(values[near], names[ids[near]], near, strict=True))]
