"""Reads topics that may be missing, without making the broker create them."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from aiokafka import TopicPartition

from seqtide.kafka import client, reading
from seqtide.kafka.fetching import BARE
from seqtide.kafka.metadata import describe
from seqtide.settings import Cluster

INPUT_OPTIONS = BARE | {"max_poll_records": 16_384}
"""For a consumer of input. More records at a time outgrow the processor's cache, and rouse the collector."""


class Partition(NamedTuple):
    topic: str
    partition: int

    def at(self, offset: int) -> str:
        return f"offset {offset:,} of {self.topic} partition {self.partition}"


Ranges = dict[Partition, tuple[int, int]]
"""`[first, next)` of each partition."""


@dataclass
class Source:
    """Serves one `read` at a time."""

    admin: Any
    consumer: Any

    async def held(self, *topics: str) -> Ranges:
        """The offsets that the topics hold now; none for one that does not exist."""
        described = await describe(self.admin, topics)
        places = [
            TopicPartition(name, n) for name, topic in described.items() for n in range(topic.partitions)
        ]
        if not places:
            return {}
        firsts, ends = await self.consumer.beginning_offsets(places), await self.consumer.end_offsets(places)
        return {Partition(*place): (firsts[place], ends[place]) for place in places}

    async def read(self, ranges: Ranges) -> AsyncGenerator[tuple[Partition, list[Any]]]:
        """Batches of records, none empty, each with its partition."""
        places = {TopicPartition(*partition): span for partition, span in ranges.items()}
        async for place, records in reading.read(self.consumer, places):
            if records:
                yield Partition(*place), records

    async def read_on(self, topic: str, positions: dict[Partition, int]) -> AsyncIterator[list[Any]]:
        """What `topic` holds past `positions`, which then move to its end."""
        held = await self.held(topic)
        ranges = {p: (max(first, positions.get(p, 0)), end) for p, (first, end) in held.items()}
        async for _, records in self.read(ranges):
            yield records
        positions |= {partition: end for partition, (_, end) in held.items()}


@asynccontextmanager
async def source(cluster: Cluster, admin: Any, **options: Any) -> AsyncIterator[Source]:
    # A fetch that waits at one partition's end would hold up the next read, and the first request about
    # each topic is always a retry, once its metadata has come.
    async with client.consumer(cluster, fetch_max_wait_ms=20, retry_backoff_ms=20, **options) as consumer:
        yield Source(admin, consumer)
