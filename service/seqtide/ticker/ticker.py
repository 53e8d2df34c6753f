"""Closes windows as time moves on, for all the segments that share a clock."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.events import Events, concatenate
from seqtide.patterns import Tick
from seqtide.settings import Mining
from seqtide.ticker.backlog import Backlog
from seqtide.ticker.segment import Segment
from seqtide.units import iso, micros, moment
from seqtide.window.horizon import Horizon

_BATCH = 4_096
"""Smaller batches of events are joined before they are interned, since each call has a fixed cost."""
_BATCH_PER_SEGMENT = 64
_REPLAY_EVENTS = 65_536
_EARLY_END = 0.2
"""Data ends early if more than this share of its last window is empty. Less is usual between two events."""


class Added(NamedTuple):
    late: int
    expired: NDArray[np.intp]
    """The rows that came too late for any tick."""


class Ticker:
    """Window w is `[origin + w t, origin + (w + 1) t)`. A stream without segments is the segment None."""

    def __init__(self, settings: Mining, elsewhere: Callable[[], Horizon] | None = None) -> None:
        """`elsewhere` makes horizons that hold their events outside this process. There is then no backlog."""
        self.count = settings.window_count
        self.open: int | None = None
        """The first window that has not closed; None until there is a watermark."""
        self.mine_from: int | None = None
        """Windows before this one close without a tick. Recovery sets it."""
        self.segments: dict[str | None, Segment] = {}
        self._settings, self._backlog = settings, Backlog()
        self._elsewhere = elsewhere
        self._newest: int | None = None
        """The time of the newest event."""
        self._length, self._origin = micros(settings.window_length), micros(settings.window_origin)
        self._batches: list[Events] = []
        self._batched = 0

    def window(self, time: int) -> int:
        return (time - self._origin) // self._length

    def start(self, window: int) -> int:
        return self._origin + window * self._length

    @property
    def occurrences(self) -> int:
        """All item occurrences held, in a horizon or waiting for one."""
        return self._backlog.occurrences + sum(segment.horizon.size for segment in self.segments.values())

    def first_waiting(self) -> int | None:
        """The oldest window with events that no tick has covered."""
        self.settle()
        windows = [window for segment in self.segments.values() for window in segment.horizon.waiting]
        return min(windows, default=self._backlog.first_window)

    def add(self, events: Events) -> Added:
        """Take events in any order."""
        added = Added(0, np.empty(0, np.intp))
        if not len(events):
            return added
        if self.open is not None and events.time.min() < self.start(self.open):
            expired, late = self._classify(events)
            added = Added(int(np.count_nonzero(late)), np.flatnonzero(expired))
        newest = int(events.time.max())
        self._newest = newest if self._newest is None else max(self._newest, newest)
        self._batches.append(events)
        self._batched += len(events)
        if self._batched >= _BATCH + _BATCH_PER_SEGMENT * len(self.segments):
            self.settle()
        return added

    def settle(self) -> None:
        """Hand the events taken so far to their segments, or to the backlog."""
        if not self._batches:
            return
        events, self._batches, self._batched = concatenate(self._batches), [], 0
        if self._elsewhere:
            self._deal(events)
        elif near := self._backlog.keep_far(events, self._windows(events), self.open):
            self._deal(near)

    def segment(self, name: str | None) -> Segment:
        if name not in self.segments:
            self.segments[name] = Segment(
                name, self._settings, self._elsewhere() if self._elsewhere else None
            )
        return self.segments[name]

    def advance(self, watermark: int) -> Iterator[Tick]:
        """Close the windows that end by `watermark`. Each tick is mined when the iterator reaches it."""
        target = self.window(watermark)
        while self.open is None or self.open < target:
            self.settle()
            self.open = self._next_to_tick(target)
            for events in self._backlog.release(self.open):
                self._deal(events)
            if self.open < target:
                newest, self.open = self.open, self.open + 1
                yield from self._close(newest - self.count + 1, newest)

    def flush(self, newest: int | None = None) -> Iterator[Tick]:
        """Close the windows through the one that holds `newest`, by default the newest event's time."""
        newest = self._newest if newest is None else newest
        if newest is None:
            return
        for tick in self.advance(self.start(self.window(newest) + 1)):
            yield with_early_end(tick, newest, self._length)

    def replay(self, events: Events) -> Iterator[Tick]:
        """The ticks of a finite stream, fed in time order so that only about one horizon is interned at once."""
        rank = np.empty(len(events), np.intp)
        rank[np.argsort(events.time, kind="stable")] = np.arange(len(events))
        for _, part in events.split(rank // _REPLAY_EVENTS):
            yield from self.advance(int(part.time.min()))
            self.add(part)
        yield from self.flush()

    def _deal(self, batch: Events) -> None:
        for name, events in batch.by_segment():
            expired, late = self._classify(events)
            usable = (events.size > 0) & ~expired
            if name is None or name in self.segments or usable.any():
                segment = self.segment(name)
                segment.late += int(np.count_nonzero(late))
                if name is None or segment.horizon.windows:  # Any other may never have a tick to count them.
                    segment.expired += int(np.count_nonzero(expired))
                events = events if usable.all() else events.take(np.flatnonzero(usable))
                segment.horizon.add(events, self._windows(events))
        if len(self.segments) > self._settings.max_segments:
            # Only segments that share a horizon count, but one crowded window can be refused before its tick.
            crowds = Counter(
                window for segment in self.segments.values() for window in segment.horizon.waiting
            )
            self._settings.admit_segments(max(crowds.values(), default=0))

    def _next_to_tick(self, target: int) -> int:
        """The open window or, while every horizon is empty, the next with events. At most `target`."""
        if self.open is not None and any(segment.horizon.windows for segment in self.segments.values()):
            return self.open
        first = self.first_waiting()
        window = target if first is None else min(first, target)
        return window if self.open is None else max(window, self.open)

    def _close(self, oldest: int, newest: int) -> Iterator[Tick]:
        due = [segment for segment in self.segments.values() if _has_events(segment, None, newest)]
        self._settings.admit_segments(sum(_has_events(segment, oldest, newest) for segment in due))
        for segment in sorted(due, key=lambda segment: segment.name or ""):
            segment.horizon.slide(oldest, newest)
            if self.mine_from is None or newest >= self.mine_from:
                yield from segment.ticks(self.start(oldest), self.start(newest + 1))
            segment.late = segment.expired = 0
            segment.horizon.free_names()
            if segment.name is not None and not segment.horizon.windows and not segment.horizon.waiting:
                del self.segments[segment.name]

    def _windows(self, events: Events) -> NDArray[np.int64]:
        return (events.time - self._origin) // self._length

    def _classify(self, events: Events) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which events are expired, and which are late."""
        if self.open is None:
            return np.zeros(len(events), bool), np.zeros(len(events), bool)
        closed = (events.size > 0) & (events.time < self.start(self.open))
        expired = closed & (events.time < self.start(self.open - self.count + 1))
        return expired, closed & ~expired


def _has_events(segment: Segment, oldest: int | None, newest: int) -> bool:
    """Whether it holds any in these windows. None is before all."""
    windows = chain(reversed(segment.horizon.windows), segment.horizon.waiting)
    return any((oldest is None or oldest <= window) and window <= newest for window in windows)


def with_early_end(tick: Tick, newest: int, window_length: int) -> Tick:
    """`tick`, with a note if the `newest` event of all leaves much of its last window empty."""
    empty = micros(tick.end) - newest
    # Events that all fall on a window's start are dates without a time of day.
    if not _EARLY_END * window_length < empty < window_length:
        return tick
    note = f"The data ends early, at {iso(moment(newest))}, so the last window is only partly filled."
    return tick.model_copy(update={"note": f"{tick.note} {note}" if tick.note else note})
