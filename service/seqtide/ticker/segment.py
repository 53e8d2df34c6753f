"""One stream's horizon, and the ticks that report on it."""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from seqtide.events import Events
from seqtide.mining.miner import Miner
from seqtide.patterns import Tick
from seqtide.settings import Query, flag
from seqtide.ticker.measures import Trend
from seqtide.units import moment, spell_duration
from seqtide.window.horizon import Horizon


class Snapshot(NamedTuple):
    """A segment's horizon over `[start, end)`, which no later event or slide changes."""

    segment: str | None
    start: int
    end: int
    horizon: Horizon


class Segment:
    def __init__(self, name: str | None, query: Query) -> None:
        self.name = name
        self.horizon = Horizon()
        self.miner = Miner(query)
        self._trend = Trend()
        self.late = 0
        self.expired = 0
        self._covered: tuple[int, int] | None = None
        self._snapshot: Snapshot | None = None

    def snapshot(self) -> Snapshot | None:
        """What the last tick was mined from, if there was one. Copied at most once a tick."""
        if self._snapshot is None and self._covered:
            self._snapshot = Snapshot(self.name, *self._covered, self.horizon.frozen())
        return self._snapshot

    def tick(self, start: int, end: int, windowed: bool = True) -> Tick:
        """Mine the horizon as it stands."""
        self._covered, self._snapshot = (start, end), None
        horizon, query = self.horizon, self.miner.query
        answer = self.miner.mine(horizon)
        patterns, left = self._trend.measure(answer, horizon.customer_count, compare=windowed)
        exact_above = answer.exact_above
        note = None
        if exact_above is not None:
            note = (
                f"Too many patterns share support {exact_above:,}, or the search ran out of budget; "
                "lower --max-length, or raise --min-support, --max-patterns or --budget."
            )
        elif not patterns:
            note = _why_empty(horizon, query, timedelta(microseconds=end - start) if windowed else None)
        tick = Tick(
            segment=self.name,
            start=moment(start),
            end=moment(end),
            customers=horizon.customer_count,
            transactions=horizon.transaction_count,
            complete=exact_above is None,
            exact_above=exact_above,
            patterns=patterns,
            left=left,
            note=note,
            late=self.late,
            expired=self.expired,
            query=query,
        )
        self.late = self.expired = 0
        return tick


def whole(events: Events, query: Query) -> Iterator[Segment]:
    """Each segment of `events`, by name, with all its events in the horizon."""
    for name, part in events.segments_by_name():
        segment = Segment(name, query)
        segment.horizon = Horizon.of(part)
        yield segment


def whole_ticks(events: Events, query: Query) -> Iterator[Tick]:
    """One answer for each segment of `events`, from the first event to the last."""
    start, end = int(events.time.min()), int(events.time.max()) + 1
    return (segment.tick(start, end, windowed=False) for segment in whole(events, query))


def _why_empty(horizon: Horizon, query: Query, span: timedelta | None) -> str:
    if not horizon.customer_count:
        return "No events fall in this horizon."
    for setting in ("starts_with", "ends_with", "containing"):
        item = getattr(query, setting)
        if item is not None and not horizon.tc([item]):
            return f"No transaction holds {item!r}; check {flag(setting)}."
    returning = int(np.count_nonzero(horizon.customers.count >= query.min_length))
    facts = (
        f"{returning:,} of {horizon.customer_count:,} customers have {query.min_length} or more transactions"
    )
    facts += f" in {spell_duration(span)}" if span else ""
    if returning >= query.min_support:
        facts += f", but no {query.min_support:,} share a pattern that the query admits"
    return facts + ("; try a longer window or more windows." if span else "; try --min-length 1.")
