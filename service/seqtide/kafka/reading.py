"""Reads topics outside any consumer group."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from aiokafka import TopicPartition
from pydantic import ValidationError

from seqtide.errors import SeqtideError
from seqtide.kafka import client, topics
from seqtide.patterns import Tick
from seqtide.settings import Cluster

_TOPIC_SECONDS = 0.5
"""Between looks for a topic that is missing."""
_ENDLESS = 2**62
"""An offset that no partition reaches."""


async def read(consumer: Any, ranges: dict[Any, tuple[int, int]]) -> AsyncGenerator[tuple[Any, list[Any]]]:
    """Batches of the records in `[first, next)` of each partition. Raises OffsetOutOfRangeError for a loss."""
    left = {partition: stop for partition, (first, stop) in ranges.items() if first < stop}
    consumer.assign(list(left))
    for partition in left:
        consumer.seek(partition, ranges[partition][0])
    while left:
        for partition, records in (await consumer.getmany(*left, timeout_ms=500)).items():
            stop = left[partition]
            yield partition, records if records[-1].offset < stop else [r for r in records if r.offset < stop]
        for partition in list(left):
            if await consumer.position(partition) >= left[partition]:
                consumer.pause(partition)
                del left[partition]


async def follow(
    cluster: Cluster, topic: topics.Topic, back: int | None, forever: bool = True
) -> AsyncGenerator[Any]:
    """A topic's records from `back` before each partition's end (None: all), and new ones if `forever`.

    It creates no topic, but waits for one that is missing if `forever`.
    """
    async with client.admin(cluster) as admin:
        while not (found := (await topics.describe(admin, [topic.name])).get(topic.name)):
            if not forever:
                return
            await asyncio.sleep(_TOPIC_SECONDS)
            back = None  # All of a topic that is made from now on is new.
    partitions = [TopicPartition(topic.name, number) for number in range(found.partitions)]
    async with client.consumer(cluster, auto_offset_reset="earliest") as consumer:
        firsts, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
        ranges = {
            p: (
                firsts[p] if back is None else max(firsts[p], ends[p] - back),
                _ENDLESS if forever else ends[p],
            )
            for p in partitions
        }
        async for _, records in read(consumer, ranges):
            for record in records:
                yield record


async def ticks(cluster: Cluster, back: int | None, forever: bool = True) -> AsyncGenerator[Tick]:
    """`follow` the pattern topic, keeping the first tick for each generation, segment, name and end."""
    latest: dict[tuple[str | None, str | None], Any] = {}
    generation = 0
    async with aclosing(follow(cluster, topics.pattern_topic(cluster), back, forever)) as records:
        async for record in records:
            try:
                tick = Tick.model_validate_json(record.value or b"")
            except ValidationError:
                raise SeqtideError(
                    f"offset {record.offset} of {cluster.patterns} is not a tick that this release can read; "
                    "check --name, or upgrade"
                ) from None
            if (tick.generation or 0) < generation:
                continue
            if (tick.generation or 0) > generation:
                latest, generation = {}, tick.generation or 0
            series = tick.segment, tick.name
            if series not in latest or tick.end > latest[series]:
                latest[series] = tick.end
                yield tick
