"""The miner agent: applies the journal partitions that this worker owns, and publishes what comes of them."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from aiokafka.admin import RecordsToDelete
from aiokafka.errors import KafkaError, NoOffsetForPartitionError, OffsetOutOfRangeError
from msgspec import json

from seqtide.kafka.letters import Letter
from seqtide.patterns import Tick
from seqtide.stream import checkpoints, journal, metrics
from seqtide.stream.checkpoints import Note
from seqtide.stream.context import Context, log
from seqtide.stream.fitting import fit
from seqtide.stream.member import Member, patiently
from seqtide.stream.memory import MemoryGuard
from seqtide.stream.observing import observe, on_delivery
from seqtide.stream.replay import Replay, beginning, fixed_settings
from seqtide.stream.thread import MiningThread
from seqtide.window.clock import MissingInput

_COMMIT_SECONDS = 5


class Batch(NamedTuple):
    generation: int
    records: dict[int, list[Any]]


@dataclass
class Holding:
    """A journal partition that this worker mines."""

    replay: Replay
    checkpoint: int | None
    """The offset of the checkpoint that counts."""
    taken_at: float
    saved: tuple[int | None, int] | None = None
    """The open window and the number of input partitions in that checkpoint; None if a new one is due."""
    committed_at: float = 0.0
    trimmed: int = 0


class MinerAgent:
    def __init__(self, context: Context, member: Member, url: str) -> None:
        self._context, self._member, self._url = context, member, url
        self.holdings: dict[int, Holding] = {}
        self._generation = -1
        self.thread = MiningThread()
        self._guard = MemoryGuard(context.settings.max_memory)
        self._may_trim = True

    @property
    def ready(self) -> bool:
        """Whether this worker has its share of the journal, which may be none, loaded."""
        settled = self._generation == self._member.generation
        return settled and not any(holding.replay.recovering for holding in self.holdings.values())

    async def fetch(self) -> Batch:
        member = self._member
        if member.owned is not None and member.generation != self._generation:
            await self._take_over(sorted(member.owned), member.generation)
        try:
            records = await member.consumer.getmany(timeout_ms=500)
        except NoOffsetForPartitionError:  # a partition that `_take_over` has yet to see
            records = {}
        except OffsetOutOfRangeError as error:
            ((place, offset),) = error.args[0].items()
            if member.generation == self._generation and await self._still_mine(place.partition):
                raise self._context.lost(f"offset {offset:,} is gone from {place.topic}") from None
            records, self._generation = {}, -1
        stale = member.generation != self._generation
        return Batch(
            self._generation, {} if stale else {place.partition: batch for place, batch in records.items()}
        )

    async def process(self, batch: Batch) -> None:
        """Publish, wait for the acknowledgements, then checkpoint."""
        for partition, holding in list(self.holdings.items()):
            was_recovering = holding.replay.recovering
            ticked = partition in batch.records and await self._apply(
                partition, holding, batch.records[partition]
            )
            if was_recovering and not holding.replay.recovering:
                metrics.recovery_duration.labels(partition).set(
                    seconds := time.monotonic() - holding.taken_at
                )
                log.info("reloaded journal partition %d in %.1f s", partition, seconds)
            due = ticked or time.monotonic() - holding.committed_at > _COMMIT_SECONDS
            if due and not holding.replay.recovering and batch.generation == self._member.generation:
                await self._save(partition, holding, batch.generation)
            if partition in batch.records and batch.generation == self._member.generation:
                end = self._member.consumer.highwater(self._member.place(partition))
                observe(partition, holding.replay, end or 0)

    async def _take_over(self, owned: list[int], generation: int) -> None:
        context, settings = self._context, self._context.settings
        for partition in list(self.holdings):
            if partition not in owned or not await self._still_mine(partition):
                del self.holdings[partition]
                for gauge in metrics.PER_MINER:
                    gauge.remove_by_labels({"miner": str(partition)})
        for partition in owned:
            if partition >= context.journal_partitions:
                raise context.lost(f"{settings.journal} was given more partitions")
            if partition not in self.holdings:
                taken_at, stored = time.monotonic(), await checkpoints.load(context, partition)
                offset, checkpoint = stored or (
                    None,
                    beginning(fixed_settings(settings, context.journal_partitions)),
                )
                checkpoints.refuse_changes(context, checkpoint)
                self.holdings[partition] = Holding(Replay(settings, checkpoint), offset, taken_at)
                metrics.recoveries.inc()
                log.info(
                    "mining journal partition %d from offset %s", partition, f"{checkpoint.mark.offset:,}"
                )
        if generation == self._member.generation:
            for partition, holding in self.holdings.items():
                self._member.consumer.seek(self._member.place(partition), holding.replay.position)
            self._generation = generation

    async def _still_mine(self, partition: int) -> bool:
        """Whether no other worker has checkpointed the partition since this one did."""
        note = (await checkpoints.notes(self._context, [partition])).get(partition)
        return (note.checkpoint if note else None) == self.holdings[partition].checkpoint

    async def _apply(self, partition: int, holding: Holding, records: list[Any]) -> bool:
        """Returns whether a tick was published."""
        context, settings, end = self._context, self._context.settings, None
        deliveries: list[Any] = []
        async for output in self.thread.iterate(self._outputs(holding.replay, records)):
            holding.saved = None
            if isinstance(output, list):
                await context.dead_letter(output)
                continue
            tick, message, appended_ms = output
            if tick.end != end:  # No tick may overtake an earlier one that fails.
                await asyncio.gather(*deliveries)
                deliveries, end = [], tick.end
            key = None if tick.segment is None else tick.segment.encode()
            # Ticks without a key would be spread over the partitions, and lose their order.
            deliveries.append(
                await context.producer.send(settings.patterns, message, key, None if key else 0)
            )
            deliveries[-1].add_done_callback(on_delivery(partition, tick, appended_ms))
        await asyncio.gather(*deliveries)
        return end is not None

    def _outputs(
        self, replay: Replay, records: list[Any]
    ) -> Iterator[tuple[Tick, bytes, int] | list[Letter]]:
        context = self._context
        message_bytes = context.topics[context.settings.patterns].message_bytes
        self._guard.check(max((s.horizon.size for s in replay.ticker.segments.values()), default=0))
        for record in records:
            if record.offset != replay.position:
                raise context.lost(f"offset {replay.position:,} is gone from {record.topic}")
            began = time.perf_counter()
            try:
                for output in replay.apply(record.key, record.value, record.offset, record.timestamp):
                    if isinstance(output, Tick):
                        metrics.tick_duration.observe(time.perf_counter() - began)
                        yield *fit(output, message_bytes), record.timestamp
                    else:
                        yield output
                    began = time.perf_counter()
            except (MissingInput, journal.Damaged) as error:
                raise context.lost(str(error)) from None

    async def _save(self, partition: int, holding: Holding, generation: int) -> None:
        context, replay, offset = self._context, holding.replay, holding.checkpoint
        state, needed = (replay.ticker.open, len(replay.clock.state.partitions)), holding.trimmed
        if state != holding.saved:
            checkpoint = await self.thread.compute(replay.checkpoint)
            ((offset, _),) = await context.append(journal.CHECKPOINT, {partition: journal.encode(checkpoint)})
            needed = checkpoint.mark.offset
        note = json.encode(Note(offset or 0, self._url)).decode()
        if not await self._still_mine(partition):
            self._generation = -1
        elif await self._member.commit({partition: (replay.position, note)}, generation):
            holding.checkpoint, holding.saved, holding.committed_at = offset, state, time.monotonic()
            if needed > holding.trimmed and self._may_trim:
                await self._trim(partition, needed)
                holding.trimmed = needed

    async def _trim(self, partition: int, offset: int) -> None:
        request = {self._member.place(partition): RecordsToDelete(offset)}
        try:
            await patiently(lambda: self._context.admin.delete_records(request))
        except KafkaError as error:
            self._may_trim = False
            log.warning(
                "%s will grow without end, since this worker may not trim it: %s", self._member.topic, error
            )
