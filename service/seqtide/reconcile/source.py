"""Reads topics that may be missing, without making the broker create them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from aiokafka import TopicPartition

from seqtide.kafka import client, reading
from seqtide.settings import Cluster

Ranges = dict[int, tuple[int, int]]
"""`[first, next)` by partition."""


@dataclass
class Source:
    """Serves one `read` at a time."""

    admin: Any
    consumer: Any

    async def held(self, topic: str) -> Ranges:
        """The offsets that `topic` holds now; none if it does not exist."""
        described = [found for found in await self.admin.describe_topics() if found["topic"] == topic]
        places = [TopicPartition(topic, p["partition"]) for found in described for p in found["partitions"]]
        if not places:
            return {}
        firsts, ends = await self.consumer.beginning_offsets(places), await self.consumer.end_offsets(places)
        return {place.partition: (firsts[place], ends[place]) for place in places}

    async def read(self, topic: str, ranges: Ranges) -> AsyncIterator[tuple[int, list[Any]]]:
        """Batches of records, none empty, each with its partition."""
        places = {TopicPartition(topic, partition): span for partition, span in ranges.items()}
        async for place, records in reading.read(self.consumer, places):
            if records:
                yield place.partition, records

    async def read_on(self, topic: str, positions: dict[int, int]) -> AsyncIterator[list[Any]]:
        """What `topic` holds past `positions`, which then move to its end."""
        held = await self.held(topic)
        ranges = {p: (max(first, positions.get(p, 0)), end) for p, (first, end) in held.items()}
        async for _, records in self.read(topic, ranges):
            yield records
        positions |= {partition: end for partition, (_, end) in held.items()}


@asynccontextmanager
async def source(cluster: Cluster, admin: Any, **options: Any) -> AsyncIterator[Source]:
    # A fetch that waits at one partition's end would hold up the next read.
    async with client.consumer(cluster, fetch_max_wait_ms=20, **options) as consumer:
        yield Source(admin, consumer)
