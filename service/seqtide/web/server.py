"""A worker's HTTP server: the API, health and metrics."""

import socket
from functools import cache, partial

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from seqtide.settings import Service
from seqtide.stream.app import Running
from seqtide.stream.metrics import REGISTRY
from seqtide.web.endpoints import ENDPOINTS, Api, Endpoint
from seqtide.web.errors import Refusal
from seqtide.web.feed import Feed
from seqtide.web.openapi import PROBES, describe
from seqtide.web.parameters import parse
from seqtide.web.site import Site
from seqtide.web.site import bind as bind

_description = cache(describe)


class Server(Site):
    """Serves health, metrics and the page from the start, and the API once `attach` has been called."""

    open_paths = PROBES

    def __init__(self, settings: Service, listener: socket.socket) -> None:
        super().__init__(settings, listener)
        self.feed = Feed()
        self._running: Running | None = None
        self._api: Api | None = None

    def attach(self, running: Running) -> None:
        self._running, self._api = running, Api(running, self.feed, self.guard.credentials)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/healthz", self._health),
            web.get("/readyz", self._ready),
            web.get("/metrics", _metrics),
            web.get("/openapi.json", _openapi),
            *(web.get(e.path, partial(self._answer, e), allow_head=False) for e in ENDPOINTS),
        ]

    async def _answer(self, endpoint: Endpoint, request: web.Request) -> web.StreamResponse:
        if not (api := self._api):
            raise Refusal(503, "the worker is starting; try again shortly")
        asked = parse(endpoint.parameters, request, api.settings)
        segment = getattr(asked, "segment", None)
        if endpoint.needs_miner and not api.horizons.here(segment):
            return await api.horizons.forward(request, segment)
        return await endpoint.handle(api, request, asked)

    async def _health(self, _: web.Request) -> web.Response:
        if stalled := self._running.stalled() if self._running else []:
            return web.Response(status=503, text=f"stalled: {', '.join(stalled)}\n")
        return web.Response(text="ok\n")

    async def _ready(self, _: web.Request) -> web.Response:
        if self._running and self._running.miner.ready:
            return web.Response(text="ready\n")
        return web.Response(status=503, text="starting or recovering\n")


async def _metrics(_: web.Request) -> web.Response:
    return web.Response(body=generate_latest(REGISTRY), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


async def _openapi(_: web.Request) -> web.Response:
    return web.json_response(_description())
