"""The span and pace of events, and a window that fits them."""

from datetime import timedelta

import numpy as np

from seqtide.events import Events
from seqtide.inspecting.findings import Pace
from seqtide.settings import Windows
from seqtide.units import moment, parse_duration

_LENGTHS = ["1s", "5s", "10s", "30s", "1m", "5m", "15m", "1h", "6h", "1d", "7d", "30d"]
_WAITS = 4
"""A horizon holds this many of a customer's usual waits, so a pattern of five steps."""
_EVENTS = 2_000
"""It also holds this many events, so that supports are not all 1 and 2."""
_MOST_TICKS = 200
"""More would not be read, from a file."""
_NEAR = 0.9
"""7d will do for 7.3 days, rather than 30d."""
_SAMPLED_EVENTS = 1_000_000


def pace(events: Events) -> Pace:
    start, end = moment(int(events.time.min())), moment(int(events.time.max()))
    return Pace(start=start, end=end, events=len(events), median_wait=_median_wait(events))


def window_length(found: Pace, *, finite: bool) -> str:
    """The shortest round length for which the default number of windows makes a useful horizon."""
    span = found.end - found.start
    horizon = max(_WAITS * (found.median_wait or timedelta(0)), span * min(1, _EVENTS / found.events))
    ideal = min(horizon, span) / Windows().window_count
    if finite:
        ideal = max(ideal, span / _MOST_TICKS)
    return next((length for length in _LENGTHS if parse_duration(length) >= _NEAR * ideal), _LENGTHS[-1])


def _median_wait(events: Events) -> timedelta | None:
    """Of whole histories, of as many customers as have about `_SAMPLED_EVENTS` events."""
    sampled = events.customer % (len(events) // _SAMPLED_EVENTS + 1) == 0
    customer, time = events.customer[sampled], events.time[sampled]
    order = np.lexsort((time, customer))
    waits = np.diff(time[order])[np.diff(customer[order]) == 0]
    return timedelta(microseconds=int(np.median(waits[waits > 0]))) if waits.any() else None
