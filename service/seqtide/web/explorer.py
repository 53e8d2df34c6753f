"""Serves the page on files, for `seqtide explore`. Nothing is mined until it is asked for."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from aiohttp import web

from seqtide.errors import InputError
from seqtide.events import Events
from seqtide.explaining.snapshots import snapshot
from seqtide.patterns import Tick
from seqtide.settings import Group, Mining, Query, Service
from seqtide.ticker.segment import Snapshot
from seqtide.ticker.ticker import with_early_end
from seqtide.units import iso, micros, moment
from seqtide.web import parameters as p
from seqtide.web.assets import assets, data_element
from seqtide.web.catalogue import Listed, Segments
from seqtide.web.errors import Refusal
from seqtide.web.questions import Questions
from seqtide.web.replies import Reply
from seqtide.web.site import Site

MAX_TICKS = 20_000
"""The page is given the period of each."""
_KEPT_SNAPSHOTS = 2


class Files(Questions):
    """Answers on the whole of `events`, or on the tick that `end` names."""

    def __init__(self, events: Events, settings: Mining) -> None:
        super().__init__(settings, self._asked_about)
        self._parts = dict(events.segments_by_name())
        settings.admit_segments(len(self._parts))
        self._newest = int(events.time.max())
        self._whole_end = self._newest + 1
        self.starts = {end: end - micros(settings.horizon) for end in _tick_ends(events, settings)}
        """The start of each period by its end. The whole file is the last."""
        self.starts.pop(self._whole_end, None)
        self.starts[self._whole_end] = int(events.time.min())
        self._snapshot = lru_cache(_KEPT_SNAPSHOTS)(self._cut)

    async def segments(self, _: web.Request, __: p.Nothing) -> web.StreamResponse:
        listed = [
            Listed(name=name, end=moment(self._whole_end), customers=len(part.customer_names))
            for name, part in self._parts.items()
            if name is not None
        ]
        return Reply.of(Segments(field=self._settings.segment_field, segments=listed)).response()

    async def _asked_about(self, asked: p.OnHorizon) -> Snapshot:
        if asked.segment not in self._parts:
            raise Refusal(404, f"no event has the segment {asked.segment!r}")
        end = micros(asked.end) if asked.end and micros(asked.end) in self.starts else self._whole_end
        return await asyncio.get_running_loop().run_in_executor(
            self._thread, self._snapshot, asked.segment, end
        )

    def _tick(self, snapshot: Snapshot, query: Query, name: str | None) -> Tick:
        tick = super()._tick(snapshot, query, name)
        if snapshot.end == self._whole_end:
            return tick
        return with_early_end(tick, self._newest, micros(self._settings.window_length))

    def _cut(self, segment: str | None, end: int) -> Snapshot:
        return snapshot(segment, self._parts[segment], self.starts[end], end, self._settings.window_count)


class Explorer(Site):
    def __init__(
        self, service: Service, listener: socket.socket, title: str, events: Events, settings: Mining
    ) -> None:
        super().__init__(service, listener)
        self._title, self._mining, self._files = title, settings, Files(events, settings)

    def index(self) -> str:
        periods = [
            {"start": iso(moment(start)), "end": iso(moment(end))}
            for end, start in self._files.starts.items()
        ]
        data = data_element({"title": self._title, "periods": periods})
        return assets()["index.html"].replace("<!-- /files -->", data)

    def routes(self) -> list[web.RouteDef]:
        files = self._files
        endpoints: list[tuple[Callable[..., Any], type[Group]]] = [
            (files.segments, p.Nothing),
            (files.queries, p.Nothing),
            (files.top, p.TopParameters),
            (files.explain, p.ExplainParameters),
            (files.next, p.NextParameters),
            (files.customers, p.CustomersParameters),
            (files.items, p.ItemsParameters),
        ]
        return [
            web.get(f"/api/{handle.__name__}", partial(self._answer, handle, model), allow_head=False)
            for handle, model in endpoints
        ]

    async def _answer(
        self, handle: Callable[..., Awaitable[web.StreamResponse]], model: type[Group], request: web.Request
    ) -> web.StreamResponse:
        return await handle(request, p.parse(model, request, self._mining))


def _tick_ends(events: Events, settings: Mining) -> list[int]:
    """The ends of the ticks whose horizon holds an event. There are none without a window length."""
    if "window_length" not in settings.model_fields_set:
        return []
    length, origin = micros(settings.window_length), micros(settings.window_origin)
    windows = np.unique((events.time - origin) // length)
    # A window is in its own tick, and in those that follow until it leaves or the next one with events closes.
    reach = np.minimum(np.diff(windows, append=windows[-1] + 1), settings.window_count)
    if reach.sum() > MAX_TICKS:
        raise InputError(
            f"that makes {reach.sum():,} ticks, and the limit is {MAX_TICKS:,}; raise --window-length"
        )
    pairs = zip(windows.tolist(), reach.tolist(), strict=True)
    return [origin + (window + later + 1) * length for window, count in pairs for later in range(count)]
