"""The input that a tick names. It is kept between checks, so the next tick costs only what is new."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from aiokafka.errors import OffsetOutOfRangeError

from seqtide.errors import UncheckedError
from seqtide.events import NO_EVENTS, Events, concatenate
from seqtide.reconcile.batches import Batch, BatchDecoder, Doubt, Reading
from seqtide.reconcile.letters import Letters, Offsets
from seqtide.reconcile.source import Partition, Ranges, Source
from seqtide.settings import Reconcile


class Evidence(NamedTuple):
    events: Events
    doubts: dict[Doubt, str]
    """For each kind that was seen, a line about its first record."""
    gaps: dict[str, int]
    """By topic, how many offsets hold no record. Compaction and transactions leave such gaps."""


@dataclass
class _Run:
    """Offsets `[first, next)` of one partition."""

    first: int
    next: int
    batches: list[Batch] = field(default_factory=list)


class Inputs:
    def __init__(self, settings: Reconcile, reading: Reading, source: Source) -> None:
        self._topics, self._source = reading.topics, source
        self._letters = Letters(settings.dead_letters, reading.generation, source)
        self._decoder = BatchDecoder(settings, reading)
        self._runs: dict[Partition, _Run] = {}

    async def evidence(self, ranges: Ranges, segment: str | None) -> Evidence:
        """One segment's events in `ranges`. Raises UncheckedError if the topics do not hold those offsets."""
        ranges = {partition: (first, stop) for partition, (first, stop) in ranges.items() if first < stop}
        await self._cover(ranges)
        parts, doubts, gaps = [], dict[Doubt, str](), dict.fromkeys(self._topics, 0)
        for partition, (first, stop) in ranges.items():
            gaps[partition.topic] += stop - first
            for batch in self._runs[partition].batches:
                gaps[partition.topic] -= len(_within(batch.offsets, first, stop))
                if segment in batch.segments:
                    events, offsets = batch.segments[segment]
                    rows = _within(offsets, first, stop)
                    parts.append(
                        events if len(rows) == len(events) else events.take(np.arange(rows.start, rows.stop))
                    )
                for doubt, offsets in batch.doubts.items():
                    if rows := _within(offsets, first, stop):
                        doubts.setdefault(doubt, f"{partition.at(offsets[rows[0]])} {doubt.value}")
        return Evidence(concatenate(parts or [NO_EVENTS]), doubts, gaps)

    async def _cover(self, ranges: Ranges) -> None:
        """Drop what lies before `ranges`, and read what is missing at either end."""
        runs = {}
        for partition, (first, stop) in ranges.items():
            run = self._runs.get(partition)
            if run is None or stop < run.first or run.next < first:
                run = _Run(first, first)
            while run.batches and run.batches[0].offsets[-1] < first:
                run.first = int(run.batches.pop(0).offsets[-1]) + 1
            runs[partition] = run
        self._runs = runs
        before = {p: (first, runs[p].first) for p, (first, _) in ranges.items() if first < runs[p].first}
        after = {p: (runs[p].next, stop) for p, (_, stop) in ranges.items() if runs[p].next < stop}
        if before or after:
            held = await self._source.held(*self._topics)
            _require(before, held)
            _require(after, held)
            await self._letters.catch_up(held)
            for partition, batches in (await self._read(before)).items():
                runs[partition].batches[:0], runs[partition].first = batches, before[partition][0]
            for partition, batches in (await self._read(after)).items():
                runs[partition].batches += batches
                runs[partition].next = after[partition][1]

    async def _read(self, ranges: Ranges) -> dict[Partition, list[Batch]]:
        batches: dict[Partition, list[Batch]] = {partition: [] for partition in ranges}
        try:
            async for partition, records in self._source.read(ranges):
                lettered = self._letters.of(partition)
                batches[partition].append(await self._decoder.decode(partition.topic, records, lettered))
        except OffsetOutOfRangeError:
            _require(ranges, await self._source.held(*self._topics))
            raise
        return batches


def _within(offsets: Offsets, first: int, stop: int) -> range:
    """The positions of those of the rising `offsets` that lie in `[first, stop)`."""
    return range(*np.searchsorted(offsets, [first, stop]))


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
