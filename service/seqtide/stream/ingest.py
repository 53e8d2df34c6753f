"""The ingest agent: from whole fetched batches of input to the journal. Its only state is Kafka's offsets."""

import asyncio
import time
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from aiokafka.errors import NoOffsetForPartitionError, OffsetOutOfRangeError

from seqtide.decoding import Decoder, RegistryUnavailable
from seqtide.kafka import topics
from seqtide.settings import Cluster
from seqtide.stream import checkpoints, journal, metrics, terms
from seqtide.stream.blocks import BlockMaker, Fetched
from seqtide.stream.context import Context, log
from seqtide.stream.lookout import Lookout
from seqtide.stream.member import Member, committed, patiently
from seqtide.stream.pacing import BACKLOG_RECORDS, Pacer, heartbeat_seconds
from seqtide.stream.peers import Peers
from seqtide.stream.rejections import Rejections
from seqtide.units import SECOND

UNREAD = "start"
"""The note of a commit that records where ingest begins a partition."""
_LONGEST_FETCH_SECONDS = 0.5
_RETRY_SECONDS = 1


def group(cluster: Cluster) -> str:
    return f"{cluster.name}.ingest"


class Batch(NamedTuple):
    generation: int
    fetched: list[Fetched]


class Ingest:
    def __init__(self, context: Context, member: Member, peers: Peers) -> None:
        self._context, self._member, self._peers = context, member, peers
        settings = context.settings
        self._decoder = Decoder(settings, settings)
        self._inputs, self._group = context.inputs, group(settings)
        self._maker = BlockMaker(settings, self._decoder, context.origin, context.journal_partitions)
        self._lookout, self._rejections = Lookout(), Rejections(context)
        self._pacer = Pacer(settings, self._lookout)
        self._heartbeat_seconds = heartbeat_seconds(settings)
        self._generation = -1
        self._next: dict[int, int] = {}
        self._starts: dict[int, int] = {}
        self._looked_at = self._fetched_at = 0.0

    async def fetch(self) -> Batch:
        """The next records, with heartbeats when they are due. Returns within about a second if Kafka does."""
        member, inputs = self._member, self._inputs
        if not self._has_backlog():
            await asyncio.sleep(self._fetched_at + self._pacer.linger_seconds() - time.monotonic())
        self._fetched_at, generation = time.monotonic(), member.generation
        if member.owned is not None and generation != self._generation:
            await self._take_over(list(member.owned), generation)
        records = await self._records()
        if member.generation != self._generation:
            return Batch(generation, [])
        positions = {p: await member.consumer.position(inputs.place(p)) for p in self._next}
        heartbeats = await self._look(positions, records)
        fetched = []
        for number, first in self._next.items():
            stop, heartbeat = positions[number], heartbeats.get(number)
            if stop > first or heartbeat is not None:
                arrived = self._lookout.arrival(number, stop)
                opens = first == self._starts.get(number)
                fetched.append(
                    Fetched(number, first, stop, records.get(number, []), heartbeat, opens, arrived)
                )
        self._next = positions
        return Batch(generation, fetched)

    async def process(self, batch: Batch) -> None:
        """Journal the batch, then commit it. The miner drops what a crash or a rebalance makes this repeat."""
        if batch.fetched or self._lookout.needs_append:
            await self._journal(batch.fetched)
        moved = {
            self._inputs.place(part.partition): (part.next, _note(self._pacer.progress.get(part.partition)))
            for part in batch.fetched
            if part.next > part.first
        }
        if moved:
            await self._member.commit(moved, batch.generation)
        if self._member.generation == self._generation:
            await self._pace()

    async def _records(self) -> dict[int, list[Any]]:
        member = self._member
        try:
            wait_ms = 1000 * min(self._heartbeat_seconds, _LONGEST_FETCH_SECONDS)
            records = await member.consumer.getmany(timeout_ms=wait_ms)
        except NoOffsetForPartitionError:  # a partition that `_take_over` has yet to see
            return {}
        except OffsetOutOfRangeError as error:
            if member.generation != self._generation:
                return {}
            await self._check_inputs()
            ((place, offset),) = error.args[0].items()
            raise self._context.lost(
                f"offset {offset:,} of {place.topic} partition {place.partition} is gone"
            ) from None
        return {self._inputs.number(place): batch for place, batch in records.items()}

    async def _journal(self, fetched: list[Fetched]) -> None:
        context, records = self._context, list(chain.from_iterable(part.records for part in fetched))
        await self._check_inputs()
        await self._fetch_schemas(records)
        now = max(int(time.time() * SECOND), self._lookout.appended or 0)
        for blocks, letters, spans, filtered, events in self._maker.make(
            fetched, len(self._lookout.ends), now
        ):
            await context.dead_letter(letters)
            acks = await context.append(journal.BLOCK, dict(enumerate(blocks)))
            self._lookout.acknowledged([appended for _, appended in acks], time.monotonic())
            self._pacer.journaled(spans)
            self._rejections.add(letters, filtered, has_events=events > 0)
            metrics.events.labels("filtered").inc(filtered)
        self._rejections.among(len(records))
        metrics.records.inc(len(records))

    async def _fetch_schemas(self, records: list[Any]) -> None:
        """Wait for as long as the registry is down. Going on would make dead letters of good events."""
        while True:
            try:
                await self._decoder.prepare(records)
            except RegistryUnavailable as error:
                self._context.warn(metrics.registry_waiting, f"Input waits, and nothing is lost: {error}")
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                return self._context.warn(metrics.registry_waiting, None)

    async def _take_over(self, owned: list[Any], generation: int) -> None:
        context, member = self._context, self._member
        last = await checkpoints.load(context, 0)
        if last:
            terms.refuse_stale(context, last.checkpoint.terms)
        stored = await committed(context, self._group, owned)
        if fresh := [place for place in owned if place not in stored]:
            await self._check_inputs()
            if last and set(map(self._inputs.number, fresh)) & set(last.checkpoint.partitions):
                raise context.lost(f"group {self._group} has lost its offsets")
            starts = await first_commits(context, fresh)
            await member.commit(starts, generation)
            stored |= starts
        if member.generation != generation:
            return
        for place, (offset, _) in stored.items():
            member.consumer.seek(place, offset)
        commits = {self._inputs.number(place): commit for place, commit in stored.items()}
        self._next = {number: offset for number, (offset, _) in commits.items()}
        self._starts = {number: offset for number, (offset, note) in commits.items() if note == UNREAD}
        self._pacer.take_over({number: _progress(note) for number, (_, note) in commits.items()})
        self._lookout.ends = self._next | self._lookout.ends
        self._lookout.forget()
        metrics.input_lag.clear()
        self._generation, self._looked_at = generation, 0.0

    async def _look(self, positions: dict[int, int], records: dict[int, list[Any]]) -> dict[int, int]:
        """If it is due, find the ends of all partitions. Returns the heartbeats."""
        lookout, asked = self._lookout, time.monotonic()
        is_due = asked - self._looked_at >= self._heartbeat_seconds
        is_urgent = any(map(self._pacer.is_sparse, records)) and not self._has_backlog()
        if not positions or not (is_due or is_urgent):
            return {}
        places = list(map(self._inputs.place, lookout.ends))
        ends = self._inputs.numbered(await patiently(lambda: self._context.reader.end_offsets(places)))
        self._looked_at = time.monotonic()
        heartbeats = lookout.looked(ends, asked, positions, self._pacer.timeless)
        return {} if self._peers.rest_at(sum(ends.values())) else heartbeats

    async def _check_inputs(self) -> None:
        """Asked after each fetch, so that no block holds another topic's records, or misses a new partition."""
        context, ends = self._context, self._lookout.ends
        while True:
            described = await patiently(lambda: topics.describe(context.admin, self._inputs.topics))
            if {name: topic.identity for name, topic in described.items()} == context.origin.topics:
                break
            # Either this broker is behind, or `topics.watch` is about to stop the worker.
            await asyncio.sleep(_RETRY_SECONDS)
        for place in self._inputs.places({name: topic.partitions for name, topic in described.items()}):
            if (number := self._inputs.number(place)) not in ends:
                ends[number], self._looked_at = 0, 0.0

    def _has_backlog(self) -> bool:
        return any(self._waiting(number) > BACKLOG_RECORDS for number in self._next)

    def _waiting(self, number: int) -> int:
        return max(0, self._lookout.ends.get(number, 0) - self._next[number])

    async def _pace(self) -> None:
        member, generation, inputs = self._member, self._generation, self._inputs
        own = {inputs.place(number): number for number in self._next}
        for place, number in own.items():
            self._lookout.ends[number] = max(
                self._lookout.ends[number], member.consumer.highwater(place) or 0
            )
            metrics.input_lag.labels(place.topic, place.partition).set(self._waiting(number))
        ahead: set[int] = set()
        if any(map(self._waiting, self._next)):
            others = dict.fromkeys(self._lookout.ends.keys() - self._next, 0)
            stored = await committed(self._context, self._group, list(map(inputs.place, others)))
            for place, (offset, note) in stored.items():
                others[inputs.number(place)] = offset
                self._pacer.progress[inputs.number(place)] = _progress(note)
            ahead = self._pacer.to_pause(self._next, others, time.monotonic())
        if member.generation == generation:
            member.consumer.pause(*(place for place, number in own.items() if number in ahead))
            member.consumer.resume(*(place for place, number in own.items() if number not in ahead))


async def first_commits(context: Context, places: list[Any]) -> dict[Any, tuple[int, str]]:
    """Where to begin partitions: at --start-from if they were there at the first start, else at their oldest."""
    starts, oldest = context.terms.starts, await patiently(lambda: context.reader.beginning_offsets(places))
    for topic in sorted({place.topic for place, offset in oldest.items() if offset and not starts}):
        log.warning("%s has dropped its oldest records; ticks cover those that are left", topic)
    return {place: (starts.get(context.inputs.number(place), oldest[place]), UNREAD) for place in places}


def _note(progress: int | None) -> str:
    """What a commit tells other workers of a partition's progress."""
    return "" if progress is None else str(progress)


def _progress(note: Any) -> int | None:
    with suppress(ValueError):
        return int(note)
    return None
