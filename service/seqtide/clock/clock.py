"""The watermark: the least progress over the input partitions, minus the grace.

Three rules give a partition's progress.

1. Records move it only as far as its recent records vote for.
2. A partition with no more records follows the others, after a wait.
3. While a live stream has no more records at all, time runs on with the broker's clock.
"""

from seqtide.clock import flushes, front
from seqtide.clock.spans import Span, latest
from seqtide.clock.state import ClockState, Partition
from seqtide.clock.vote import QUORUM, RECENT, median_delay, voted_delay, voted_time
from seqtide.errors import SeqtideError
from seqtide.settings import Timing
from seqtide.units import MILLISECOND, MINUTE, SECOND, micros

LIVE = 5 * MINUTE
"""A stream is live while its events arrive within this delay. Otherwise it is history."""
_HISTORY_IDLE = MINUTE
"""In history, a producer's stall of seconds can span days of events."""
_OLDEST_HEARTBEAT = 30 * SECOND
"""An older one may find the front of its time forgotten, and then moves nothing."""
_FINEST_GRAIN = 250 * MILLISECOND
_GRAINS = 240
"""The front is remembered in about so many steps, whatever the wait."""


class MissingInput(SeqtideError):
    def __init__(self, partition: int, first: int, stop: int) -> None:
        super().__init__(f"offsets {first:,} to {stop - 1:,} are not in the journal")
        self.partition = partition


def history_idle(timing: Timing) -> int:
    """How long a partition of history must be silent before it follows the others."""
    return max(micros(timing.idle), _HISTORY_IDLE)


def slack(timing: Timing) -> int:
    """How far a record may lead the vote and be trusted. It leaves most of the grace to stragglers."""
    return micros(timing.grace) // 5


