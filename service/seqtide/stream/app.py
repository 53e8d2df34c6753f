"""The Faust app, with its ingest and miner agents.

Each agent's channel pulls whole fetched batches from an aiokafka consumer of its own. Faust's consumer costs
tens of microseconds an event, reads aborted transactions, and commits the events of an agent that failed.
"""

import asyncio
import gc
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from tempfile import TemporaryDirectory
from typing import Any

import faust
from aiokafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor

from seqtide.errors import SeqtideError
from seqtide.kafka import topics
from seqtide.kafka.fetching import BARE
from seqtide.stream import checkpoints, ingest, metrics
from seqtide.stream.context import Context
from seqtide.stream.ingest import Ingest
from seqtide.stream.member import Member, join
from seqtide.stream.miner import MinerAgent
from seqtide.stream.peers import Peers
from seqtide.stream.shards import with_shards

STALL_SECONDS = 60
_FINISH_SECONDS = 15
_COLLECT_SECONDS = 60
"""Rare enough that its pause is no share of the CPU, and yet little garbage gathers in between."""


class Batches(faust.Channel):  # type: ignore[type-arg]
    """A channel that gives whatever `fetch` returns."""

    def __init__(self, app: faust.App, fetch: Callable[[], Awaitable[Any]], **options: Any) -> None:
        super().__init__(app, **options)
        self._fetch = fetch

    def _clone_args(self) -> Any:
        return {**super()._clone_args(), "fetch": self._fetch}

    async def __anext__(self) -> Any:
        return await self._fetch()


@dataclass
class Running:
    context: Context
    miner: MinerAgent
    failure: asyncio.Future[None]
    """Gets the first error of either agent, which commits nothing after it."""
    progress: dict[str, float] = field(default_factory=dict)
    """When each agent last finished a batch from Kafka: about once a second, even with no input."""

    def stalled(self) -> list[str]:
        is_busy = {
            "miner": self.miner.thread.mining(STALL_SECONDS),
            "ingest": metrics.registry_waiting in self.context.warnings,  # A restart would not help.
        }
        late = [name for name, at in self.progress.items() if time.monotonic() - at > STALL_SECONDS]
        return [name for name in late if not is_busy[name]]

    def fail(self, error: Exception) -> None:
        if not self.failure.done():
            self.failure.set_exception(error)


@asynccontextmanager
async def run(context: Context, url: str) -> AsyncIterator[Running]:
    """Run both agents. On leaving, each finishes its batch."""
    settings, peers = context.settings, Peers(context)
    metrics.window_length.set(settings.window_length.total_seconds())
    async with (
        with_shards(context),
        join(context, ingest.group(settings), settings.inputs, **BARE) as reader,
        join(
            context, checkpoints.group(settings), [settings.journal],
            partition_assignment_strategy=[StickyPartitionAssignor], max_partition_fetch_bytes=4 * 2**20,
        ) as owner,
    ):  # fmt: skip
        running = Running(
            context, MinerAgent(context, owner, url), asyncio.get_running_loop().create_future()
        )
        agents: dict[str, tuple[Ingest | MinerAgent, Member]] = {
            "ingest": (Ingest(context, reader, peers), reader),
            "miner": (running.miner, owner),
        }
        locks = {name: asyncio.Lock() for name in agents}
        with TemporaryDirectory(prefix="seqtide-") as unused:
            app = faust.App(settings.name, datadir=unused, web_enabled=False, loop=asyncio.get_running_loop())
            app.boot_strategy = faust.App.BootStrategy(app, enable_kafka=False, enable_web=False)
            for name, (agent, member) in agents.items():
                app.agent(Batches(app, agent.fetch), name=name)(
                    _body(running, name, member, agent.process, locks[name])
                )
            await app.start()
            chores = peers.follow(), _topics(context), _collect_garbage()
            watches = [asyncio.create_task(_watch(running, chore)) for chore in chores]
            try:
                yield running
            finally:
                for watch in watches:
                    watch.cancel()
                # After a failure the other agent may wait for what is gone, and has nothing to lose.
                seconds = 0 if running.failure.done() else _FINISH_SECONDS
                with suppress(TimeoutError):
                    await asyncio.wait_for(
                        asyncio.gather(*(lock.acquire() for lock in locks.values())), seconds
                    )
                await app.stop()


def _body(
    running: Running, name: str, member: Member, process: Callable[[Any], Awaitable[None]], busy: asyncio.Lock
) -> Any:
    async def agent(batches: faust.StreamT[Any]) -> None:
        running.progress[name] = time.monotonic()
        try:
            async for batch in batches:
                async with busy:
                    await process(batch)
                if member.answered(STALL_SECONDS / 4):
                    running.progress[name] = time.monotonic()
        except Exception as error:
            # Faust would restart the agent, which would then go on past the batch that failed.
            running.fail(error)
            await asyncio.Event().wait()

    return agent


async def _watch(running: Running, work: Awaitable[None]) -> None:
    try:
        await work
    except Exception as error:
        running.fail(error)


async def _topics(context: Context) -> None:
    """Raises when a topic is deleted."""
    settings = context.settings
    try:
        await topics.watch(context.admin, context.topics)
    except topics.Changed as change:
        if change.topic in (*settings.inputs, settings.journal):
            raise context.lost(str(change)) from None
        raise SeqtideError(f"{change}; start the worker again, and it goes on") from None


async def _collect_garbage() -> None:
    """Commands seldom collect by themselves, and meanwhile a few cycles can hold much memory."""
    while True:
        await asyncio.sleep(_COLLECT_SECONDS)
        gc.collect()
