"""A worker's shards: their start, their metrics, and their replacement after a loss."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any

from seqtide.cluster import connected
from seqtide.errors import ShardLost
from seqtide.stream import metrics
from seqtide.stream.context import Context, log
from seqtide.stream.thread import MiningThread

if TYPE_CHECKING:
    from seqtide.cluster.site import Site

_LOOK_SECONDS = 2
"""So that a loss between two ticks is mended before the next is due."""


@asynccontextmanager
async def with_shards(context: Context) -> AsyncIterator[None]:
    """With --ray, `context.site` is set within this block."""
    with ExitStack() as resources:
        if context.settings.ray:
            context.site = site = await asyncio.to_thread(
                resources.enter_context, connected(context.settings)
            )
            assert site
            await asyncio.to_thread(site.warm_up)
            log.info("holding horizons on %d shards, on %d Ray nodes", len(site.nodes), len(set(site.nodes)))
        yield


class ShardWatch:
    def __init__(self, site: "Site", thread: MiningThread) -> None:
        self._site, self._thread = site, thread
        self._looked_at = -float("inf")
        self._counted = Counter[Any]()
        """How much of the present pool's totals each counter has been given."""

    async def look(self) -> None:
        """Set the metrics, if that is due. Raises ShardLost."""
        if time.monotonic() - self._looked_at < _LOOK_SECONDS:
            return
        held, pool = await self._thread.compute(self._site.occurrences), self._site.pool
        self._looked_at = time.monotonic()
        for shard, load in enumerate(pool.loads):
            metrics.shard_occurrences.labels(shard).set(held[shard])
            metrics.shard_memory.labels(shard).set(load.memory)
            self._count(metrics.shard_busy.labels(shard), load.seconds)
        self._count(metrics.shard_rounds, pool.rounds)
        self._count(metrics.shard_bytes.labels("sent"), pool.sent)
        self._count(metrics.shard_bytes.labels("received"), pool.received)

    async def replace(self) -> None:
        """Returns once there are new shards, which are empty. They may be fewer, if a node is gone."""
        metrics.shard_losses.inc()
        metrics.shard_occurrences.clear()
        metrics.shard_memory.clear()
        self._counted.clear()
        while True:
            try:
                await self._thread.compute(self._site.restart)
                return await self._thread.compute(self._site.warm_up)
            except ShardLost as loss:
                log.warning("%s; starting the shards again", loss)

    def _count(self, counter: Any, total: Any) -> None:
        counter.inc(max(0, total - self._counted[counter]))
        self._counted[counter] = max(total, self._counted[counter])
