"""Closes windows as time moves on, for all the segments that share a clock."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.events import Events, concatenate
from seqtide.patterns import Tick
from seqtide.settings import Mining, Query
from seqtide.ticker.segment import Segment
from seqtide.units import micros

_BATCH = 4_096
"""Smaller batches of events are joined before they are interned, since each call has a fixed cost."""
_REPLAY_EVENTS = 65_536


class Added(NamedTuple):
    late: int
    expired: NDArray[np.intp]
    """The rows that came too late for any tick."""


class Ticker:
    """Window w is `[origin + w t, origin + (w + 1) t)`. A stream without segments is the segment None."""

    def __init__(self, settings: Mining) -> None:
        self.count = settings.window_count
        self.open: int | None = None
        """The first window that has not closed; None until there is a watermark."""
        self.mine_from: int | None = None
        """Windows before this one close without a tick. Recovery sets it."""
        self.segments: dict[str | None, Segment] = {}
        self._query, self._admit = Query.of(settings), settings.admit_segments
        self._length, self._origin = micros(settings.window_length), micros(settings.window_origin)
        self._batches: list[Events] = []
        self._batched = 0

    def window(self, time: int) -> int:
        return (time - self._origin) // self._length

    def start(self, window: int) -> int:
        return self._origin + window * self._length

    def add(self, events: Events) -> Added:
        """Take events in any order."""
        added = Added(0, np.empty(0, np.intp))
        if not len(events):
            return added
        if self.open is not None and events.time.min() < self.start(self.open):
            expired, late = self._classify(events)
            added = Added(int(np.count_nonzero(late)), np.flatnonzero(expired))
        self._batches.append(events)
        self._batched += len(events)
        if self._batched >= _BATCH + 64 * len(self.segments):
            self.settle()
        return added

    def settle(self) -> None:
        """Hand the events taken so far to their segments."""
        batches, self._batches, self._batched = self._batches, [], 0
        for name, events in concatenate(batches).by_segment() if batches else ():
            expired, late = self._classify(events)
            usable = (events.size > 0) & ~expired
            if name is None or name in self.segments or usable.any():
                segment = self.segment(name)
                segment.late += int(np.count_nonzero(late))
                segment.expired += int(np.count_nonzero(expired))
                events = events if usable.all() else events.take(np.flatnonzero(usable))
                segment.horizon.add(events, (events.time - self._origin) // self._length)

    def segment(self, name: str | None) -> Segment:
        if name not in self.segments:
            self._admit(len(self.segments) + 1)
            self.segments[name] = Segment(name, self._query)
        return self.segments[name]

    def advance(self, watermark: int) -> Iterator[Tick]:
        """Close the windows that end by `watermark`. Each tick is mined when the iterator reaches it."""
        target = self.window(watermark)
        if self.open is not None and self.open >= target:
            return
        self.settle()
        if self.open is None:
            self.open = min([target, *self._waiting()])
        while True:
            if not any(segment.horizon.windows for segment in self.segments.values()):
                self.open = max(self.open, min([target, *self._waiting()]))
            if self.open == target:
                return
            newest, self.open = self.open, self.open + 1
            yield from self._close(newest - self.count + 1, newest)

    def flush(self) -> Iterator[Tick]:
        """Close the windows through the newest event's."""
        self.settle()
        if waiting := self._waiting():
            yield from self.advance(self.start(max(waiting) + 1))

    def replay(self, events: Events) -> Iterator[Tick]:
        """The ticks of a finite stream, fed in time order so that only about one horizon is interned at once."""
        rank = np.empty(len(events), np.intp)
        rank[np.argsort(events.time, kind="stable")] = np.arange(len(events))
        for _, part in events.split(rank // _REPLAY_EVENTS):
            yield from self.advance(int(part.time.min()))
            self.add(part)
        yield from self.flush()

    def _close(self, oldest: int, newest: int) -> Iterator[Tick]:
        for name in sorted(self.segments, key=str):
            segment, horizon = self.segments[name], self.segments[name].horizon
            was_empty = not horizon.windows
            horizon.slide(oldest, newest)
            if (horizon.windows or not was_empty) and (self.mine_from is None or newest >= self.mine_from):
                yield segment.tick(self.start(oldest), self.start(newest + 1))
            horizon.free_names()
            if name is not None and not horizon.windows and not horizon.waiting:
                del self.segments[name]

    def _waiting(self) -> list[int]:
        return [window for segment in self.segments.values() for window in segment.horizon.waiting]

    def _classify(self, events: Events) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which events are expired, and which are late."""
        if self.open is None:
            return np.zeros(len(events), bool), np.zeros(len(events), bool)
        closed = (events.size > 0) & (events.time < self.start(self.open))
        expired = closed & (events.time < self.start(self.open - self.count + 1))
        return expired, closed & ~expired
