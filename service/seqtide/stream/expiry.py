"""Foresees, for `send`, which events would come too late for any tick. It needs no running worker."""

import time
from contextlib import suppress
from typing import Any

import numpy as np
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from seqtide.clock.spans import latest
from seqtide.clock.vote import RECENT, voted_time
from seqtide.decoding import Decoder
from seqtide.errors import SeqtideError
from seqtide.kafka import reading, topics
from seqtide.settings import Fields, Worker
from seqtide.stream import checkpoints
from seqtide.stream.context import Context
from seqtide.stream.journal import Checkpoint
from seqtide.stream.member import patiently
from seqtide.ticker.ticker import Ticker
from seqtide.units import SECOND, micros

Ranges = dict[int, tuple[int, int]]
"""Offsets `[first, next)`, by partition of the topic that is sent to."""


class Expiry:
    """Goes by the workers' settings if any have run, else by those given. It sees only what it may read."""

    def __init__(self, context: Context, checkpoint: Checkpoint | None) -> None:
        self._context, self.settings = context, context.settings
        self._open = checkpoint.open if checkpoint else None
        self.is_guess = checkpoint is None
        fields = Fields()  # `send` writes these names too.
        if checkpoint:
            self.settings = Worker.load(checkpoint.terms.settings)
            fields = Fields.load(checkpoint.terms.fields | {"item_map": None})
        self._decoder, self._ticker = Decoder(fields, context.settings), Ticker(self.settings)

    @classmethod
    async def load(cls, context: Context) -> "Expiry":
        with suppress(KafkaError, SeqtideError):
            if await topics.describe(context.admin, [context.settings.journal]):
                last = await checkpoints.load(context, 0)
                return cls(context, last.checkpoint if last else None)
        return cls(context, None)

    async def held(self, partitions: int) -> Ranges:
        """What the topic holds now."""
        reader, places = self._context.reader, list(map(self._place, range(partitions)))
        firsts = await patiently(lambda: reader.beginning_offsets(places))
        ends = await patiently(lambda: reader.end_offsets(places))
        return {place.partition: (firsts[place], ends[place]) for place in places}

    async def oldest_usable(self, before: Ranges) -> int | None:
        """Where the next tick starts, once the records in these offsets have been counted."""
        reached = await self._reached(before)
        closing = None if reached is None else self._ticker.window(reached - micros(self.settings.grace))
        open_window = latest(self._open, closing)
        return None if open_window is None else self._ticker.start(open_window - self._ticker.count + 1)

    async def _reached(self, ranges: Ranges) -> int | None:
        """The newest time that the last records of a partition vote for."""
        tails = {self._place(p): (max(first, stop - RECENT), stop) for p, (first, stop) in ranges.items()}
        times: dict[Any, list[int]] = {}
        with suppress(KafkaError, SeqtideError):
            async for place, records in reading.read(self._context.reader, tails):
                times.setdefault(place, []).extend(await self._times(place.topic, records))
        return latest(*map(voted_time, times.values()))

    def _place(self, partition: int) -> Any:
        return TopicPartition(self._context.settings.input, partition)

    async def _times(self, topic: str, records: list[Any]) -> list[int]:
        await self._decoder.prepare(records)
        decoded, _, _ = self._decoder.decode_records(records, [topic] * len(records))
        times, now = np.concatenate([decoded.events.time, decoded.filtered.times]), int(time.time() * SECOND)
        counted: list[int] = np.minimum(times[times <= now + micros(self.settings.max_ahead)], now).tolist()
        return counted
