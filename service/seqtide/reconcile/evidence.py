"""The input that a tick names. It is kept between checks, so the next tick costs only what is new."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from aiokafka.errors import OffsetOutOfRangeError

from seqtide.errors import UncheckedError
from seqtide.events import NO_EVENTS, Events, concatenate
from seqtide.reconcile.letters import Letters
from seqtide.reconcile.pieces import Doubt, Piece, PieceMaker
from seqtide.reconcile.source import Ranges, Source
from seqtide.settings import Reconcile


class Evidence(NamedTuple):
    events: Events
    doubts: dict[Doubt, str]
    """For each kind that was seen, a line about its first record."""


@dataclass
class _Run:
    """Offsets `[first, next)` of one partition."""

    first: int
    next: int
    pieces: list[Piece] = field(default_factory=list)


class Input:
    def __init__(self, settings: Reconcile, source: Source) -> None:
        self._topic, self._source = settings.input, source
        self._letters = Letters(settings, source)
        self._maker = PieceMaker(settings, self._letters)
        self._runs: dict[int, _Run] = {}

    async def evidence(self, ranges: Ranges, segment: str | None) -> Evidence:
        """One segment's events in `ranges`. Raises UncheckedError if the topic does not hold those offsets."""
        ranges = {partition: (first, stop) for partition, (first, stop) in ranges.items() if first < stop}
        await self._cover(ranges)
        parts, doubts = [], dict[Doubt, str]()
        for partition, (first, stop) in ranges.items():
            for piece in self._runs[partition].pieces:
                if segment in piece.segments:
                    events, offsets = piece.segments[segment]
                    parts.append(events.take(np.arange(*np.searchsorted(offsets, [first, stop]))))
                for doubt, offsets in piece.doubts.items():
                    if len(offsets) and len(inside := offsets[(first <= offsets) & (offsets < stop)]):
                        doubts.setdefault(doubt, f"{self._place(partition, inside[0])} {doubt.value}")
        return Evidence(concatenate(parts or [NO_EVENTS]), doubts)

    async def _cover(self, ranges: Ranges) -> None:
        """Drop what lies before `ranges`, and read what is missing at either end."""
        runs = {}
        for partition, (first, stop) in ranges.items():
            run = self._runs.get(partition)
            if run is None or stop < run.first or run.next < first:
                run = _Run(first, first)
            while run.pieces and run.pieces[0].last < first:
                run.first = run.pieces.pop(0).last + 1
            runs[partition] = run
        self._runs = runs
        before = {p: (first, runs[p].first) for p, (first, _) in ranges.items() if first < runs[p].first}
        after = {p: (runs[p].next, stop) for p, (_, stop) in ranges.items() if runs[p].next < stop}
        if before or after:
            held = await self._source.held(self._topic)
            self._require(before, held)
            self._require(after, held)
            await self._letters.catch_up(held)
            for partition, pieces in (await self._read(before)).items():
                runs[partition].pieces[:0], runs[partition].first = pieces, before[partition][0]
            for partition, pieces in (await self._read(after)).items():
                runs[partition].pieces += pieces
                runs[partition].next = after[partition][1]

    def _require(self, ranges: Ranges, held: Ranges) -> None:
        for partition, (first, stop) in ranges.items():
            oldest, end = held.get(partition, (0, 0))
            if first < oldest:
                raise UncheckedError(
                    f"retention has removed {self._place(partition, first)}; "
                    "check a later tick, and keep the input for longer than a horizon"
                )
            if stop > end:
                raise UncheckedError(
                    f"there is no {self._place(partition, stop - 1)}; "
                    "check --input-topic, and that the topic was not recreated"
                )

    async def _read(self, ranges: Ranges) -> dict[int, list[Piece]]:
        pieces: dict[int, list[Piece]] = {partition: [] for partition in ranges}
        try:
            async for partition, records in self._source.read(self._topic, ranges):
                pieces[partition].append(self._maker.make(partition, records))
        except OffsetOutOfRangeError:
            self._require(ranges, await self._source.held(self._topic))
            raise
        return pieces

    def _place(self, partition: int, offset: int) -> str:
        return f"offset {offset:,} of {self._topic} partition {partition}"
