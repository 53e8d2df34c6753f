"""Events whose windows are far ahead. They wait here, where they add nothing to the cost of a tick."""

from collections.abc import Iterator
from heapq import heappop, heappush

import numpy as np
from numpy.typing import NDArray

from seqtide.events import Events

_SHELF_WINDOWS = 64
"""Windows are shelved together, since handing events to a segment has a fixed cost."""


class Backlog:
    def __init__(self) -> None:
        self.occurrences = 0
        self._shelves: dict[int, list[Events]] = {}
        self._first_windows: dict[int, int] = {}
        self._order: list[int] = []
        """A heap of the shelves' numbers."""

    @property
    def first_window(self) -> int | None:
        return self._first_windows[self._order[0]] if self._order else None

    def keep_far(self, events: Events, windows: NDArray[np.int64], open_window: int | None) -> Events | None:
        """Keep the events that are far ahead of `open_window`, and return the others. None is before all."""
        shelves = windows // _SHELF_WINDOWS
        is_near = np.zeros(len(events), bool) if open_window is None else shelves <= _last_near(open_window)
        if is_near.all():
            return events
        far = np.flatnonzero(~is_near & (events.size > 0))
        far = far[np.argsort(windows[far], kind="stable")]
        _, starts = np.unique(shelves[far], return_index=True)
        parts = events.take(far).split(shelves[far])
        for (shelf, part), first in zip(parts, windows[far[starts]].tolist(), strict=True):
            if shelf not in self._shelves:
                heappush(self._order, shelf)
            self._shelves.setdefault(shelf, []).append(part)
            self._first_windows[shelf] = min(first, self._first_windows.get(shelf, first))
            self.occurrences += len(part.item)
        return events.take(np.flatnonzero(is_near)) if is_near.any() else None

    def release(self, open_window: int) -> Iterator[Events]:
        """Give up the events that `open_window` has come near."""
        while self._order and self._order[0] <= _last_near(open_window):
            shelf = heappop(self._order)
            del self._first_windows[shelf]
            for events in self._shelves.pop(shelf):
                self.occurrences -= len(events.item)
                yield events


def _last_near(open_window: int) -> int:
    """The open window's shelf and the next are near."""
    return open_window // _SHELF_WINDOWS + 1
