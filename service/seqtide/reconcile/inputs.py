"""The input that a tick names. It is kept between checks, so the next tick costs only what is new."""

from typing import NamedTuple

from aiokafka.errors import OffsetOutOfRangeError

from seqtide.errors import UncheckedError
from seqtide.events import NO_EVENTS, Events, concatenate
from seqtide.reconcile.batches import BatchDecoder, Doubt, Reading
from seqtide.reconcile.chunks import Chunk, read_chunk
from seqtide.reconcile.letters import Letters
from seqtide.reconcile.readers import Task, reading_elsewhere, shares
from seqtide.reconcile.source import Ranges, Source
from seqtide.settings import Reconcile


class Evidence(NamedTuple):
    events: Events
    doubts: dict[Doubt, str]
    """For each kind that was seen, a line about one such record."""
    gaps: dict[str, int]
    """By topic, how many offsets hold no record. Compaction and transactions leave such gaps."""


class Inputs:
    def __init__(self, settings: Reconcile, reading: Reading, source: Source) -> None:
        self._settings, self._reading, self._source = settings, reading, source
        self._letters = Letters(settings.dead_letters, reading.generation, source)
        self._decoder = BatchDecoder(settings, reading)
        self._chunks: list[Chunk] = []
        """No two hold the same offset."""

    async def evidence(self, ranges: Ranges, segment: str | None) -> Evidence:
        """One segment's events in `ranges`. Raises UncheckedError if the topics do not hold those offsets."""
        if not any(chunk.overlap(ranges) for chunk in self._chunks):
            self._chunks = []
        self._chunks = [chunk for chunk in self._chunks if not chunk.lies_before(ranges)]
        while missing := self._missing(ranges):
            held = await self._source.held(*self._reading.topics)
            _require(missing, held)
            await self._catch_up(held)
            self._chunks += await self._read(missing)
        parts, doubts, gaps = [], dict[Doubt, str](), dict.fromkeys(self._reading.topics, 0)
        for chunk in self._chunks:
            if segment in chunk.segments:
                parts.append(chunk.events(ranges, segment))
            for partition, (first, stop) in chunk.overlap(ranges).items():
                gaps[partition.topic] += chunk.gaps(partition, first, stop)
                for doubt, offset in chunk.doubtful(partition, first, stop):
                    doubts.setdefault(doubt, f"{partition.at(offset)} {doubt.value}")
        return Evidence(concatenate(parts or [NO_EVENTS]), doubts, gaps)

    async def is_outdated(self) -> bool:
        """Whether a letter has come for a record that was read before it. The next `evidence` heeds it."""
        return await self._catch_up(await self._source.held(*self._reading.topics))

    async def _catch_up(self, held: Ranges) -> bool:
        """Read the new letters, and drop the chunks that they concern. Returns whether there were any.

        A miner letters its own segments' events, so one that trails does it after another's tick was checked.
        """
        lettered, before = await self._letters.catch_up(held), len(self._chunks)
        self._chunks = [chunk for chunk in self._chunks if not chunk.holds_any(lettered)]
        return len(self._chunks) < before

    def _missing(self, ranges: Ranges) -> Ranges:
        """For each partition, the first run of offsets in `ranges` that no chunk holds."""
        missing = {}
        for partition, (first, stop) in ranges.items():
            held = sorted(chunk.ranges[partition] for chunk in self._chunks if partition in chunk.ranges)
            for held_first, held_stop in held:
                if held_first <= first:
                    first = max(first, held_stop)
                else:
                    stop = min(stop, held_first)
            if first < stop:
                missing[partition] = first, stop
        return missing

    async def _read(self, ranges: Ranges) -> list[Chunk]:
        lettered = {partition: self._letters.of(partition) for partition in ranges}

        async def read_here(share: Ranges) -> Chunk:
            return await read_chunk(self._source, self._decoder, share, lettered, self._settings.segment)

        own, *others = shares(ranges, self._settings.readers)
        tasks = [Task(self._settings, self._reading, share, lettered) for share in others]
        try:
            async with reading_elsewhere(tasks) as results:
                chunks = [await read_here(own)]
                for share, result in zip(others, results, strict=True):
                    # What stopped another process will be raised here, in its own words, if it lasts.
                    chunks.append(await result or await read_here(share))
        except OffsetOutOfRangeError:
            _require(ranges, await self._source.held(*self._reading.topics))
            raise
        return chunks


def _require(ranges: Ranges, held: Ranges) -> None:
    for partition, (first, stop) in ranges.items():
        oldest, end = held.get(partition, (0, 0))
        if first < oldest:
            raise UncheckedError(
                f"retention has removed {partition.at(first)}; "
                "check a later tick, and keep the input for longer than a horizon"
            )
        if stop > end:
            raise UncheckedError(
                f"there is no {partition.at(stop - 1)}; check --input-topic, and that the topic was not recreated"
            )
