"""The places in the journal from which a replay can start. All before the one that is needed can be trimmed."""

from collections import deque
from typing import NamedTuple

from msgspec import msgpack

from seqtide.clock.state import ClockState
from seqtide.stream.journal import Mark

_PER_HORIZON = 32
"""Each mark holds a clock, so a horizon of many windows has a mark for several."""


class _Kept(NamedTuple):
    newest: int | None
    offsets: dict[int, int]
    encoded: bytes
    """The clock goes on changing, so the mark is a copy."""


class Marks:
    def __init__(self, mark: Mark, window_count: int) -> None:
        self._window_count, self._stride = window_count, max(1, window_count // _PER_HORIZON)
        self._marks = deque([_keep(mark)])
        self._newest = mark.newest
        """The newest window of any event."""

    def before_events(self, window: int, offset: int, clock: ClockState, open_window: int | None) -> None:
        """The record at `offset` has events up to `window`."""
        if self._newest is None or window // self._stride > self._newest // self._stride:
            self._marks.append(_keep(Mark(offset, clock, open_window, self._newest)))
        self._newest = window if self._newest is None else max(self._newest, window)

    def all_past(self, open_window: int | None) -> bool:
        """Whether every event so far has left the horizon."""
        return self._is_past(self._newest, open_window)

    def start_over(self, offset: int, clock: ClockState, open_window: int | None) -> None:
        self._marks = deque([_keep(Mark(offset, clock, open_window, self._newest))])

    def needed(self, open_window: int | None) -> Mark:
        """The latest mark that no event of the last tick's horizon precedes."""
        return msgpack.decode(self._needed(open_window).encoded, type=Mark)

    def offsets(self, open_window: int | None) -> dict[int, int]:
        """How far each input partition had been read at that mark."""
        return self._needed(open_window).offsets

    def _needed(self, open_window: int | None) -> _Kept:
        while len(self._marks) > 1 and self._is_past(self._marks[1].newest, open_window):
            self._marks.popleft()
        return self._marks[0]

    def _is_past(self, window: int | None, open_window: int | None) -> bool:
        if window is None:
            return True
        return open_window is not None and window < open_window - self._window_count


def _keep(mark: Mark) -> _Kept:
    offsets = {number: partition.next for number, partition in mark.clock.partitions.items()}
    return _Kept(mark.newest, offsets, msgpack.encode(mark))
