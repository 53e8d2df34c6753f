"""Binds the port, routes requests, and answers for health and metrics."""

import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from seqtide.errors import SeqtideError
from seqtide.settings import Service
from seqtide.stream.app import Running
from seqtide.stream.context import log
from seqtide.stream.metrics import REGISTRY
from seqtide.web.assets import MEDIA_TYPES, assets, suffix
from seqtide.web.endpoints import ENDPOINTS, JSON, Api, Endpoint
from seqtide.web.errors import Problem, Refusal
from seqtide.web.feed import Feed
from seqtide.web.guard import CHALLENGE, HEADERS, Guard
from seqtide.web.openapi import PROBES, describe
from seqtide.web.parameters import parse

MAX_URL_BYTES = 64 * 1024
_description = cache(describe)


class Server:
    """Serves health, metrics and the page from the start, and the API once `attach` has been called."""

    def __init__(self, settings: Service, listener: socket.socket) -> None:
        self.feed = Feed()
        self._listener, self._guard = listener, Guard(settings, listener.getsockname()[0])
        self._running: Running | None = None
        self._api: Api | None = None

    def attach(self, running: Running) -> None:
        self._running, self._api = running, Api(running, self.feed, self._guard.credentials)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        if self._guard.locked:
            log.warning("SEQTIDE_TOKEN is not set, so HTTP serves only health and metrics")
        app = web.Application(middlewares=[self._guarded])
        app.on_response_prepare.append(_add_headers)
        app.add_routes(
            [
                web.get("/healthz", self._health),
                web.get("/readyz", self._ready),
                web.get("/metrics", _metrics),
                web.get("/openapi.json", _openapi),
                web.get("/", partial(_asset, "index.html")),
                *(web.get(f"/{name}", partial(_asset, name)) for name in assets()),
                *(web.get(e.path, partial(self._answer, e), allow_head=False) for e in ENDPOINTS),
            ]
        )
        # aiohttp's own log quotes malformed requests, whose headers may hold the token.
        silent = logging.Logger("aiohttp", logging.CRITICAL)
        runner = web.AppRunner(
            app, access_log=None, logger=silent, shutdown_timeout=0.5, handler_cancellation=True,
            max_line_size=MAX_URL_BYTES,
        )  # fmt: skip
        await runner.setup()
        try:
            await web.SockSite(runner, self._listener).start()
            yield
        finally:
            await runner.cleanup()

    @web.middleware
    async def _guarded(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            (self._guard.check_host if request.path in PROBES else self._guard.check)(request)
            return await handler(request)
        except Refusal as refusal:
            status, message = refusal.status, str(refusal)
        except web.HTTPException as error:
            status, message = (
                error.status,
                "there is no such endpoint; /openapi.json lists them, and all take GET",
            )
        except (ConnectionError, TimeoutError):  # The client left, or stopped reading.
            if request.transport:
                request.transport.abort()
            raise
        except Exception:
            log.exception("HTTP failed on %s", request.path)
            status, message = 500, "the worker failed to answer; its log says why"
        headers = CHALLENGE if status == 401 else {"Retry-After": "1"} if status in (429, 503) else {}
        return web.Response(
            status=status, text=Problem(error=message).to_json(), content_type=JSON, headers=headers
        )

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


def bind(settings: Service) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0].lower()
        raise SeqtideError(
            f"HTTP cannot listen on {settings.host}:{settings.port} ({reason}); choose another --port or --host"
        ) from None


async def _metrics(_: web.Request) -> web.Response:
    return web.Response(body=generate_latest(REGISTRY), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


async def _openapi(_: web.Request) -> web.Response:
    return web.json_response(_description())


async def _asset(name: str, _: web.Request) -> web.Response:
    return web.Response(text=assets()[name], content_type=MEDIA_TYPES[suffix(name)])


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
