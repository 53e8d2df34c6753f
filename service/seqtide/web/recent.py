"""The recent ticks of every segment, kept as the bytes that were published."""

import asyncio
from collections import OrderedDict, deque
from collections.abc import AsyncGenerator
from datetime import datetime
from typing import Annotated, NamedTuple

import msgspec

KEPT_TICKS = 60
"""For each segment."""
KEPT_BYTES = 64 * 2**20
"""For all segments together."""
_OVERHEAD_BYTES = 1_000


class _Heading(msgspec.Struct):
    end: Annotated[datetime, msgspec.Meta(tz=True)]
    customers: int
    segment: str | None = None


_heading = msgspec.json.Decoder(_Heading).decode


class Kept(NamedTuple):
    end: datetime
    customers: int
    message: bytes
    """One line of JSON."""


class Recent:
    """Over `limit_bytes`, older ticks go before any segment's latest, and then the longest idle segments."""

    def __init__(self, limit_bytes: int = KEPT_BYTES) -> None:
        self.segments: OrderedDict[str | None, deque[Kept]] = OrderedDict()
        """The most recently heard last, each with its oldest tick first."""
        self._superseded: OrderedDict[tuple[str | None, datetime], None] = OrderedDict()
        self._room = limit_bytes
        self._listeners: dict[str | None, set[asyncio.Event]] = {}

    def add(self, message: bytes) -> None:
        """Take a record of the pattern topic, unless it is a repeat or no tick."""
        try:
            heading = _heading(message)
        except (ValueError, RecursionError):
            return
        segment = heading.segment
        ticks = self.segments.setdefault(segment, deque())
        if ticks:
            if heading.end <= ticks[-1].end:
                return
            self._superseded[segment, ticks[-1].end] = None
        ticks.append(Kept(heading.end, heading.customers, message.replace(b"\n", b" ").replace(b"\r", b" ")))
        self.segments.move_to_end(segment)
        self._room -= len(message) + _OVERHEAD_BYTES
        if len(ticks) > KEPT_TICKS:
            self._drop_oldest(segment)
        while self._room < 0 and (self._superseded or len(self.segments) > 1):
            self._drop_oldest(
                next(iter(self._superseded))[0] if self._superseded else next(iter(self.segments))
            )
        for listener in self._listeners.get(segment, ()):
            listener.set()

    def last(self, segment: str | None, count: int) -> list[Kept]:
        """Oldest first."""
        return list(self.segments.get(segment, ()))[-count:] if count else []

    async def follow(
        self, segment: str | None, after: datetime | None, patience_seconds: float
    ) -> AsyncGenerator[Kept | None]:
        """The ticks that end `after` a time, and None whenever there has been none for `patience_seconds`.

        Nothing is queued: a reader that falls behind what is kept misses the ticks between.
        """
        arrived = asyncio.Event()
        self._listeners.setdefault(segment, set()).add(arrived)
        try:
            while True:
                arrived.clear()
                tick = next((t for t in self.segments.get(segment, ()) if not after or t.end > after), None)
                if tick:
                    after = tick.end
                    yield tick
                    continue
                try:
                    await asyncio.wait_for(arrived.wait(), patience_seconds)
                except TimeoutError:
                    yield None
        finally:
            self._listeners[segment].remove(arrived)
            if not self._listeners[segment]:
                del self._listeners[segment]

    def _drop_oldest(self, segment: str | None) -> None:
        gone = self.segments[segment].popleft()
        self._superseded.pop((segment, gone.end), None)
        self._room += len(gone.message) + _OVERHEAD_BYTES
        if not self.segments[segment]:
            del self.segments[segment]
