"""Finds the ticks to check on the pattern topic, where they may be repeated or out of order."""

import hashlib
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterator
from datetime import datetime
from typing import Annotated, Any, NamedTuple

import msgspec

from seqtide.reconcile.source import Partition, Source
from seqtide.settings import Reconcile

_TAIL_RECORDS = 1_000
_TAIL_ENDS = 3
"""A tail with this many ends holds every segment's tick for the one in the middle."""
_REMEMBERED = 100_000
"""How many ticks are known again by their digest. A copy comes soon after its original."""
_Time = Annotated[datetime, msgspec.Meta(tz=True)]


class Heading(msgspec.Struct):
    """As much of a tick as it takes to choose it."""

    start: _Time
    end: _Time
    generation: int | None = None
    segment: str | None = None
    name: str | None = None

    @property
    def moment(self) -> tuple[int, datetime]:
        """Later ticks have a higher one. A rebuild goes back in time, in a new generation."""
        return self.generation or 0, self.end

    @property
    def stream(self) -> tuple[str, str]:
        return self.segment or "", self.name or ""


class Chosen(NamedTuple):
    heading: Heading
    message: bytes


class Selector:
    def __init__(self, settings: Reconcile, source: Source) -> None:
        self._topic, self._source = settings.patterns, source
        self._segment, self._query = settings.segment, settings.query
        self._since, self._until = settings.tick or settings.since, settings.tick or settings.until
        self._positions: dict[Partition, int] = {}
        self._given = OrderedDict[bytes, None]()

    async def new_ticks(self) -> AsyncIterator[Chosen]:
        """The ticks that the settings select, less exact copies of those given before.

        A copy that differs is given too, since some subscriber may have taken it.
        """
        async for chosen in self._range() if self._since or self._until else self._latest():
            digest = hashlib.sha256(chosen.message).digest()
            if digest not in self._given:
                self._given[digest] = None
                if len(self._given) > _REMEMBERED:
                    self._given.popitem(last=False)
                yield chosen

    async def generation(self) -> int:
        """How many rebuilds the latest ticks have behind them."""
        return max((heading.generation or 0 for heading, _ in await self._tail()), default=0)

    async def _range(self) -> AsyncIterator[Chosen]:
        async for records in self._source.read_on(self._topic, self._positions):
            for chosen in self._ticks(records):
                end = chosen.heading.end
                if (self._since or end) <= end <= (self._until or end):
                    yield chosen

    async def _latest(self) -> AsyncIterator[Chosen]:
        """The latest tick of each segment and query that has ticked lately. One miner may trail another."""
        tail = sorted(await self._tail(), key=lambda chosen: (chosen.heading.moment, chosen.heading.stream))
        if not tail:
            return
        newest = tail[-1].heading
        lately = newest.generation or 0, newest.start
        latest = {heading.stream: heading.moment for heading, _ in tail}
        for chosen in tail:
            is_latest = chosen.heading.moment == latest[chosen.heading.stream]
            if is_latest and chosen.heading.moment >= lately:
                yield chosen

    async def _tail(self) -> list[Chosen]:
        """The last ticks, read backward by doubling, since the topic may hold weeks of them."""
        left, size = await self._source.held(self._topic), _TAIL_RECORDS
        tail: list[Chosen] = []
        while left and len({chosen.heading.moment for chosen in tail}) < _TAIL_ENDS:
            ranges = {p: (max(first, stop - size), stop) for p, (first, stop) in left.items()}
            async for _, records in self._source.read(ranges):
                tail += self._ticks(records)
            left = {p: (first, ranges[p][0]) for p, (first, _) in left.items() if first < ranges[p][0]}
            size *= 2
        return tail

    def _ticks(self, records: list[Any]) -> Iterator[Chosen]:
        for record in records:
            try:
                heading = msgspec.json.decode(record.value or b"", type=Heading)
            except (ValueError, RecursionError):
                continue  # With no start and end, it is no claim about the input.
            if self._segment in (None, heading.segment) and self._query in (None, heading.name):
                yield Chosen(heading, record.value)
