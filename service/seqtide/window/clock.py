"""The watermark. Time reaches the clock only in its arguments, so the same journal gives the same ticks."""

from bisect import bisect_right
from typing import Annotated

from msgspec import Meta, Struct

from seqtide.errors import SeqtideError
from seqtide.settings import Timing
from seqtide.units import EPOCH, MILLISECOND, MINUTE, SECOND, micros

LIVE = 5 * MINUTE
"""A stream is live while its newest event was at most this old when it was journaled."""
HISTORY_IDLE = MINUTE
_GRAIN = 250 * MILLISECOND
_OLDEST_STAMP = 30 * SECOND
_OPEN_FLUSHES = 100

TIMES = range(micros(EPOCH.replace(year=500)), micros(EPOCH.replace(year=9500)))
"""Holds every event's time, and a horizon on either side of it is still a date."""
Time = Annotated[int, Meta(ge=TIMES.start, lt=TIMES.stop)]
Count = Annotated[int, Meta(ge=0, lt=2**63 - 1)]


class Flush(Struct, array_like=True):
    id: str
    partitions: int
    """How many partitions it was sent to."""
    offset: Count
    newest: Time | None
    """The newest event time before it in its span."""


class Span(Struct, array_like=True):
    """What ingest saw in offsets `[first, next)` of one input partition."""

    partition: Count
    first: Count
    next: Count
    events: Count = 0
    """How many of the block's events come from here."""
    newest: Time | None = None
    progress: Time | None = None
    """The newest event time, each capped at its record's Kafka timestamp."""
    stamp: Time | None = None
    """A heartbeat: some time after this append time, `next` was the partition's end."""
    flushes: tuple[Flush, ...] = ()
    opens: bool = False
    """Whether ingest began this partition at `first`. A journal that begins elsewhere has lost input."""


class Partition(Struct, array_like=True):
    first: int
    next: int
    newest: int | None = None
    progress: int | None = None
    stamp: int | None = None


class ClockState(Struct):
    """All that a clock remembers. Checkpoints store it."""

    partitions: dict[int, Partition] = {}
    count: int = 0
    """How many input partitions there are, heard from or not."""
    now: int = 0
    """The latest append time."""
    rises: list[tuple[int, int]] = []
    """(append time, the newest progress in the journal by then), for the recent past."""
    flushes: dict[str, dict[int, int | None]] = {}
    """For each flush under way, the partitions that it came on, with their newest event time then."""
    flushed: int | None = None
    """Windows are closed through the one that holds this time."""
    watermark: int | None = None


class MissingInput(SeqtideError):
    """The journal skips input offsets."""


class Clock:
    def __init__(self, timing: Timing, state: ClockState | None = None) -> None:
        self.state = state or ClockState()
        self._grace, self._idle = micros(timing.grace), micros(timing.idle)
        self._max_ahead = micros(timing.max_ahead)

    def seen(self, partition: int) -> int:
        """The first offset of `partition` that is not a repeat."""
        known = self.state.partitions.get(partition)
        return known.next if known else 0

    def advance(self, spans: list[Span], partitions: int, appended: int) -> None:
        """Take in a block, then move the watermark. Raises MissingInput."""
        state = self.state
        state.now, state.count = max(state.now, appended), max(state.count, partitions)
        for span in spans:
            self._take(span)
        if not state.rises:
            return
        risen, newest = state.rises[-1]
        live = risen - newest <= LIVE
        idle = self._idle if live else max(self._idle, HISTORY_IDLE)
        for span in spans:
            if span.stamp is not None:
                held = bisect_right(state.rises, span.stamp - idle, key=lambda rise: rise[0])
                partition = state.partitions[span.partition]
                partition.progress = _latest(partition.progress, state.rises[held - 1][1] if held else None)
        progress = [p.progress for p in state.partitions.values() if p.progress is not None]
        if len(progress) < state.count:
            return
        least = min(progress)
        quiet = min(p.stamp or 0 for p in state.partitions.values()) - idle - risen
        if live and quiet > 0:
            least = max(least, newest + quiet)
        state.watermark = _latest(state.watermark, least - self._grace)

    def _take(self, span: Span) -> None:
        state = self.state
        start = span.first if span.opens else 0
        partition = state.partitions.setdefault(span.partition, Partition(start, start))
        if span.first > partition.next:
            raise MissingInput(
                f"offsets {partition.next:,} to {span.first - 1:,} of input partition {span.partition} "
                "are not in the journal"
            )
        for flush in span.flushes:
            if flush.offset >= partition.next:
                self._flush(flush, span.partition, _latest(partition.newest, self._plausible(flush.newest)))
        if span.next > partition.next and span.progress is not None:
            progress = min(span.progress, state.now)
            partition.progress = _latest(partition.progress, progress)
            partition.newest = _latest(partition.newest, self._plausible(span.newest) or progress)
            self._rise(progress)
        partition.next = max(partition.next, span.next)
        if span.stamp is not None:
            partition.stamp = _latest(partition.stamp, min(span.stamp, state.now))

    def _plausible(self, time: int | None) -> int | None:
        return None if time is None or time > self.state.now + self._max_ahead else time

    def _rise(self, progress: int) -> None:
        rises, now = self.state.rises, self.state.now
        if rises and progress <= rises[-1][1]:
            return
        if rises and rises[-1][0] // _GRAIN == now // _GRAIN:
            rises.pop()
        rises.append((now, progress))
        while len(rises) > 1 and rises[1][0] < now - max(self._idle, HISTORY_IDLE) - _OLDEST_STAMP:
            del rises[0]

    def _flush(self, flush: Flush, partition: int, newest: int | None) -> None:
        state = self.state
        arrived = state.flushes.setdefault(flush.id, {})
        arrived[partition] = newest
        if len(arrived) >= flush.partitions:
            state.flushed = _latest(state.flushed, *state.flushes.pop(flush.id).values())
        elif len(state.flushes) > _OPEN_FLUSHES:
            del state.flushes[next(iter(state.flushes))]


def _latest(*times: int | None) -> int | None:
    return max((time for time in times if time is not None), default=None)
