"""How the service as a whole is doing. The figures come from Kafka and the journal, not from one process."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from aiokafka import TopicPartition

from seqtide.clock.clock import LIVE
from seqtide.kafka import reading, topics
from seqtide.kafka.letters import REASONS
from seqtide.patterns import Published
from seqtide.reconcile.report import Report
from seqtide.settings import Fields
from seqtide.stream.context import Context
from seqtide.stream.replay import Replay
from seqtide.units import micros, moment
from seqtide.web.shared import Shared

LETTERS_READ = 1_000
_AWAITING_FLUSH = "The history ends inside an open window. If no more is coming, `seqtide flush` closes it."


class DeadLetters(Published):
    total: int
    """How many the topic holds."""
    reasons: dict[str, int]
    """Among the last 1,000."""


class Status(Published):
    """The state of the miner that holds a segment."""

    time: datetime
    name: str
    broker: str
    input_topic: str
    fields: Fields
    generation: int
    """How many times `seqtide rebuild` has run."""
    records: int
    """Input records that have reached the miner, in all segments. Two readings give the rate."""
    lag: int
    """Input records that have yet to reach it."""
    watermark: datetime | None = None
    """The event time up to which input is taken as complete."""
    next_tick: datetime | None = None
    """The end of the open window. It closes when the watermark gets there."""
    live: bool
    """Whether the watermark keeps up with the clock. In history, only events or a flush move it."""
    awaiting_flush: bool
    """Whether all input has been counted, and history has ended inside a window that is still open."""
    warnings: list[str]
    """What keeps ticks from coming, or from meaning much, as whole sentences."""
    dead_letters: DeadLetters
    reconciliation: Report | None = None
    """The last, without its differences. Of a run over many segments, the worst."""


class Monitor:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._ends = Shared(lambda: self._offsets(context.settings.inputs, end=True), 0.5)
        self._letters = Shared(self._read_letters, 2)
        self._counted = 0, DeadLetters(total=0, reasons={})

    async def status(self, replay: Replay, reconciliation: Report | None) -> Status:
        letters, ends = await self._letters.get(), self._context.inputs.numbered(await self._ends.get())
        clock, ticker, now = replay.clock.state, replay.ticker, datetime.now(UTC)
        heard, watermark, open_window = dict(clock.partitions), clock.watermark, ticker.open
        if open_window is None and watermark is not None:
            open_window = ticker.window(watermark)
        settings = self._context.settings
        behind = timedelta(microseconds=LIVE) + settings.grace + settings.idle
        lag = sum(max(0, ends.get(number, 0) - seen.next) for number, seen in heard.items())
        awaiting_flush = not lag and replay.awaits_flush and replay.clock.is_quiet
        return Status(
            time=now,
            name=settings.name,
            broker=settings.broker,
            input_topic=settings.input,
            fields=Fields.of(settings),
            generation=self._context.terms.generation,
            records=sum(seen.next - seen.first for seen in heard.values()),
            lag=lag,
            watermark=None if watermark is None else moment(watermark),
            next_tick=None if open_window is None else moment(ticker.start(open_window + 1)),
            live=watermark is not None and watermark >= micros(now - behind),
            awaiting_flush=awaiting_flush,
            warnings=[*self._context.warnings.values(), *[_AWAITING_FLUSH] * awaiting_flush],
            dead_letters=letters,
            reconciliation=reconciliation,
        )

    async def _offsets(self, names: Iterable[str], end: bool) -> dict[Any, int]:
        reader, described = self._context.reader, await topics.describe(self._context.admin, names)
        places = [
            TopicPartition(name, p) for name, topic in described.items() for p in range(topic.partitions)
        ]
        found: dict[Any, int] = await (reader.end_offsets if end else reader.beginning_offsets)(places)
        return found

    async def _read_letters(self) -> DeadLetters:
        """Reads the topic only when it has changed."""
        settings = self._context.settings
        first, end = [
            sum((await self._offsets([settings.dead_letters], end)).values()) for end in (False, True)
        ]
        if (end, end - first) != (self._counted[0], self._counted[1].total):
            topic, reasons = topics.Topic(settings.dead_letters, 1, {}, {}), Counter[str]()
            async for record in reading.follow(settings, topic, LETTERS_READ, forever=False):
                reason = (dict(record.headers).get("reason") or b"").decode(errors="replace")
                reasons[reason if reason in REASONS else "other"] += 1
            self._counted = end, DeadLetters(total=end - first, reasons=dict(reasons.most_common()))
        return self._counted[1]
