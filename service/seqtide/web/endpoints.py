"""The HTTP API. `ENDPOINTS` gives both the routes and their OpenAPI description."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from datetime import datetime
from typing import Any, NamedTuple

from aiohttp import web

from seqtide.explaining.question import Explanation, Outlook
from seqtide.patterns import Tick
from seqtide.settings import Group
from seqtide.stream.app import Running
from seqtide.units import iso
from seqtide.web import parameters as p
from seqtide.web.catalogue import Listed, Queries, Segments
from seqtide.web.errors import Refusal
from seqtide.web.feed import Feed
from seqtide.web.horizons import Horizons
from seqtide.web.questions import Customers, Items, Questions
from seqtide.web.recent import Position
from seqtide.web.replies import JSON, Reply
from seqtide.web.status import Monitor, Status

MAX_STREAMS = 100
EVENTS = "text/event-stream"
_KEEP_ALIVE_SECONDS = 10
_STALL_SECONDS = 30
_CHUNK_BYTES = 64 * 1024


class Api(Questions):
    """Each method's docstring describes its endpoint."""

    def __init__(self, running: Running, feed: Feed, credentials: dict[str, str]) -> None:
        self.settings, self.horizons = running.context.settings, Horizons(running, credentials)
        super().__init__(self.settings, lambda asked: self.horizons.snapshot(asked.segment))
        self._feed, self._monitor = feed, Monitor(running.context)
        self._streams = 0

    async def segments(self, _: web.Request, __: p.Nothing) -> web.StreamResponse:
        """The segments that have a recent tick."""
        latest = {key.segment: ticks[-1] for key, ticks in self._feed.ticks.lists.items()}
        names = sorted(name for name in latest if name is not None)
        listed = [Listed(name=name, end=latest[name].end, customers=latest[name].customers) for name in names]
        return Reply.of(Segments(field=self.settings.segment_field, segments=listed)).response()

    async def latest(self, request: web.Request, asked: p.Named) -> web.StreamResponse:
        """The latest tick."""
        for tick in self._feed.ticks.last(asked.key, 1):
            return await _send(await _begin(request, JSON), tick.message)
        raise Refusal(404, "there is no tick yet; see /api/segments and /api/status")

    async def ticks(self, request: web.Request, asked: p.TicksParameters) -> web.StreamResponse:
        """The recent ticks, oldest first."""
        parts = [part for t in self._feed.ticks.last(asked.key, asked.count) for part in (b",", t.message)]
        return await _send(await _begin(request, JSON), b"[", *parts[1:], b"]")

    async def stream(self, request: web.Request, asked: p.StreamParameters) -> web.StreamResponse:
        """Server-sent events: one named `tick` for each new tick, with the tick's end as its id."""
        if self._streams >= MAX_STREAMS:
            raise Refusal(
                429, f"{MAX_STREAMS} streams are open; ask another worker, or read the pattern topic"
            )
        known = [tick.position for tick in self._feed.ticks.last(asked.key, asked.recent + 1)]
        after = known[0] if len(known) > asked.recent else None
        with suppress(ValueError, OverflowError):
            after = _position(request.headers.get("Last-Event-ID", ""))
        self._streams += 1
        try:
            response = await _send(await _begin(request, EVENTS), b"retry: 1000\n\n")
            async with aclosing(self._feed.ticks.follow(asked.key, after, _KEEP_ALIVE_SECONDS)) as ticks:
                async for tick in ticks:
                    if tick:
                        heading = f"event: tick\nid: {_event_id(tick.position)}\ndata: ".encode()
                        await _send(response, heading, tick.message, b"\n\n")
                    else:
                        await _send(response, b": waiting\n\n")
            return response
        finally:
            self._streams -= 1

    async def status(self, _: web.Request, asked: p.Addressed) -> web.StreamResponse:
        """Progress, lag, the watermark, dead letters and the last reconciliation."""
        status = await self._monitor.status(
            self.horizons.replay(asked.segment), self._feed.reconciliations.last
        )
        return Reply.of(status).response()


class Endpoint(NamedTuple):
    path: str
    handle: Callable[[Api, web.Request, Any], Awaitable[web.StreamResponse]]
    parameters: type[Group]
    answer: Any
    needs_miner: bool = False
    """Whether it is forwarded to the worker that holds the segment."""
    media_type: str = JSON


ENDPOINTS = [
    Endpoint("/api/segments", Api.segments, p.Nothing, Segments),
    Endpoint("/api/queries", Api.queries, p.Nothing, Queries),
    Endpoint("/api/ticks", Api.ticks, p.TicksParameters, list[Tick]),
    Endpoint("/api/ticks/latest", Api.latest, p.Named, Tick),
    Endpoint("/api/stream", Api.stream, p.StreamParameters, str, media_type=EVENTS),
    Endpoint("/api/top", Api.top, p.TopParameters, Tick, needs_miner=True),
    Endpoint("/api/explain", Api.explain, p.ExplainParameters, Explanation, needs_miner=True),
    Endpoint("/api/next", Api.next, p.NextParameters, Outlook, needs_miner=True),
    Endpoint("/api/customers", Api.customers, p.CustomersParameters, Customers, needs_miner=True),
    Endpoint("/api/items", Api.items, p.ItemsParameters, Items, needs_miner=True),
    Endpoint("/api/status", Api.status, p.Addressed, Status, needs_miner=True),
]


def _event_id(position: Position) -> str:
    """A tick's end, after its generation and a slash once there has been a rebuild."""
    return f"{position.generation}/{iso(position.end)}" if position.generation else iso(position.end)


def _position(event_id: str) -> Position:
    generation, _, end = event_id.rpartition("/")
    return Position(int(generation or 0), datetime.fromisoformat(end).astimezone())


async def _begin(request: web.Request, media_type: str) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": media_type, "X-Accel-Buffering": "no"})
    await response.prepare(request)
    return response


async def _send(response: web.StreamResponse, *parts: bytes) -> web.StreamResponse:
    """Write in pieces, so that a slow client holds no copy of a tick. Raises TimeoutError if it stops reading."""
    for part in parts:
        for at in range(0, len(part), _CHUNK_BYTES):
            async with asyncio.timeout(_STALL_SECONDS):
                await response.write(part[at : at + _CHUNK_BYTES])
    return response
