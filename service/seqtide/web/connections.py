"""Caps HTTP connections, so that clients cannot take the file descriptors that Kafka's connections need."""

import asyncio
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from aiohttp import web

MAX_CONNECTIONS = 256
IDLE_SECONDS = 75
"""How long a connection may go without a whole request. Longer than a load balancer's usual minute."""
_DESCRIPTORS_EACH = 4
"""One for the connection, one to pass its request on, and as many again left for all else."""


class Connections:
    """At the cap, the oldest idle connection makes way for a new one, so that probes always get in."""

    def __init__(self) -> None:
        self._answering: set[object] = set()
        descriptors = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
        self._cap = (
            min(MAX_CONNECTIONS, descriptors // _DESCRIPTORS_EACH) if descriptors > 0 else MAX_CONNECTIONS
        )

    @contextmanager
    def answering(self, request: web.Request) -> Iterator[None]:
        self._answering.add(request.protocol)
        try:
            yield
        finally:
            self._answering.discard(request.protocol)

    async def accept(self, listener: socket.socket, server: web.Server) -> NoReturn:
        loop = asyncio.get_running_loop()
        listener.setblocking(False)
        while True:
            try:
                client, _ = await loop.sock_accept(listener)
                if self._make_room(server):
                    await loop.connect_accepted_socket(server, client)
                else:
                    client.close()
                    await asyncio.sleep(0)  # `sock_accept` gives others no turn while clients wait.
            except OSError:  # The client left, or the system is short of something.
                await asyncio.sleep(0.1)

    def _make_room(self, server: web.Server) -> bool:
        transports = {handler: handler.transport for handler in server.connections if handler.transport}
        if len(transports) < self._cap:
            return True
        for handler, transport in transports.items():
            if handler not in self._answering:
                transport.abort()
                return True
        return False
