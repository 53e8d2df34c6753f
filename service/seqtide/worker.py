"""A worker: the Faust app and its HTTP server, from start to stop."""

import asyncio
import ipaddress
import socket

from seqtide.settings import Worker
from seqtide.stream import app, startup
from seqtide.stream.context import log
from seqtide.ticker.warmup import warm_up
from seqtide.web.server import Server, bind


async def work(settings: Worker) -> None:
    """Run until cancelled, then finish the batches in hand. Raises the error that stops an agent."""
    with bind(settings) as listener:
        server, url = Server(settings, listener), settings.url or _url(*listener.getsockname()[:2])
        async with server.serving(), startup.prepare(settings) as context, server.feed.following(settings):
            await asyncio.to_thread(warm_up)
            async with app.run(context, url) as running:
                server.attach(running)
                log.info("reading %s, publishing to %s, serving %s", settings.input, settings.patterns, url)
                await asyncio.shield(running.failure)


def _url(host: str, port: int) -> str:
    address = ipaddress.ip_address(host)
    name = socket.gethostname() if address.is_unspecified else f"[{host}]" if address.version == 6 else host
    return f"http://{name}:{port}"
