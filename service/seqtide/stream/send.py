"""Sends events to the input topic so that none of them arrives late."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator
from itertools import count, repeat, takewhile
from typing import Any, NamedTuple

import numpy as np
from msgspec import json
from numpy.typing import NDArray

from seqtide.decoding import MAX_ITEMS, MAX_MESSAGE_BYTES, MAX_NAME_LENGTH, SHAPED, reshapes
from seqtide.errors import SeqtideError
from seqtide.events import Events
from seqtide.kafka.messages import FlushRequest, encode_in_rounds
from seqtide.settings import Fields

_ANSWER_SECONDS = 60


class Round(NamedTuple):
    """Events that the broker has acknowledged."""

    times: NDArray[np.int64]
    overtaken: dict[int, tuple[int, int]]
    """By partition, the offsets `[first, next)` of the last records that others wrote ahead of these."""


class Sender:
    def __init__(self, producer: Any, topic: str, partitions: int, fields: Fields) -> None:
        self._producer, self._topic, self._partitions, self._fields = producer, topic, partitions, fields
        self._headers = [SHAPED] if reshapes(fields) else []
        self.ends: dict[int, int] = {}
        """Where each partition would end if nobody else wrote to it."""
        self._overtaken: dict[int, tuple[int, int]] = {}

    async def send(self, events: Events) -> None:
        async for _ in self.rounds(events):
            pass

    async def rounds(self, events: Events) -> AsyncIterator[Round]:
        """Send `transactions`. Each round goes to all partitions, and is encoded while the last is under way."""
        sending: asyncio.Future[Round] | None = None
        sent = 0
        for messages in encode_in_rounds(events, self._fields):
            times, sent = events.time[sent : sent + len(messages)], sent + len(messages)
            if sending:
                yield await sending
            sending = asyncio.ensure_future(self._deliver_round(times, messages))
            await asyncio.sleep(0)
        if sending:
            yield await sending

    async def _deliver_round(self, times: NDArray[np.int64], messages: list[bytes]) -> Round:
        self._overtaken, stride = {}, self._partitions
        await asyncio.gather(
            *(self.deliver(partition, messages[partition::stride]) for partition in range(stride))
        )
        return Round(times, self._overtaken)

    async def flush(self) -> None:
        """Have the workers close windows through the newest event's."""
        request = json.encode(FlushRequest("flush", uuid.uuid4().hex, self._partitions))
        await asyncio.gather(*(self.deliver(partition, [request]) for partition in range(self._partitions)))

    async def deliver(self, partition: int, messages: list[bytes]) -> None:
        """Returns when the broker has them."""
        # The records carry the time of sending: Kafka's retention would delete old event times at once.
        deliveries, sizes, now_ms, at = [], [], int(time.time() * 1000), 0
        while at < len(messages):
            batch = self._producer.create_batch()
            sizes.append(_fill(batch, messages[at:], now_ms, self._headers))
            deliveries.append(await self._producer.send_batch(batch, self._topic, partition=partition))
            at += sizes[-1]
        try:
            acks = await asyncio.wait_for(asyncio.gather(*deliveries), _ANSWER_SECONDS)
        except TimeoutError:  # The producer would retry for ever.
            raise SeqtideError(
                f"Kafka has not taken a batch in {_ANSWER_SECONDS} s; check it, and send again with --force, "
                "since repeats do no harm"
            ) from None
        for ack, size in zip(acks, sizes, strict=True):
            if ack.offset > self.ends.get(partition, ack.offset):
                self._overtaken[partition] = self.ends[partition], ack.offset
            self.ends[partition] = ack.offset + size


def _fill(batch: Any, messages: list[bytes], now_ms: int, headers: list[tuple[str, bytes]]) -> int:
    """Put as many of the messages as fit into an empty batch, and return their number.

    The batch's own `append` costs three times what its C builder does. pyproject.toml holds aiokafka to the
    release that has these two private names.
    """
    appended = map(batch._builder.append, count(), repeat(now_ms), repeat(None), messages, repeat(headers))
    batch._relative_offset = size = len(list(takewhile(bool, appended)))
    return size


def transactions(events: Events) -> Events:
    """`events` in time order, with neighbours of one customer and instant joined as far as a message allows."""
    events = events.take(np.lexsort((events.customer, events.time)))
    # JSON spends up to six bytes on a character, and a message may hold each name twice.
    cost = np.array([12 * len(name) + 6 for name in events.item_names], np.int64)
    cost = np.maximum(cost, MAX_MESSAGE_BYTES // MAX_ITEMS + 1)[events.item]
    owner = np.repeat(np.arange(len(events)), events.size)
    opens = np.zeros(len(owner), bool)
    for column in (events.customer, events.time, events.segment):
        if column is not None:
            opens |= np.diff(column[owner], prepend=column[:1] - 1) != 0
    spent = np.cumsum(cost) - cost
    spent -= np.maximum.accumulate(spent * opens)
    opens |= np.diff(spent // (MAX_MESSAGE_BYTES - 32 * MAX_NAME_LENGTH), prepend=0) != 0
    starts = np.flatnonzero(opens)
    rows, size = owner[starts], np.diff(starts, append=len(owner)).astype(np.int32)
    segment = None if events.segment is None else events.segment[rows]
    return Events(
        events.customer_names, events.item_names, events.customer[rows], events.time[rows], size, events.item,
        events.segment_names, segment,
    )  # fmt: skip
