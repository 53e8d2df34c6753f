"""Explains patterns on a snapshot. Each call blocks until done, and changes nothing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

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
from seqtide.explaining.supporters import Match, Supporters, earliest, least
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
    return Explainer(snapshot, question.limits).explain([question])[0]


def what_next(snapshot: Snapshot, question: WhatNext) -> Outlook:
    return Explainer(snapshot, question.limits).what_next([question])[0]


class _Counted(NamedTuple):
    outlook: Outlook
    funnel: list[int]
    chance: Chance | None


class Explainer:
    """Answers questions that have the same `limits`. Those asked together share their passes over the horizon."""

    def __init__(self, snapshot: Snapshot, limits: Limits) -> None:
        self._snapshot, self._horizon, self._limits = snapshot, snapshot.horizon, limits
        self._horizon.items.ids  # noqa: B018 - so many look-ups pay for this index of the names.
        self._chances = snapshot.chances(limits)
        self._matcher = self._chances.matcher

    def explain(self, questions: Sequence[Question]) -> list[Explanation]:
        self._matcher.expect([self._matcher.ids(question.steps) for question in questions])
        return list(map(self._explanation, questions, self._count(questions)))

    def what_next(self, questions: Sequence[WhatNext]) -> list[Outlook]:
        return [counted.outlook for counted in self._count(questions)]

    def _count(self, questions: Sequence[WhatNext]) -> Iterator[_Counted]:
        listed = list(map(self._comes_next, questions))
        patterns = [
            [*question.steps, *last]
            for question, items in zip(questions, listed, strict=True)
            for last in ([], *([[self._horizon.items.names[item]]] for item in items))
        ]
        chances = iter(self._chances.of(patterns))
        funnels = self._matcher.funnels([self._matcher.ids(question.steps) for question in questions])
        for question, items, funnel in zip(questions, listed, funnels, strict=True):
            support, own = funnel[-1] if funnel else self._horizon.customer_count, next(chances)
            following = [self._next(item, count, support, next(chances)) for item, count in items.items()]
            yield _Counted(self._outlook(question, support, following), funnel, own)

    def _comes_next(self, question: WhatNext) -> dict[int, int]:
        """The ids of the items to list, in order, each with its support as one more step."""
        if not question.next:
            return {}
        items = self._horizon.items
        supports = self._matcher.next_items(self._matcher.ids(question.steps))
        taken = question.items if question.distinct else set()
        supports[list(items.find({*question.exclude, *taken}).values())] = 0
        found = np.flatnonzero(supports)
        is_by_ratio = question.next_by == "ratio" and question.steps
        order = self._ratio_order(question.steps, found) if is_by_ratio else -supports[found]
        listed = found[least(question.next, order, found, items.names)]
        return dict(zip(listed.tolist(), supports[listed].tolist(), strict=True))

    def _ratio_order(self, steps: list[list[str]], items: Numbers) -> Numbers:
        """Least for the highest ratio. Those that stand out lead, since 1 where 0.01 were expected is luck."""
        observed, expected, score = (column[items] for column in self._chances.next(steps))
        ratio = np.divide(observed, expected, out=np.zeros(len(items)), where=expected > 0).round(6)
        is_likelier = (ratio > 1) & (score >= self._chances.bar)
        _, place = np.unique(-ratio, return_inverse=True)
        return place + len(items) * ~is_likelier

    def _next(self, item: int, support: int, before: int, chance: Chance | None) -> Next:
        confidence = support / before
        lift = confidence * self._horizon.customer_count / self._chances.item_supports[item]
        return Next(
            item=self._horizon.items.names[item],
            support=support,
            confidence=round(confidence, 6),
            observed=chance and chance.observed,
            expected=chance and chance.expected,
            stands_out=chance and chance.score >= self._chances.bar,
            lift=None if self._limits.limited else round(lift, 6),
        )

    def _outlook(self, question: WhatNext, support: int, following: list[Next]) -> Outlook:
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
            next=following,
            note=self._note(question),
        )

    def _explanation(self, question: Question, counted: _Counted) -> Explanation:
        """A supporter's match is the one that ends first, with each earlier step as late as it can be."""
        outlook, funnel, chance = counted
        supporters = self._horizon.adapt(Supporters)(self._matcher, self._matcher.ids(question.steps))
        return Explanation(
            **dict(outlook),
            id=pattern_id(question.steps),
            funnel=funnel,
            observed=chance and chance.observed,
            expected=chance and chance.expected,
            tc=[self._horizon.tc(step) for step in question.steps],
            ts=[self._earliest(step, question.pairs) for step in question.steps],
            median_seconds=(supporters.median_waits() / SECOND).tolist(),
            samples=list(map(self._sample, supporters.latest(question.samples))),
        )

    def _earliest(self, step: list[str], count: int) -> list[tuple[str, int]]:
        if not count:
            return []
        holders = self._horizon.adapt(earliest)(self._horizon, step, count)
        return [(holder.customer, holder.place) for holder in holders]

    def _sample(self, match: Match) -> Sample:
        transactions = [
            Transaction(time=moment(time), items=sorted(self._horizon.items.names[basket]))
            for time, basket in zip(match.times, match.baskets, strict=True)
        ]
        return Sample(customer=match.customer, transactions=transactions)

    def _note(self, question: WhatNext) -> str | None:
        items = [item for step in question.steps for item in step]
        for item in items:
            if not self._horizon.tc([item]):
                return no_such_item(self._horizon, item)
        if question.distinct and len(set(items)) < len(items):
            return "These steps hold an item twice, so no list under --distinct has them."
        return None
