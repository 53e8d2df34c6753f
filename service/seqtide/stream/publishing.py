"""Publishes a miner's ticks, each compared with what subscribers really have before it."""

import asyncio
from contextlib import aclosing, suppress
from datetime import datetime
from typing import Any, NamedTuple

from aiokafka import TopicPartition
from aiokafka.errors import OffsetOutOfRangeError
from pydantic import ValidationError

from seqtide.kafka import reading
from seqtide.patterns import Tick
from seqtide.stream.blocks import journal_partition
from seqtide.stream.context import Context
from seqtide.stream.fitting import fit
from seqtide.stream.member import patiently
from seqtide.stream.observing import on_delivery
from seqtide.stream.replay import Replay

_Key = tuple[str | None, str | None, datetime]
Place = tuple[int, int]
"""A partition of the pattern topic, and an offset."""


class Publication(NamedTuple):
    tick: Tick
    message: bytes | Place
    """What to send or, if an earlier owner has sent it, where it is."""
    appended_ms: int
    """When the journal record that closed its window was appended."""


class Publisher:
    def __init__(self, context: Context, miner: int, last_ticks: dict[int, int]) -> None:
        self._context, self._miner = context, miner
        self._message_bytes = context.topics[context.settings.patterns].message_bytes
        self.last_ticks = dict(last_ticks)
        """Where the ticks of the latest end begin, in each partition of the pattern topic."""
        self._end: datetime | None = None
        self._earlier: dict[_Key, tuple[Tick, Place]] = {}
        self._places: list[Place] = []
        self._deliveries: list[Any] = []

    async def read_back(self) -> None:
        """Learn what earlier owners published from the checkpoint's last ticks on. Retention may have taken it."""
        context, reader = self._context, self._context.reader
        firsts = {TopicPartition(context.settings.patterns, p): at for p, at in self.last_ticks.items()}
        if not firsts or max(self.last_ticks) >= context.topics[context.settings.patterns].partitions:
            return
        async with context.reading:
            ends = await patiently(lambda: reader.end_offsets(list(firsts)))
            with suppress(OffsetOutOfRangeError):
                ranges = {place: (first, ends[place]) for place, first in firsts.items()}
                async with aclosing(reading.read(reader, ranges)) as batches:
                    async for place, records in batches:
                        for record in filter(self._is_own, records):
                            self._remember(record.value or b"", (place.partition, record.offset))

    def resume(self, replay: Replay) -> None:
        """At the end of recovery, have the next ticks compared with the last that were published."""
        was_read_back = bool(self._earlier)
        for tick in replay.mined_again:
            if earlier := self._earlier.pop(_key(tick), None):
                replay.published(earlier[0])
            elif was_read_back:  # Its query is new.
                replay.published(tick.model_copy(update={"patterns": []}))
            else:
                replay.published(fit(tick, self._message_bytes)[0])
        replay.mined_again = []

    def prepare(self, replay: Replay, tick: Tick, appended_ms: int) -> Publication:
        """Call this before the replay goes on to the next window."""
        message: bytes | Place
        published, message = self._earlier.pop(_key(tick), None) or fit(tick, self._message_bytes)
        if published is not tick:
            replay.published(published)
        return Publication(published, message, appended_ms)

    async def publish(self, publication: Publication) -> None:
        tick, message, appended_ms = publication
        if tick.end != self._end:  # No tick may overtake an earlier one that fails.
            await self.finish()
            self._end, self.last_ticks = tick.end, {}
        if not isinstance(message, bytes):
            self._places.append(message)
            return
        key = None if tick.segment is None else tick.segment.encode()
        # Ticks without a key would be spread over the partitions, and lose their order.
        delivery = await self._context.producer.send(
            self._context.settings.patterns, message, key, None if key else 0
        )
        delivery.add_done_callback(on_delivery(self._miner, tick, appended_ms))
        self._deliveries.append(delivery)

    async def finish(self) -> None:
        """Returns when the broker has every tick."""
        acks = await asyncio.gather(*self._deliveries)
        for partition, offset in [*self._places, *((ack.partition, ack.offset) for ack in acks)]:
            self.last_ticks[partition] = min(offset, self.last_ticks.get(partition, offset))
        self._deliveries, self._places = [], []

    def _is_own(self, record: Any) -> bool:
        segment = (record.key or b"").decode(errors="replace")
        return self._miner == (journal_partition(segment, self._context.journal_partitions) if segment else 0)

    def _remember(self, message: bytes, place: Place) -> None:
        with suppress(ValidationError):
            tick = Tick.model_validate_json(message)
            if (tick.generation or 0) == self._context.terms.generation:
                self._earlier.setdefault(_key(tick), (tick, place))


def _key(tick: Tick) -> _Key:
    return tick.segment, tick.name, tick.end
