"""Sends events to the input topic so that none of them arrives late."""

import asyncio
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from aiokafka.errors import KafkaError
from msgspec import json

from seqtide.decoding import MAX_ITEMS, MAX_MESSAGE_BYTES, MAX_NAME_LENGTH
from seqtide.errors import SeqtideError
from seqtide.events import Events
from seqtide.kafka.messages import FlushRequest, encode
from seqtide.settings import Fields, Windows
from seqtide.stream import checkpoints
from seqtide.stream.context import Context
from seqtide.units import micros

_ROUND_EVENTS = 20_000
_ANSWER_SECONDS = 60


class Sender:
    def __init__(self, producer: Any, topic: str, partitions: int, fields: Fields) -> None:
        self._producer, self._topic, self._partitions, self._fields = producer, topic, partitions, fields

    async def send(
        self, events: Events, progress: Callable[[int, int], None] = lambda done, total: None
    ) -> None:
        """Send `transactions`. Each round goes to all partitions, and is acknowledged before the next."""
        rounds = events.split(np.arange(len(events)) // _ROUND_EVENTS)
        sending: asyncio.Future[Any] = asyncio.gather()
        for number, part in rounds:
            messages = list(encode(part, self._fields))
            await sending
            progress(number * _ROUND_EVENTS, len(events))
            sending = asyncio.gather(
                *(self.deliver(p, messages[p :: self._partitions]) for p in range(self._partitions))
            )
            await asyncio.sleep(0)
        await sending

    async def flush(self) -> None:
        """Have the workers close windows through the newest event's."""
        request = json.encode(FlushRequest("flush", uuid.uuid4().hex, self._partitions))
        await asyncio.gather(*(self.deliver(partition, [request]) for partition in range(self._partitions)))

    async def deliver(self, partition: int, messages: list[bytes]) -> None:
        """Returns when the broker has them."""
        # The records carry the time of sending: Kafka's retention would delete old event times at once.
        deliveries, now_ms, at = [], int(time.time() * 1000), 0
        while at < len(messages):
            batch = self._producer.create_batch()
            while at < len(messages) and batch.append(key=None, value=messages[at], timestamp=now_ms):
                at += 1
            deliveries.append(await self._producer.send_batch(batch, self._topic, partition=partition))
        try:
            await asyncio.wait_for(asyncio.gather(*deliveries), _ANSWER_SECONDS)
        except TimeoutError:  # The producer would retry for ever.
            raise SeqtideError(
                f"Kafka has not taken a batch in {_ANSWER_SECONDS} s; check it and send again, since repeats do no harm"
            ) from None


async def oldest_usable(context: Context) -> int | None:
    """The start of the next tick, if a worker has run and this client may read its checkpoint."""
    with suppress(KafkaError, SeqtideError):
        stored = context.settings.journal in await context.admin.list_topics() and await checkpoints.load(
            context, 0
        )
        if stored and stored.checkpoint.open is not None:
            windows = Windows.load({name: stored.checkpoint.settings[name] for name in Windows.model_fields})
            return micros(windows.window_origin) + (
                stored.checkpoint.open - windows.window_count + 1
            ) * micros(windows.window_length)
    return None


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
