"""Events and a watermark in, ticks out. `mine`, the Python API and the worker all run this."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from seqtide.events import Events
from seqtide.mining.miner import Miner
from seqtide.patterns import Tick
from seqtide.settings import Query, Windows, flag
from seqtide.units import micros, moment, spell_duration
from seqtide.window.horizon import Horizon


class Ticker:
    """Slides a horizon over numbered windows. Window w is `[origin + w t, origin + (w + 1) t)`."""

    def __init__(self, windows: Windows, query: Query) -> None:
        self.horizon = Horizon()
        self.miner = Miner(query)
        self.count = windows.window_count
        self._length, self._origin = micros(windows.window_length), micros(windows.window_origin)
        self.open: int | None = None
        """The first window that has not closed; None until there is a watermark."""
        self.silent = True
        """Whether an empty horizon would go unreported: before the first event, and after an empty tick."""
        self.late = 0
        self.expired = 0

    def window(self, time: int) -> int:
        return (time - self._origin) // self._length

    def start(self, window: int) -> int:
        return self._origin + window * self._length

    def add(self, events: Events) -> NDArray[np.intp]:
        """Take events in any order. Returns the rows that came too late for any tick."""
        windows = (events.time - self._origin) // self._length
        usable = events.size > 0
        expired = np.empty(0, np.intp)
        if self.open is not None:
            expired = np.flatnonzero(usable & (windows <= self.open - self.count))
            usable[expired] = False
            self.expired += len(expired)
            self.late += int(np.count_nonzero(usable & (windows < self.open)))
        if not usable.all():
            events, windows = events.take(np.flatnonzero(usable)), windows[usable]
        self.horizon.add(events, windows)
        return expired

    def advance(self, watermark: int) -> Iterator[Tick]:
        """Close the windows that end by `watermark`. Each tick is mined when the iterator reaches it."""
        target = self.window(watermark)
        if self.open is None:
            self.open = min([target, *self.horizon.waiting])
        while self.open < target:
            if self.silent:
                self.open = max(self.open, min([target, *self.horizon.waiting]))
                if self.open == target:
                    return
            oldest = self.open - self.count + 1
            self.horizon.slide(oldest, self.open)
            self.open += 1
            self.silent = not self.horizon.windows
            tick = report(
                self.horizon, self.miner, self.start(oldest), self.start(self.open), self.late, self.expired
            )
            self.late = self.expired = 0
            yield tick

    def flush(self) -> Iterator[Tick]:
        """Close the windows through the newest event's."""
        if self.horizon.waiting:
            yield from self.advance(self.start(max(self.horizon.waiting) + 1))


def whole(events: Events, query: Query) -> Tick:
    """One answer for all of `events`, of which there is at least one."""
    horizon = Horizon()
    horizon.add(events, np.zeros(len(events), np.int64))
    horizon.slide(0, 0)
    return report(horizon, Miner(query), int(events.time.min()), int(events.time.max()) + 1, windowed=False)


def report(
    horizon: Horizon,
    miner: Miner,
    start: int,
    end: int,
    late: int = 0,
    expired: int = 0,
    windowed: bool = True,
) -> Tick:
    patterns, exact_above = miner.mine(horizon)
    note = None
    if exact_above is not None:
        note = (
            f"Too many patterns share support {exact_above:,} or the search ran out of budget; "
            "lower --max-length, or raise --min-support, --max-patterns or --budget."
        )
    elif not patterns:
        note = _why_empty(horizon, miner.query, timedelta(microseconds=end - start) if windowed else None)
    return Tick.model_validate(
        {
            "start": moment(start),
            "end": moment(end),
            "customers": horizon.customer_count,
            "transactions": horizon.transaction_count,
            "complete": exact_above is None,
            "exact_above": exact_above,
            "patterns": [{"steps": steps, "support": -support} for support, steps in patterns],
            "note": note,
            "late": late,
            "expired": expired,
            "query": miner.query,
        }
    )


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
