"""What the miner of one journal partition knows. Its ticks and dead letters follow from the journal alone."""

from collections import Counter, deque
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from seqtide.kafka.letters import Letter, Untimely
from seqtide.kafka.messages import encode
from seqtide.patterns import Offsets, Tick
from seqtide.settings import Fields, Timing, Windows, Worker
from seqtide.stream import journal
from seqtide.stream.journal import Block, Checkpoint, Mark
from seqtide.ticker.ticker import Ticker
from seqtide.units import MILLISECOND, iso, micros, moment, spell_duration
from seqtide.window.clock import Clock, ClockState


def fixed_settings(settings: Worker, journal_partitions: int) -> dict[str, Any]:
    """The settings that must not change while a journal lives."""
    names = {*Windows.model_fields, *Timing.model_fields, "segment_field"}
    fixed = settings.model_dump(mode="json", include=names)
    place = {"input_topic": settings.input, "journal_partitions": journal_partitions}
    return fixed | {"window_origin": iso(settings.window_origin)} | place


def beginning(settings: dict[str, Any]) -> Checkpoint:
    return Checkpoint(settings, Mark(0, ClockState(), None, None), 0, None, [], [])


class Replay:
    """Starts at the checkpoint's mark, and puts out nothing until it has passed what was done."""

    def __init__(self, settings: Worker, checkpoint: Checkpoint) -> None:
        self._settings, self._restored = settings, checkpoint
        self._fields = Fields.of(settings)
        self._marks = deque([_copy(checkpoint.mark)])
        mark = _copy(checkpoint.mark)
        self.position, self._newest = mark.offset, mark.newest
        self.clock, self.ticker = Clock(settings, mark.clock), Ticker(settings)
        self.ticker.open = mark.open
        # The last tick is mined again, for the next one to be compared with.
        self.ticker.mine_from = None if checkpoint.open is None else checkpoint.open - 1
        self.outcomes = Counter[str]()
        """Events since the caller last cleared this."""
        self._restore_counts()

    @property
    def recovering(self) -> bool:
        return self.position < self._restored.done

    def apply(
        self, key: bytes | None, value: bytes | None, offset: int, appended_ms: int
    ) -> Iterator[Tick | list[Letter]]:
        """Take in one journal record. Raises UnknownFormat, Damaged or MissingInput."""
        record, recovering = journal.decode(key, value, offset), self.recovering
        if isinstance(record, Block):
            appended = max(appended_ms * MILLISECOND, self.clock.state.now)
            has_events = record.time or any(span.events for span in record.spans)
            letters = self._add(record, offset, appended) if has_events else []
            self.clock.advance(record.spans, record.partitions, appended)
            if letters and not recovering:
                yield letters
            for tick in self._ticks():
                if not recovering:
                    yield tick.model_copy(update={"offsets": self._offsets(), "fields": self._fields})
        elif record.settings != self._restored.settings:
            raise journal.Damaged(offset, "a miner with other settings wrote it")
        self.position = offset + 1
        if recovering:
            self.outcomes.clear()
            self._restore_counts()

    def checkpoint(self) -> Checkpoint:
        """Valid once all that `apply` gave has been published, and not while recovering."""
        self.ticker.settle()
        if self._past(self._newest):
            self._marks = deque([self._here()])
        counts = [(s.name, s.late, s.expired) for s in self.ticker.segments.values() if s.late or s.expired]
        heard = sorted(self.clock.state.partitions)
        return Checkpoint(
            self._restored.settings, self._mark(), self.position, self.ticker.open, heard, counts
        )

    def _add(self, block: Block, at: int, appended: int) -> list[Letter]:
        try:
            events, offsets = block.events()
        except ValueError as error:
            raise journal.Damaged(at, error) from None
        if (events.segment is None) != (self._settings.segment_field is None):
            raise journal.Damaged(at, "a worker with another --segment-field wrote it")
        counts = [span.events for span in block.spans]
        partitions = np.repeat([span.partition for span in block.spans], counts)
        letters: list[Letter] = []

        def refuse(rows: NDArray[np.intp], reason: Untimely, message: str) -> None:
            places = zip(
                partitions[rows].tolist(),
                offsets[rows].tolist(),
                encode(events.take(rows), self._settings),
                strict=True,
            )
            letters.extend(
                Letter(p, offset, reason, message, None, value, None) for p, offset, value in places
            )

        limit, newest = appended + micros(self._settings.max_ahead), int(events.time.max())
        if newest > limit or any(span.first < self.clock.seen(span.partition) for span in block.spans):
            fresh = offsets >= np.repeat([self.clock.seen(span.partition) for span in block.spans], counts)
            ahead = (
                f"the time is over {spell_duration(self._settings.max_ahead)} after {iso(moment(appended))}"
            )
            refuse(np.flatnonzero(fresh & (events.time > limit)), Untimely.FUTURE, ahead)
            rows = np.flatnonzero(fresh & (events.time <= limit))
            if not len(rows):
                return letters
            events, offsets, partitions = events.take(rows), offsets[rows], partitions[rows]
            newest = int(events.time.max())
        if self._newest is None or self.ticker.window(newest) > self._newest:
            self._marks.append(self._here())
            self._newest = self.ticker.window(newest)
        late, expired = self.ticker.add(events)
        self.outcomes.update(on_time=len(events) - late - len(expired), late=late)
        if len(expired) and self.ticker.open is not None:
            self.ticker.settle()  # Whether a new segment counts these must not depend on when checkpoints fall.
            start = self.ticker.start(self.ticker.open - self.ticker.count + 1)
            refuse(
                expired,
                Untimely.EXPIRED,
                f"the time is before {iso(moment(start))}, where the next tick starts",
            )
        return letters

    def _ticks(self) -> Iterator[Tick]:
        state = self.clock.state
        if state.watermark is not None:
            yield from self.ticker.advance(state.watermark)
        if state.flushed is not None:
            yield from self.ticker.flush(state.flushed)

    def _offsets(self) -> list[Offsets]:
        before = self._mark().clock.partitions
        return [
            Offsets(
                partition=number,
                first=before[number].next if number in before else seen.first,
                next=seen.next,
            )
            for number, seen in sorted(self.clock.state.partitions.items())
        ]

    def _here(self) -> Mark:
        return _copy(Mark(self.position, self.clock.state, self.ticker.open, self._newest))

    def _mark(self) -> Mark:
        """The latest mark that no event of the last tick's horizon precedes."""
        while len(self._marks) > 1 and self._past(self._marks[1].newest):
            self._marks.popleft()
        return self._marks[0]

    def _past(self, window: int | None) -> bool:
        return window is None or (
            self.ticker.open is not None and window < self.ticker.open - self.ticker.count
        )

    def _restore_counts(self) -> None:
        if self.position == self._restored.done:
            self.ticker.settle()
            for segment in self.ticker.segments.values():
                segment.late = segment.expired = 0
            for name, late, expired in self._restored.counts:
                self.ticker.segment(name).late, self.ticker.segment(name).expired = late, expired


def _copy(mark: Mark) -> Mark:
    return msgspec.msgpack.decode(journal.encode(mark), type=Mark)
