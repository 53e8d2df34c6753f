"""A stretch of the input, across partitions, once it has been decoded."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seqtide.events import NO_EVENTS, Events, concatenate
from seqtide.reconcile.batches import Batch, BatchDecoder, Doubt
from seqtide.reconcile.letters import Lettered, Offsets
from seqtide.reconcile.source import Partition, Ranges, Source

Positions = NDArray[np.int64]


@dataclass(frozen=True)
class Chunk:
    """A record's position is its place in `ranges`, laid end to end. Every array of positions rises.

    With the ranges `[10, 13)` and `[70, 72)`, offset 11 of the first is at 1, and offset 71 of the second at 4.
    """

    ranges: Ranges
    shifts: dict[Partition, int]
    """What turns each partition's offsets into positions."""
    records: Positions
    segments: dict[str | None, tuple[Events, Positions]]
    doubts: dict[Doubt, Positions]

    def overlap(self, wanted: Ranges) -> Ranges:
        """The part of `wanted` that is here."""
        both = {
            partition: (max(first, wanted[partition][0]), min(stop, wanted[partition][1]))
            for partition, (first, stop) in self.ranges.items()
            if partition in wanted
        }
        return {partition: (first, stop) for partition, (first, stop) in both.items() if first < stop}

    def lies_before(self, wanted: Ranges) -> bool:
        return all(stop <= wanted[p][0] for p, (_, stop) in self.ranges.items() if p in wanted)

    def holds_any(self, offsets: dict[Partition, Offsets]) -> bool:
        return any(
            ((first <= offsets[partition]) & (offsets[partition] < stop)).any()
            for partition, (first, stop) in self.ranges.items()
            if partition in offsets
        )

    def events(self, wanted: Ranges, segment: str | None) -> Events:
        events, positions = self.segments[segment]
        runs = [self._rows(positions, p, first, stop) for p, (first, stop) in self.overlap(wanted).items()]
        if sum(map(len, runs)) == len(events):
            return events
        return events.take(_joined(np.arange(rows.start, rows.stop) for rows in runs))

    def gaps(self, partition: Partition, first: int, stop: int) -> int:
        """How many of these offsets hold no record."""
        return stop - first - len(self._rows(self.records, partition, first, stop))

    def doubtful(self, partition: Partition, first: int, stop: int) -> Iterator[tuple[Doubt, int]]:
        """Each doubt about these offsets, with the first that raises it."""
        for doubt, positions in self.doubts.items():
            if rows := self._rows(positions, partition, first, stop):
                yield doubt, int(positions[rows[0]]) - self.shifts[partition]

    def _rows(self, positions: Positions, partition: Partition, first: int, stop: int) -> range:
        shift = self.shifts[partition]
        return range(*np.searchsorted(positions, [first + shift, stop + shift]))


async def read_chunk(
    source: Source,
    decoder: BatchDecoder,
    ranges: Ranges,
    lettered: dict[Partition, Lettered],
    segment: str | None,
) -> Chunk:
    """Given a `segment`, it keeps that one's events only."""
    batches: dict[Partition, list[Batch]] = {partition: [] for partition in ranges}
    async for partition, records in source.read(ranges):
        batches[partition].append(await decoder.decode(partition.topic, records, lettered[partition]))
    shifts, length = {}, 0
    for partition, (first, stop) in ranges.items():
        shifts[partition] = length - first
        length += stop - first
    placed = [(batch, shifts[partition]) for partition in ranges for batch in batches[partition]]
    events = concatenate([batch.events for batch, _ in placed] or [NO_EVENTS])
    segments = _by_segment(events, _joined(batch.event_offsets + shift for batch, shift in placed))
    doubts = {doubt: _joined(batch.doubts[doubt] + shift for batch, shift in placed) for doubt in Doubt}
    return Chunk(
        ranges,
        shifts,
        _joined(batch.offsets + shift for batch, shift in placed),
        {name: part for name, part in segments if segment in (None, name)},
        {doubt: positions for doubt, positions in doubts.items() if len(positions)},
    )


def _by_segment(
    events: Events, positions: Positions
) -> Iterator[tuple[str | None, tuple[Events, Positions]]]:
    if events.segment is not None:
        positions = positions[np.argsort(events.segment, kind="stable")]  # as `by_segment` orders them
    at = 0
    for name, part in events.by_segment():
        yield name, (part, positions[at : at + len(part)])
        at += len(part)


def _joined(parts: Iterable[Positions]) -> Positions:
    return np.concatenate([np.empty(0, np.int64), *parts])
