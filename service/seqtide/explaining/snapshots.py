"""The horizons of a file that questions are asked about."""

from collections.abc import Iterator

import numpy as np

from seqtide.errors import InputError
from seqtide.events import Events
from seqtide.explaining.question import Period
from seqtide.ticker.segment import Snapshot
from seqtide.units import iso, micros, moment
from seqtide.window.horizon import Horizon


def snapshots(events: Events, period: Period, window_count: int = 1) -> Iterator[Snapshot]:
    """One for each segment, by name. Raises InputError if the period holds no event."""
    first, last = int(events.time.min()), int(events.time.max())
    start = micros(period.start) if period.start else first
    end = micros(period.end) if period.end else last + 1
    if not ((start <= events.time) & (events.time < end)).any():
        raise InputError(
            f"no event lies between --start and --end; they run from {iso(moment(first))} to {iso(moment(last))}"
        )
    for name, part in events.segments_by_name():
        yield snapshot(name, part, start, end, window_count)


def snapshot(segment: str | None, events: Events, start: int, end: int, window_count: int) -> Snapshot:
    """Those of one segment's `events` that lie in `[start, end)`."""
    inside = (start <= events.time) & (events.time < end)
    if not inside.all():
        events = events.take(np.flatnonzero(inside))
    return Snapshot(segment, start, end, Horizon.of(events) if len(events) else Horizon(), window_count)
