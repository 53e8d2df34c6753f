"""The miner agent: applies the journal partitions that this worker owns, and publishes what comes of them."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError, NoOffsetForPartitionError, OffsetOutOfRangeError
from msgspec import json

from seqtide.clock.clock import MissingInput
from seqtide.errors import ShardLost
from seqtide.kafka import topics
from seqtide.kafka.letters import Letter
from seqtide.patterns import Tick
from seqtide.stream import checkpoints, formats, journal, metrics, terms
from seqtide.stream.checkpoints import Note
from seqtide.stream.context import Context, log
from seqtide.stream.member import Member, patiently
from seqtide.stream.observing import observe
from seqtide.stream.peers import query_digest
from seqtide.stream.publishing import Publication, Publisher
from seqtide.stream.replay import Replay
from seqtide.stream.shards import ShardWatch
from seqtide.stream.thread import MiningThread
from seqtide.stream.tracking import TrackedGauges
from seqtide.ticker.memory import MemoryGuard, default_limit

_COMMIT_SECONDS = 5


class Batch(NamedTuple):
    generation: int
    records: dict[int, list[Any]]


@dataclass
class Holding:
    """A journal partition that this worker mines."""

    replay: Replay
    publisher: Publisher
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
        self._guard = MemoryGuard(
            context.settings.max_memory or default_limit(),
            "a horizon",
            "restart with a higher --max-memory, or rebuild with a shorter horizon",
        )
        self._shards = ShardWatch(context.site, self.thread) if context.site else None
        self._tracked, self._query = TrackedGauges(), query_digest(context.settings)
        self._may_trim = True

    @property
    def ready(self) -> bool:
        """Whether this worker has its share of the journal, which may be none, loaded."""
        settled = self._generation == self._member.generation
        return settled and not any(holding.replay.recovering for holding in self.holdings.values())

    async def fetch(self) -> Batch:
        member = self._member
        if member.owned is not None and member.generation != self._generation:
            await self._take_over(sorted(place.partition for place in member.owned), member.generation)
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
        try:
            await self._process(batch)
            if self._shards:
                await self._shards.look()
        except ShardLost as loss:
            await self._start_over(loss)

    async def _start_over(self, loss: ShardLost) -> None:
        """Let go of every partition, so that the next fetch loads each from its checkpoint into new shards."""
        assert self._shards
        log.warning("%s; reloading from the journal", loss)
        publishers, self._generation = [holding.publisher for holding in self.holdings.values()], -1
        for partition in list(self.holdings):
            self._let_go(partition)
        for publisher in publishers:
            await publisher.finish()
        await self._shards.replace()

    def _let_go(self, partition: int) -> None:
        del self.holdings[partition]
        self._tracked.drop(partition)
        for gauge in metrics.PER_MINER:
            gauge.remove_by_labels({"miner": str(partition)})

    async def _process(self, batch: Batch) -> None:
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
                end = self._member.consumer.highwater(self._place(partition))
                observe(partition, holding.replay, end or 0)

    async def _take_over(self, owned: list[int], generation: int) -> None:
        context, settings = self._context, self._context.settings
        for partition in list(self.holdings):
            if partition not in owned or not await self._still_mine(partition):
                self._let_go(partition)
        for partition in owned:
            if partition >= context.journal_partitions:
                raise context.lost(f"{settings.journal} was given more partitions")
            if partition not in self.holdings:
                self.holdings[partition] = await self._load(partition)
        if generation == self._member.generation:
            for partition, holding in self.holdings.items():
                self._member.consumer.seek(self._place(partition), holding.replay.position)
            self._generation = generation

    async def _load(self, partition: int) -> Holding:
        context, taken_at = self._context, time.monotonic()
        offset, checkpoint = await checkpoints.load(context, partition) or (
            None,
            journal.beginning(context.terms),
        )
        terms.refuse_stale(context, checkpoint.terms)
        publisher = Publisher(context, partition, checkpoint.published)
        await publisher.read_back()
        metrics.recoveries.inc()
        log.info("mining journal partition %d from offset %s", partition, f"{checkpoint.mark.offset:,}")
        elsewhere = context.site.horizon if context.site else None
        return Holding(
            Replay(context.settings, context.terms, checkpoint, elsewhere), publisher, offset, taken_at
        )

    def _place(self, partition: int) -> Any:
        return TopicPartition(self._context.settings.journal, partition)

    async def _still_mine(self, partition: int) -> bool:
        """Whether no other worker has checkpointed the partition since this one did."""
        note = (await checkpoints.notes(self._context, [partition])).get(partition)
        return (note.checkpoint if note else None) == self.holdings[partition].checkpoint

    async def _apply(self, partition: int, holding: Holding, records: list[Any]) -> bool:
        """Returns whether a tick was published."""
        has_ticked = False
        async for output in self.thread.iterate(self._outputs(holding, records)):
            holding.saved = None
            if isinstance(output, Publication):
                has_ticked = True
                await holding.publisher.publish(output)
                self._tracked.show(partition, output.tick)
            else:
                await self._context.dead_letter(output)
        await holding.publisher.finish()
        return has_ticked

    def _outputs(self, holding: Holding, records: list[Any]) -> Iterator[Publication | list[Letter]]:
        context, replay, publisher = self._context, holding.replay, holding.publisher
        held_here = () if context.site else replay.ticker.segments.values()
        self._guard.check(max((segment.horizon.size for segment in held_here), default=0))
        for record in records:
            if record.offset != replay.position:
                raise context.lost(f"offset {replay.position:,} is gone from {record.topic}")
            began = time.perf_counter()
            try:
                for output in replay.apply(record.key, record.value, record.offset, record.timestamp):
                    if isinstance(output, Tick):
                        metrics.tick_duration.observe(time.perf_counter() - began)
                        yield publisher.prepare(replay, output, record.timestamp)
                    else:
                        yield output
                    began = time.perf_counter()
            except MissingInput as error:
                raise context.lost(f"of {context.inputs.spell(error.partition)}, {error}") from None
            except formats.Damaged as error:
                raise context.lost(str(error)) from None
            if replay.mined_again and not replay.recovering:
                publisher.resume(replay)

    async def _save(self, partition: int, holding: Holding, generation: int) -> None:
        context, replay, offset = self._context, holding.replay, holding.checkpoint
        state, needed = (replay.ticker.open, len(replay.clock.state.partitions)), holding.trimmed
        if state != holding.saved:
            checkpoint = await self.thread.compute(lambda: replay.checkpoint(holding.publisher.last_ticks))
            ((offset, _),) = await context.append(journal.CHECKPOINT, {partition: journal.encode(checkpoint)})
            needed = checkpoint.mark.offset
        reached = sum(seen.next for seen in replay.clock.state.partitions.values())
        rest = reached if replay.clock.is_at_rest else None
        note = json.encode(Note(offset or 0, self._url, self._query, rest, int(time.time()))).decode()
        if not await self._still_mine(partition):
            self._generation = -1
        elif await self._member.commit({self._place(partition): (replay.position, note)}, generation):
            holding.checkpoint, holding.saved, holding.committed_at = offset, state, time.monotonic()
            if needed > holding.trimmed and self._may_trim:
                await self._trim(partition, needed)
                holding.trimmed = needed

    async def _trim(self, partition: int, offset: int) -> None:
        admin, topic = self._context.admin, self._context.settings.journal
        try:
            await patiently(lambda: topics.trim(admin, topic, partition, offset))
        except KafkaError as error:
            self._may_trim = False
            log.warning("%s will grow without end, since this worker may not trim it: %s", topic, error)
