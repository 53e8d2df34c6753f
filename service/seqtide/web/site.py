"""What every HTTP server of seqtide has: a port, the guard, a cap on connections, and the page's files."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Container
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from seqtide.errors import SeqtideError
from seqtide.settings import Service
from seqtide.web.assets import MEDIA_TYPES, assets, suffix
from seqtide.web.connections import IDLE_SECONDS, Connections
from seqtide.web.errors import Problem, Refusal
from seqtide.web.guard import CHALLENGE, HEADERS, Guard

MAX_URL_BYTES = 64 * 1024
log = logging.getLogger("seqtide")


class Site:
    open_paths: Container[str] = ()
    """The paths that need no token."""

    def __init__(self, settings: Service, listener: socket.socket) -> None:
        self._listener, self.guard = listener, Guard(settings, listener.getsockname()[0])
        self._connections = Connections()

    def routes(self) -> list[web.RouteDef]:
        """What is served beside the page."""
        return []

    def index(self) -> str:
        return assets()["index.html"]

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        if self.guard.locked:
            log.warning("SEQTIDE_TOKEN is not set, so HTTP serves only health and metrics")
        app = web.Application(middlewares=[self._guarded])
        app.on_response_prepare.append(_add_headers)
        app.add_routes(self.routes())
        app.router.add_get("/", self._index)
        app.add_routes(web.get(f"/{name}", partial(_asset, name)) for name in assets())
        # aiohttp's own log quotes malformed requests, whose headers may hold the token.
        silent = logging.Logger("aiohttp", logging.CRITICAL)
        runner = web.AppRunner(
            app, access_log=None, logger=silent, shutdown_timeout=0.5, handler_cancellation=True,
            max_line_size=MAX_URL_BYTES, keepalive_timeout=IDLE_SECONDS,
        )  # fmt: skip
        await runner.setup()
        assert runner.server
        accepting = asyncio.create_task(self._connections.accept(self._listener, runner.server))
        try:
            yield
        finally:
            accepting.cancel()
            await asyncio.wait([accepting])
            await runner.cleanup()

    @web.middleware
    async def _guarded(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            (self.guard.check_host if request.path in self.open_paths else self.guard.check)(request)
            with self._connections.answering(request):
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
            status=status,
            text=Problem(error=message).to_json(),
            content_type="application/json",
            headers=headers,
        )

    async def _index(self, _: web.Request) -> web.Response:
        return web.Response(text=self.index(), content_type="text/html")


def bind(settings: Service) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0].lower()
        raise SeqtideError(
            f"HTTP cannot listen on {settings.host}:{settings.port} ({reason}); choose another --port or --host"
        ) from None


async def _asset(name: str, _: web.Request) -> web.Response:
    return web.Response(text=assets()[name], content_type=MEDIA_TYPES[suffix(name)])


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
