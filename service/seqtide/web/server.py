"""Binds the port, and answers for health and metrics."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from seqtide.errors import SeqtideError
from seqtide.settings import Service
from seqtide.stream.app import Running
from seqtide.stream.metrics import REGISTRY


class Probes:
    """`running` is None until the agents have started."""

    def __init__(self) -> None:
        self.running: Running | None = None

    async def health(self, _: web.Request) -> web.Response:
        stalled = self.running.stalled() if self.running else []
        return (
            web.Response(status=503, text=f"stalled: {', '.join(stalled)}\n")
            if stalled
            else web.Response(text="ok\n")
        )

    async def ready(self, _: web.Request) -> web.Response:
        ready = self.running and self.running.miner.ready
        return (
            web.Response(text="ready\n")
            if ready
            else web.Response(status=503, text="starting or recovering\n")
        )

    async def metrics(self, _: web.Request) -> web.Response:
        return web.Response(
            body=generate_latest(REGISTRY), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
        )


def bind(settings: Service) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0].lower()
        raise SeqtideError(
            f"HTTP cannot listen on {settings.host}:{settings.port} ({reason}); choose another --port or --host"
        ) from None


@asynccontextmanager
async def serve(listener: socket.socket, probes: Probes) -> AsyncIterator[None]:
    app = web.Application()
    app.add_routes(
        [
            web.get("/healthz", probes.health),
            web.get("/readyz", probes.ready),
            web.get("/metrics", probes.metrics),
        ]
    )
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        await runner.cleanup()