class Clock:
    def __init__(self, timing: Timing, state: ClockState | None = None) -> None:
        self.state = state or ClockState()
        self._grace, self._idle = micros(timing.grace), micros(timing.idle)
        self._max_ahead, self._slack = micros(timing.max_ahead), slack(timing)
        self._history_idle = history_idle(timing)
        self._grain = max(_FINEST_GRAIN, self._history_idle // _GRAINS)

    @property
    def is_live(self) -> bool:
        return self.state.delay is not None and self.state.delay <= LIVE

    @property
    def has_quorum(self) -> bool:
        """Until it has, the clock goes by the majority of a few records, and the watermark may fall."""
        return any(partition.voted for partition in self.state.partitions.values())

    @property
    def is_at_rest(self) -> bool:
        """Whether only new records or a flush can move the watermark."""
        state = self.state
        is_complete = len(state.partitions) >= max(1, state.count)
        return is_complete and not (self.is_live or state.ordered) and self._is_silent_for(self._history_idle)

    @property
    def is_quiet(self) -> bool:
        """Whether no partition has had a record for `idle`."""
        return self._is_silent_for(self._idle)

    def seen(self, partition: int) -> int:
        """The first offset of `partition` that is not a repeat."""
        known = self.state.partitions.get(partition)
        return known.next if known else 0

    def advance(self, spans: list[Span], partitions: int, appended: int) -> None:
        """Take in a block, then move the watermark. Raises MissingInput."""
        state, had_quorum = self.state, self.has_quorum
        state.now, state.count = max(state.now, appended), max(state.count, partitions)
        for span in spans:
            self._take(span)
        state.delay = self._delay()
        if had_quorum:
            for span in spans:
                self._trust(state.partitions[span.partition], drained=span.heartbeat is not None)
        else:
            self._count_afresh()
        front.forget(state.rises, state.now - self._history_idle - _OLDEST_HEARTBEAT)
        if (least := self._least_progress()) is not None:
            state.watermark = latest(state.watermark, least - self._grace)

    def order_flush(self, ends: dict[int, int], appended: int) -> None:
        self.state.now = max(self.state.now, appended)
        flushes.order(self.state, ends)

    def _is_silent_for(self, duration: int) -> bool:
        partitions = list(self.state.partitions.values())
        last_arrival = latest(*(partition.last_arrival for partition in partitions))
        all_drained = min((p.heartbeat or 0 for p in partitions), default=0)
        return last_arrival is None or all_drained >= last_arrival + duration

    def _take(self, span: Span) -> None:
        state = self.state
        start = span.first if span.opens else 0
        partition = state.partitions.setdefault(span.partition, Partition(start, start))
        if span.first > partition.next:
            raise MissingInput(span.partition, partition.next, span.first)
        for flush in span.flushes:
            if flush.offset >= partition.next:
                newest = latest(partition.newest, self._counted(flush.newest, span))
                flushes.reach(state, flush, span.partition, newest)
        if span.next > partition.next and span.times:
            partition.newest = latest(partition.newest, self._counted(span.newest, span))
            self._vote(partition, span)
        partition.next = max(partition.next, span.next)
        if span.heartbeat is not None:
            partition.heartbeat = latest(partition.heartbeat, min(span.heartbeat, state.now))

    def _counted(self, newest: int | None, span: Span) -> int | None:
        """`newest`, unless it was dead-lettered for lying in the future."""
        if newest is None or newest <= self.state.now + self._max_ahead:
            return newest
        return latest(*(time for time in span.times if time <= self.state.now))

    def _vote(self, partition: Partition, span: Span) -> None:
        may_repeat = span.first < partition.next
        if may_repeat and len(span.times) < RECENT:
            return  # No record may vote twice.
        arrived = self.state.now if span.arrived is None else min(span.arrived, self.state.now)
        cast = [(time if time < arrived else arrived, arrived) for time in span.times]
        partition.ballots = ballots = (partition.ballots + cast)[-RECENT:]
        voted = voted_time([time for time, _ in ballots])
        if voted is not None and len(ballots) >= QUORUM:
            partition.voted = voted, voted_delay(ballots)

    def _delay(self) -> int | None:
        """That of the partition that is furthest on."""
        partitions = self.state.partitions.values()
        if votes := [partition.voted for partition in partitions if partition.voted]:
            _, delay = max(votes)
            return delay
        ballots = [ballot for partition in partitions for ballot in partition.ballots]
        return median_delay(ballots) if ballots else None

    def _count_afresh(self) -> None:
        """Without a quorum every record is still a ballot, and a few more can overturn the majority."""
        state = self.state
        state.rises, state.watermark = [], None
        for partition in state.partitions.values():
            partition.progress = None
            self._trust(partition, drained=partition.heartbeat is not None)

    def _trust(self, partition: Partition, drained: bool) -> None:
        """Rule 1. Also trusted: a record just ahead of the vote, or as prompt as is usual in a live stream."""
        known, delay, heartbeat = partition.progress, self.state.delay, partition.heartbeat
        ahead = [ballot for ballot in partition.ballots if known is None or ballot[0] > known]
        if not ahead:
            return
        trusted, last_arrival = [], partition.ballots[-1][1]
        voted = partition.voted[0] if partition.voted else voted_time(time for time, _ in partition.ballots)
        if voted is not None and (near := [time for time, _ in ahead if time <= voted + self._slack]):
            trusted.append((max(near), last_arrival))
        if drained and self.is_live and delay is not None and heartbeat is not None:
            for time, arrived in ahead:
                usual_time = min(arrived, heartbeat) - delay
                if time <= usual_time + self._slack:
                    trusted.append((time, arrived))
        for time, arrived in trusted:
            partition.progress = latest(partition.progress, time)
            front.rise(self.state.rises, arrived, time, self._grain)

    def _least_progress(self) -> int | None:
        """None while a partition has yet to be heard from, or to reach any time."""
        state = self.state
        reached = [latest(p.progress, self._following(p)) for p in state.partitions.values()]
        known = [time for time in reached if time is not None]
        if not known or len(known) < max(state.count, len(reached)):
            return None
        return latest(min(known), self._running_on())

    def _following(self, partition: Partition) -> int | None:
        """Rule 2. What had arrived elsewhere well before a partition was empty is older than its next records."""
        if partition.heartbeat is None:
            return None
        if self.is_live:
            return front.front_at(self.state.rises, partition.heartbeat - self._idle)
        silent_since = partition.heartbeat - self._history_idle
        is_silent = partition.last_arrival is None or partition.last_arrival <= silent_since
        return front.front_at(self.state.rises, silent_since) if is_silent else None

    def _running_on(self) -> int | None:
        """Rule 3."""
        state = self.state
        if not (self.is_live and state.rises):
            return None
        arrived, newest = state.rises[-1]
        quiet = min(p.heartbeat or 0 for p in state.partitions.values()) - self._idle - arrived
        return newest + quiet if quiet > 0 else None
