"""The ingest agent: from whole fetched batches of input to the journal. Its only state is Kafka's offsets."""

import asyncio
import time
from contextlib import suppress
from typing import Any, NamedTuple

from aiokafka.errors import NoOffsetForPartitionError, OffsetOutOfRangeError

from seqtide.stream import checkpoints, journal, metrics
from seqtide.stream.blocks import BlockMaker, Fetched
from seqtide.stream.context import Context, log
from seqtide.stream.member import Member, committed, patiently
from seqtide.stream.pacing import BACKLOG_RECORDS, running_ahead
from seqtide.units import micros

_UNREAD = "start"
"""The note of a commit that records where ingest begins a partition."""


class Batch(NamedTuple):
    generation: int
    fetched: list[Fetched]


class Ingest:
    def __init__(self, context: Context, member: Member, group: str) -> None:
        self._context, self._member, self._group = context, member, group
        settings = context.settings
        self._maker = BlockMaker(settings, context.journal_partitions)
        # Long windows can afford rarer, fuller blocks, which keep the journal quick to reload.
        window_seconds = settings.window_length.total_seconds()
        self._linger_seconds = min(max(window_seconds / 3000, 0.05), 0.5)
        self._heartbeat_seconds = min(max(window_seconds / 600, 0.2), 5)
        self._lead = micros(settings.horizon) // 2
        self._generation = -1
        self._next: dict[int, int] = {}
        self._progress: dict[int, int | None] = {}
        self._ends: dict[int, int] = {}
        self._starts: dict[int, int] = {}
        self._stamps: list[int | None] = [None] * context.journal_partitions
        self._looked_at = self._fetched_at = 0.0

    async def fetch(self) -> Batch:
        """The next records, with heartbeats when they are due. Returns within about a second if Kafka does."""
        member = self._member
        if not any(self._ends.get(p, 0) - offset > BACKLOG_RECORDS for p, offset in self._next.items()):
            await asyncio.sleep(self._fetched_at + self._linger_seconds - time.monotonic())
        self._fetched_at, generation = time.monotonic(), member.generation
        if member.owned is not None and generation != self._generation:
            await self._take_over(sorted(member.owned), generation)
        try:
            records = await member.consumer.getmany(timeout_ms=1000 * min(self._heartbeat_seconds, 0.5))
        except NoOffsetForPartitionError:  # a partition that `_take_over` has yet to see
            return Batch(generation, [])
        except OffsetOutOfRangeError as error:
            if member.generation != self._generation:
                return Batch(generation, [])
            ((place, offset),) = error.args[0].items()
            raise self._context.lost(
                f"offset {offset:,} of {place.topic} partition {place.partition} is gone"
            ) from None
        if member.generation != self._generation:
            return Batch(generation, [])
        positions = {p: await member.consumer.position(member.place(p)) for p in self._next}
        self._ends |= {
            p: end for p in positions if (end := member.consumer.highwater(member.place(p))) is not None
        }
        quiet = await self._look(positions)
        fetched = [
            Fetched(
                p,
                first,
                positions[p],
                records.get(member.place(p), []),
                p in quiet,
                first == self._starts.get(p),
            )
            for p, first in self._next.items()
            if positions[p] > first or p in quiet
        ]
        self._next = positions
        return Batch(generation, fetched)

    async def process(self, batch: Batch) -> None:
        """Journal the batch, then commit it. The miner drops what a crash or a rebalance makes this repeat."""
        context, member = self._context, self._member
        if batch.fetched:
            await self._count_partitions()
            for blocks, letters, spans in self._maker.make(batch.fetched, len(self._ends), [*self._stamps]):
                await context.dead_letter(letters)
                acks = await context.append(journal.BLOCK, dict(enumerate(blocks)))
                self._stamps = [appended for _, appended in acks]
                for span in spans:
                    if span.progress is not None:
                        known = self._progress.get(span.partition)
                        self._progress[span.partition] = (
                            span.progress if known is None else max(known, span.progress)
                        )
            metrics.records.inc(sum(len(part.records) for part in batch.fetched))
        moved = {
            p.partition: (p.next, _note(self._progress.get(p.partition)))
            for p in batch.fetched
            if p.next > p.first
        }
        if moved:
            await member.commit(moved, batch.generation)
        if member.generation == self._generation:
            await self._pace()

    async def _take_over(self, owned: list[int], generation: int) -> None:
        context, member = self._context, self._member
        stored = await committed(context, self._group, member.topic, owned)
        if fresh := [partition for partition in owned if partition not in stored]:
            last = await checkpoints.load(context, 0)
            if last and set(fresh) & set(last.checkpoint.partitions):
                raise context.lost(
                    f"group {self._group} has lost its offsets, or {member.topic} was recreated"
                )
            firsts = await patiently(
                lambda: context.reader.beginning_offsets([member.place(p) for p in fresh])
            )
            starts = {place.partition: (offset, _UNREAD) for place, offset in firsts.items()}
            if any(firsts.values()):
                log.warning(
                    "%s has dropped its oldest records; ticks cover those that are left", member.topic
                )
            await member.commit(starts, generation)
            stored |= starts
        if member.generation != generation:
            return
        self._next = {partition: offset for partition, (offset, _) in stored.items()}
        self._starts = {partition: offset for partition, (offset, note) in stored.items() if note == _UNREAD}
        self._ends = self._next | self._ends
        self._progress = {partition: _progress(note) for partition, (_, note) in stored.items()}
        for partition, offset in self._next.items():
            member.consumer.seek(member.place(partition), offset)
        metrics.input_lag.clear()
        self._generation, self._looked_at = generation, 0.0

    async def _look(self, positions: dict[int, int]) -> set[int]:
        """If a heartbeat is due, find the ends of all partitions, and return those at which ingest stands."""
        if time.monotonic() - self._looked_at < self._heartbeat_seconds or not positions:
            return set()
        member = self._member
        ends = await patiently(lambda: self._context.reader.end_offsets(list(map(member.place, self._ends))))
        self._ends, self._looked_at = {place.partition: end for place, end in ends.items()}, time.monotonic()
        return {partition for partition, position in positions.items() if position == self._ends[partition]}

    async def _count_partitions(self) -> None:
        """Asked after each fetch, so that no block moves the clock past the events of a new partition."""
        (topic,) = await patiently(lambda: self._context.admin.describe_topics([self._member.topic]))
        count = max(len(topic["partitions"]), max(self._ends) + 1)
        if count > len(self._ends):
            self._ends, self._looked_at = dict.fromkeys(range(count), 0) | self._ends, 0.0

    async def _pace(self) -> None:
        member, generation = self._member, self._generation
        positions, progress = dict(self._next), {p: self._progress.get(p) for p in self._next}
        waiting = {
            partition: max(0, self._ends.get(partition, 0) - offset)
            for partition, offset in positions.items()
        }
        for partition, records in waiting.items():
            metrics.input_lag.labels(partition).set(records)
        if any(waiting.values()):
            others = [partition for partition in self._ends if partition not in positions]
            stored = await committed(self._context, self._group, member.topic, others)
            for partition in others:
                offset, note = stored.get(partition, (0, ""))
                waiting[partition], progress[partition] = self._ends[partition] - offset, _progress(note)
        if member.generation == generation:
            ahead = {p for p in running_ahead(progress, waiting, self._lead) if p in positions and waiting[p]}
            member.consumer.pause(*map(member.place, ahead))
            member.consumer.resume(*map(member.place, positions.keys() - ahead))


def _note(progress: int | None) -> str:
    """What a commit tells other workers of a partition's progress."""
    return "" if progress is None else str(progress)


def _progress(note: Any) -> int | None:
    with suppress(ValueError):
        return int(note)
    return None
