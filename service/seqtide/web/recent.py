"""The recent ticks of every segment and query, kept as the bytes that were published."""

import asyncio
from collections import OrderedDict, deque
from collections.abc import AsyncGenerator
from datetime import datetime
from typing import Annotated, NamedTuple

import msgspec

KEPT_TICKS = 60
"""For each list."""
KEPT_BYTES = 64 * 2**20
"""For all lists together."""
_OVERHEAD_BYTES = 1_000


class _Heading(msgspec.Struct):
    end: Annotated[datetime, msgspec.Meta(tz=True)]
    customers: int
    segment: str | None = None
    name: str | None = None
    generation: int | None = None


_heading = msgspec.json.Decoder(_Heading).decode


class ListKey(NamedTuple):
    """A list is one query's ticks in one segment."""

    segment: str | None = None
    name: str | None = None


class Position(NamedTuple):
    """Where a tick stands among its list's. Later ones compare as greater."""

    generation: int
    end: datetime


class Kept(NamedTuple):
    position: Position
    customers: int
    message: bytes
    """One line of JSON."""

    @property
    def end(self) -> datetime:
        return self.position.end


class Recent:
    """Over `limit_bytes`, older ticks go before any list's latest, and then the longest idle lists."""

    def __init__(self, limit_bytes: int = KEPT_BYTES) -> None:
        self.lists: OrderedDict[ListKey, deque[Kept]] = OrderedDict()
        """The most recently heard last, each with its oldest tick first."""
        self._superseded: OrderedDict[tuple[ListKey, datetime], None] = OrderedDict()
        self._generation = 0
        self._limit = self._room = limit_bytes
        self._listeners: dict[ListKey, set[asyncio.Event]] = {}

    def add(self, message: bytes) -> None:
        """Take a record of the pattern topic, unless it is a repeat, is from before a rebuild, or is no tick."""
        try:
            heading = _heading(message)
        except (ValueError, RecursionError):
            return
        key, position = ListKey(heading.segment, heading.name), Position(heading.generation or 0, heading.end)
        if position.generation < self._generation:
            return
        if position.generation > self._generation:
            self._begin(position.generation)
        ticks = self.lists.setdefault(key, deque())
        if ticks:
            if position <= ticks[-1].position:
                return
            self._superseded[key, ticks[-1].end] = None
        ticks.append(Kept(position, heading.customers, message.replace(b"\n", b" ").replace(b"\r", b" ")))
        self.lists.move_to_end(key)
        self._room -= len(message) + _OVERHEAD_BYTES
        if len(ticks) > KEPT_TICKS:
            self._drop_oldest(key)
        while self._room < 0 and (self._superseded or len(self.lists) > 1):
            self._drop_oldest(next(iter(self._superseded))[0] if self._superseded else next(iter(self.lists)))
        for listener in self._listeners.get(key, ()):
            listener.set()

    def last(self, key: ListKey, count: int) -> list[Kept]:
        """Oldest first."""
        return list(self.lists.get(key, ()))[-count:] if count else []

    async def follow(
        self, key: ListKey, after: Position | None, patience_seconds: float
    ) -> AsyncGenerator[Kept | None]:
        """The ticks `after` a position, and None whenever there has been none for `patience_seconds`.

        Nothing is queued: a reader that falls behind what is kept misses the ticks between.
        """
        arrived = asyncio.Event()
        self._listeners.setdefault(key, set()).add(arrived)
        try:
            while True:
                arrived.clear()
                tick = next((t for t in self.lists.get(key, ()) if not after or t.position > after), None)
                if tick:
                    after = tick.position
                    yield tick
                    continue
                try:
                    await asyncio.wait_for(arrived.wait(), patience_seconds)
                except TimeoutError:
                    yield None
        finally:
            self._listeners[key].remove(arrived)
            if not self._listeners[key]:
                del self._listeners[key]

    def _begin(self, generation: int) -> None:
        """A rebuild replaces every list, and may leave out some segments altogether."""
        self.lists.clear()
        self._superseded.clear()
        self._generation, self._room = generation, self._limit

    def _drop_oldest(self, key: ListKey) -> None:
        gone = self.lists[key].popleft()
        self._superseded.pop((key, gone.end), None)
        self._room += len(gone.message) + _OVERHEAD_BYTES
        if not self.lists[key]:
            del self.lists[key]
