"""Tells which ticks may hold events that seqtide 0.1 read, though a later release published them.

The later release goes on from the same journal. What is already there stays as 0.1 read it, perhaps with other
field settings. It counts even if 0.1 died before committing it, and its successor then dead-lettered it.
"""

from contextlib import aclosing
from datetime import datetime

import msgspec

from seqtide.patterns import Tick
from seqtide.reconcile.selection import Heading
from seqtide.reconcile.source import Partition, Source


class _Offsets(msgspec.Struct):
    topic_id: str | None = None


class _HeadingWithOffsets(Heading):
    offsets: tuple[_Offsets, ...] = ()


def is_by_first_release(tick: Tick | _HeadingWithOffsets) -> bool:
    """Later releases name each input topic by its id."""
    return not tick.generation and all(offsets.topic_id is None for offsets in tick.offsets or ())


class Upgrade:
    def __init__(self, pattern_topic: str, source: Source) -> None:
        self._topic, self._source = pattern_topic, source
        self._old_ends: set[datetime] | None = None

    async def precedes(self, tick: Tick) -> bool:
        """Whether 0.1 published a tick in the two horizons before this one's end.

        One horizon is not enough: 0.1 had read on into the open windows after its last tick.
        """
        if tick.generation:  # A rebuild has read everything again.
            return False
        if self._old_ends is None:
            held = await self._source.held(self._topic)
            self._old_ends = {end for place, span in held.items() for end in await self._ends_in(place, span)}
        horizon = tick.end - tick.start
        return any(end < tick.end and tick.start - end <= horizon for end in self._old_ends)

    async def _ends_in(self, partition: Partition, span: tuple[int, int]) -> set[datetime]:
        """Of the ticks of 0.1, which all come before those of a later release."""
        ends: set[datetime] = set()
        async with aclosing(self._source.read({partition: span})) as batches:
            async for _, records in batches:
                for record in records:
                    try:
                        tick = msgspec.json.decode(record.value or b"", type=_HeadingWithOffsets)
                    except (ValueError, RecursionError):
                        continue
                    if not is_by_first_release(tick):
                        return ends
                    ends.add(tick.end)
        return ends
