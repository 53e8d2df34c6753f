"""What the miner of one journal partition knows. Its ticks and dead letters follow from the journal alone."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from seqtide.clock.clock import Clock
from seqtide.clock.spans import Flush, Span
from seqtide.events import Events
from seqtide.kafka.letters import Letter, Untimely
from seqtide.kafka.messages import encode
from seqtide.patterns import Offsets, Tick
from seqtide.settings import Fields, Worker
from seqtide.stream import formats
from seqtide.stream.inputs import Inputs
from seqtide.stream.journal import Block, Checkpoint, FlushOrder, Terms
from seqtide.stream.marks import Marks
from seqtide.ticker.ticker import Ticker
from seqtide.units import MILLISECOND, iso, micros, moment, spell_duration
from seqtide.window.horizon import Horizon


class Replay:
    """Starts at the checkpoint's mark, and puts out nothing until it has passed what was done."""

    def __init__(
        self,
        settings: Worker,
        terms: Terms,
        checkpoint: Checkpoint,
        elsewhere: Callable[[], Horizon] | None = None,
    ) -> None:
        """`elsewhere` is the ticker's."""
        self._settings, self._terms, self._restored = settings, terms, checkpoint
        self._fields, self._inputs = Fields.of(settings), Inputs(settings.inputs)
        self._marks = Marks(checkpoint.mark, settings.window_count)
        mark = self._marks.needed(None)
        self.position = mark.offset
        self.clock, self.ticker = Clock(settings, mark.clock), Ticker(settings, elsewhere)
        self.ticker.open = mark.open
        self.ticker.mine_from = None if checkpoint.open is None else checkpoint.open - 1
        self.mined_again: list[Tick] = []
        """The last ticks before the checkpoint, which recovery mines for the next ones to be compared with."""
        self.outcomes = Counter[str]()
        """Events since the caller last cleared this."""
        self._finish_recovery()

    @property
    def recovering(self) -> bool:
        return self.position < self._restored.done

    @property
    def awaits_flush(self) -> bool:
        """Whether history has ended inside a window that is still open."""
        state, ticker = self.clock.state, self.ticker
        times = [
            partition.newest for partition in list(state.partitions.values()) if partition.newest is not None
        ]
        if self.clock.is_live or state.ordered or not times:
            return False
        return ticker.open is None or ticker.window(min(max(times), state.now)) >= ticker.open

    def apply(
        self, key: bytes | None, value: bytes | None, offset: int, appended_ms: int
    ) -> Iterator[Tick | list[Letter]]:
        """Take in one journal record. Raises UnknownFormat, Damaged or MissingInput."""
        record, recovering = formats.decode(key, value, offset), self.recovering
        appended = max(appended_ms * MILLISECOND, self.clock.state.now)
        if isinstance(record, FlushOrder):
            self.clock.order_flush(record.ends, appended)
        elif isinstance(record, Block) and self._is_own(record):
            has_events = record.time or any(span.events for span in record.spans)
            letters = self._add(record, offset, appended) if has_events else []
            self.clock.advance(self._with_ordered_flush(record), record.partitions, appended)
            if letters and not recovering:
                yield letters
        for tick in self._ticks():
            if recovering:
                self.mined_again.append(tick)
            else:
                yield tick
        self.position = offset + 1
        if recovering:
            self.outcomes.clear()
            self._finish_recovery()

    def published(self, tick: Tick) -> None:
        """Compare the next tick of its segment and name with this one, which is what subscribers have."""
        if segment := self.ticker.segments.get(tick.segment):
            segment.published(tick)

    def checkpoint(self, published: dict[int, int] | None = None) -> Checkpoint:
        """Valid once all that `apply` gave has been published, and not while recovering."""
        ticker, state = self.ticker, self.clock.state
        ticker.settle()
        if self._marks.all_past(ticker.open):
            self._marks.start_over(self.position, state, ticker.open)
            published = {}
        # A named segment lives only as long as its events, so its counts all lie after the mark.
        unnamed = ticker.segments.get(None)
        counts = [(unnamed.name, unnamed.late, unnamed.expired)] if unnamed else []
        mark, heard = self._marks.needed(ticker.open), sorted(state.partitions)
        return Checkpoint(self._terms, mark, self.position, ticker.open, heard, counts, published or {})

    def _is_own(self, block: Block) -> bool:
        """A block of another origin is from a worker that slept through a rebuild."""
        return block.origin == self._terms.origin if block.origin else self._terms.generation == 0

    def _add(self, block: Block, at: int, appended: int) -> list[Letter]:
        try:
            events, offsets = block.events()
        except ValueError as error:
            raise formats.Damaged(at, error) from None
        if (events.segment is None) != (self._settings.segment_field is None):
            raise formats.Damaged(at, "a worker with another --segment-field wrote it")
        counts = [span.events for span in block.spans]
        seen = [self.clock.seen(span.partition) for span in block.spans]
        limit = appended + micros(self._settings.max_ahead)

        def refuse(rows: NDArray[np.intp], reason: Untimely, message: str) -> list[Letter]:
            partitions = np.repeat([span.partition for span in block.spans], counts)
            return self._letters(events.take(rows), partitions[rows], offsets[rows], reason, message)

        letters, rows = [], np.arange(len(events))
        has_repeats = any(span.first < first_new for span, first_new in zip(block.spans, seen, strict=True))
        if has_repeats or events.time.max() > limit:
            is_fresh, is_future = offsets >= np.repeat(seen, counts), events.time > limit
            if len(future := np.flatnonzero(is_fresh & is_future)):
                ahead = f"{spell_duration(self._settings.max_ahead)} after {iso(moment(appended))}"
                letters += refuse(future, Untimely.FUTURE, f"the time is over {ahead}")
            rows = np.flatnonzero(is_fresh & ~is_future)
        expired = self._count(events if len(rows) == len(events) else events.take(rows))
        if len(expired) and self.ticker.open is not None:
            start = iso(moment(self.ticker.start(self.ticker.open - self.ticker.count + 1)))
            message = f"the time is before {start}, where the next tick starts"
            letters += refuse(rows[expired], Untimely.EXPIRED, message)
        return letters

    def _count(self, events: Events) -> NDArray[np.intp]:
        """Hand events to the ticker. Returns the rows of those that have expired."""
        if not len(events):
            return np.empty(0, np.intp)
        newest = self.ticker.window(int(events.time.max()))
        self._marks.before_events(newest, self.position, self.clock.state, self.ticker.open)
        late, expired = self.ticker.add(events)
        self.outcomes.update(on_time=len(events) - late - len(expired), late=late)
        return expired

    def _letters(
        self, events: Events, partitions: NDArray[np.int64], offsets: NDArray[np.int64], reason: str, why: str
    ) -> list[Letter]:
        places = map(self._inputs.place, partitions.tolist())
        return [
            Letter(place.topic, place.partition, offset, reason, why, None, value)
            for place, offset, value in zip(
                places, offsets.tolist(), encode(events, self._fields), strict=True
            )
        ]

    def _with_ordered_flush(self, block: Block) -> list[Span]:
        """The block's spans, with the flush that `seqtide flush` ordered where they reach it."""
        spans, begin = [], 0
        for span in block.spans:
            own, begin = slice(begin, begin + span.events), begin + span.events
            end = self.clock.state.ordered.get(span.partition)
            if end is None or span.next < end:
                spans.append(span)
                continue
            newest = span.newest
            if span.next > end:
                time, offset = (np.frombuffer(column, "<i8")[own] for column in (block.time, block.offset))
                newest = max(time[offset < end].tolist(), default=None)
            spans.append(replace(span, flushes=(*span.flushes, Flush(None, 0, span.next, newest))))
        return spans

    def _ticks(self) -> Iterator[Tick]:
        state, ticker = self.clock.state, self.ticker
        # Recovery may run on records that an earlier release closed fewer windows for.
        limit = self._restored.open if self.recovering else None
        if state.watermark is not None and self._may_begin(state.watermark):
            watermark = state.watermark if limit is None else min(state.watermark, ticker.start(limit))
            yield from map(self._signed, ticker.advance(watermark))
        if state.flushed is not None:
            yield from map(self._signed, ticker.flush(state.flushed))

    def _may_begin(self, watermark: int) -> bool:
        """A closed window stays closed. So on the word of a few records, none closes before there is a tick."""
        if self.recovering and self._restored.open is None:
            return False
        if self.ticker.open is not None or self.clock.has_quorum:
            return True
        first = self.ticker.first_waiting()
        return first is not None and first < self.ticker.window(watermark)

    def _signed(self, tick: Tick) -> Tick:
        """The tick, with where its events came from."""
        before, origin = self._marks.offsets(self.ticker.open), self._terms.origin
        offsets = []
        for number, seen in sorted(self.clock.state.partitions.items()):
            place = self._inputs.place(number)
            offsets.append(
                Offsets(
                    topic=place.topic if len(self._inputs.topics) > 1 else None,
                    topic_id=origin.topics[place.topic] if origin else None,
                    partition=place.partition,
                    first=before.get(number, seen.first),
                    next=seen.next,
                )
            )
        generation = self._terms.generation or None
        return tick.model_copy(update={"generation": generation, "offsets": offsets, "fields": self._fields})

    def _finish_recovery(self) -> None:
        restored, ticker = self._restored, self.ticker
        if self.position != restored.done:
            return
        if restored.open is not None:
            self.mined_again += map(self._signed, ticker.advance(ticker.start(restored.open)))
        ticker.settle()
        for name, late, expired in restored.counts:
            ticker.segment(name).late, ticker.segment(name).expired = late, expired
