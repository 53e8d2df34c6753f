"""Membership of a Kafka consumer group, with commits that a former owner cannot make."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from aiokafka import ConsumerRebalanceListener, OffsetAndMetadata
from aiokafka.errors import CommitFailedError, IllegalStateError, KafkaError, KafkaTimeoutError, NoError

from seqtide.kafka import client
from seqtide.stream.context import Context

T = TypeVar("T")
SESSION_SECONDS = 8
"""How long Kafka waits for a silent worker before it moves that worker's partitions."""


class Member:
    """`generation` changes at each rebalance. What was fetched or decided under another is stale."""

    def __init__(self, consumer: Any, topics: Sequence[str]) -> None:
        self.consumer = consumer
        self.topics = topics
        self.generation = 0
        self.owned: set[Any] | None = None
        """None during a rebalance."""
        self._committing = asyncio.Lock()
        hooks = {"on_partitions_revoked": self._revoked, "on_partitions_assigned": self._assigned}
        consumer.subscribe(topics, listener=type("Listener", (ConsumerRebalanceListener,), hooks)())

    def answered(self, seconds: float) -> bool:
        """Whether Kafka has lately answered a fetch, with records or none, for each partition being read.

        aiokafka reports a broker that is gone, or its own fetcher's death, as an empty fetch.
        """
        consumer, since_ms = self.consumer, 1000 * (time.time() - seconds)
        reading = consumer.assignment() - consumer.paused()
        return all((consumer.last_poll_timestamp(place) or 0) > since_ms for place in reading)

    async def commit(self, offsets: dict[Any, tuple[int, str]], generation: int) -> bool:
        """Commit (offset, note) for each partition. False if the group has moved on since `generation`."""
        async with self._committing:
            if generation != self.generation:
                return False
            try:
                await self.consumer.commit({place: OffsetAndMetadata(*at) for place, at in offsets.items()})
            except (CommitFailedError, IllegalStateError):
                self.generation, self.owned = self.generation + 1, None
                return False
        return True

    async def _revoked(self, _: Any) -> None:
        # Rejoining waits for a commit under way, which would otherwise be retried as the new owner's.
        async with self._committing:
            self.generation, self.owned = self.generation + 1, None

    def _assigned(self, places: Any) -> None:
        self.generation, self.owned = self.generation + 1, set(places)


@asynccontextmanager
async def join(context: Context, group: str, topics: Sequence[str], **options: Any) -> AsyncIterator[Member]:
    timing = {
        "session_timeout_ms": round(SESSION_SECONDS * 1000),
        "heartbeat_interval_ms": 500,
        "max_poll_interval_ms": 3_600_000,
        "metadata_max_age_ms": 2_000,
    }
    async with client.consumer(context.settings, group_id=group, **timing, **options) as consumer:
        yield Member(consumer, topics)


async def committed(context: Context, group: str, places: list[Any]) -> dict[Any, tuple[int, str]]:
    """The (offset, note) that `group` last committed, for those of `places` that have one."""

    async def ask() -> Any:
        found = await context.admin.list_consumer_group_offsets(group, partitions=places)
        if len(found) < len(places):  # aiokafka drops the error of a coordinator that is still loading
            raise KafkaTimeoutError
        return found

    found = await patiently(ask) if places else {}
    return {place: (at.offset, at.metadata) for place, at in found.items() if at.offset >= 0}


async def patiently(request: Callable[[], Awaitable[T]]) -> T:
    """Repeat a request for as long as Kafka calls its failure temporary."""
    while True:
        try:
            return await request()
        except TimeoutError:
            pass
        except KafkaError as error:
            if not (error.retriable or isinstance(error, KafkaTimeoutError | NoError)):
                raise
        await asyncio.sleep(0.2)
