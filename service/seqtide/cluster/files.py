"""Mines a file on the shards. It passes through the driver a piece at a time, in any order of time."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np

from seqtide.cluster import connected
from seqtide.errors import ShardLost
from seqtide.events import Events
from seqtide.patterns import Tick
from seqtide.settings import Mining
from seqtide.ticker.segment import Segment
from seqtide.ticker.ticker import Ticker
from seqtide.units import micros
from seqtide.window.horizon import Horizon


def spread_ticks(
    pieces: Iterator[Events], settings: Mining, windowed: bool, progress: Callable[[int, int], None]
) -> Iterator[Tick]:
    """The ticks of all `pieces` together, of which there is at least one. The shards end with the iterator."""
    pieces = chain([next(pieces)], pieces)  # A file that cannot be read is refused before Ray starts.
    with connected(settings) as site:
        assert site
        try:
            if windowed:
                yield from _sliding(pieces, Ticker(settings, site.horizon), progress)
            else:
                yield from _whole(pieces, settings, site.horizon)
        except ShardLost as loss:
            raise ShardLost(f"{loss}; see Ray's log for the cause, and mine the file again") from loss


def _sliding(
    pieces: Iterable[Events], ticker: Ticker, progress: Callable[[int, int], None]
) -> Iterator[Tick]:
    first, last = _pass_on(pieces, ticker.add)
    for tick in ticker.flush():
        progress(micros(tick.end) - first, last - first)
        yield tick


def _whole(pieces: Iterable[Events], settings: Mining, new_horizon: Callable[[], Horizon]) -> Iterator[Tick]:
    segments: dict[str | None, Segment] = {}

    def add(piece: Events) -> None:
        for name, events in piece.by_segment():
            if name not in segments:
                settings.admit_segments(len(segments) + 1)
                segments[name] = Segment(name, settings, new_horizon())
            segments[name].horizon.add(events, np.zeros(len(events), np.int64))

    first, last = _pass_on(pieces, add)
    for name in sorted(segments, key=lambda name: name or ""):
        segment = segments.pop(name)
        segment.horizon.slide(0, 0)
        yield from segment.ticks(first, last + 1, windowed=False)


def _pass_on(pieces: Iterable[Events], take: Callable[[Events], object]) -> tuple[int, int]:
    """Returns the times of the first event and of the last."""
    ends = []
    for piece in pieces:
        take(piece)
        ends += [int(piece.time.min()), int(piece.time.max())]
    return min(ends), max(ends)
