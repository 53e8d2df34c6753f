"""Keeps aiokafka's clients going while a broker is dead or frozen.

Left alone, they put each question that any broker could answer to a random one, and wait 40 s for it. Here such a
question goes to the broker that answered last, and to the next one too if that is slow. aiokafka has no option for
this, so private methods are overridden; pyproject.toml holds it to the release that has them.
"""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.client import AIOKafkaClient, ConnectionGroup
from aiokafka.conn import CloseReason, create_conn
from aiokafka.errors import KafkaConnectionError, KafkaError, NodeNotReadyError, NotControllerError, for_code
from aiokafka.protocol.coordination import FindCoordinatorRequest
from aiokafka.protocol.metadata import MetadataRequest

T = TypeVar("T")
SLOW_SECONDS = 0.5
"""How long a broker has a question to itself. Asking another as well costs one small request."""
RETRY_SECONDS = 15
"""How long a question is repeated while no broker answers. Kafka takes 9 s to replace a silent broker."""
_PAUSE_SECONDS = 0.1
_FAILURES = (OSError, KafkaError)
_CONNECTION_OPTIONS = (
    "client_id", "request_timeout_ms", "ssl_context", "security_protocol", "sasl_mechanism",
    "sasl_plain_username", "sasl_plain_password", "sasl_oauth_token_provider",
)  # fmt: skip


async def first_answer(attempts: Iterable[Callable[[], Awaitable[T]]]) -> T:
    """Start the next attempt whenever one fails or is slow. Raises the last failure if all fail."""
    waiting, running = list(attempts), set[asyncio.Future[T]]()
    failure: Exception = NodeNotReadyError("no broker is known")
    try:
        while waiting or running:
            if waiting:
                running.add(asyncio.ensure_future(waiting.pop(0)()))
            patience = SLOW_SECONDS if waiting else None
            done, running = await asyncio.wait(running, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
            for attempt in sorted(done, key=lambda attempt: attempt.exception() is not None):
                try:
                    return attempt.result()
                except _FAILURES as error:
                    failure = error
        raise failure
    finally:
        for attempt in running:
            attempt.cancel()


class Connections(AIOKafkaClient):  # type: ignore[misc]
    """One client's connections to the brokers. Its metadata requests create no topic."""

    _answered: int | None
    """The broker that last answered a question that any could."""
    _connecting: dict[tuple[int, int], asyncio.Task[Any]]

    @classmethod
    def adopt(cls, client: Any) -> None:
        """aiokafka's clients make their own AIOKafkaClient, and take no other."""
        client.__class__ = cls
        client._answered, client._connecting = None, {}

    async def ask(self, request: Any) -> Any:
        """The response of whichever broker gives one."""

        async def attempt(node: int) -> tuple[int, Any]:
            return node, await self.send(node, request)

        nodes = [broker.nodeId for broker in self.cluster.brokers()]
        nodes.sort(key=lambda node: (node != self._answered, random.random()))
        self._answered, response = await first_answer(partial(attempt, node) for node in nodes)
        return response

    async def bootstrap(self) -> None:
        self.cluster.update_metadata(await self._ask_given_brokers(MetadataRequest([])))
        self._sync_task = asyncio.create_task(self._md_synchronizer())

    async def close(self) -> None:
        for task in self._connecting.values():
            task.cancel()
        await super().close()

    async def coordinator_lookup(self, coordinator_type: int, coordinator_key: str) -> int:
        response = await self.ask(FindCoordinatorRequest(coordinator_key, coordinator_type))
        if response.error_code:
            raise for_code(response.error_code)(coordinator_key)
        return int(response.coordinator_id)

    async def _metadata_update(self, cluster: Any, topics: set[str] | None) -> bool:
        request = MetadataRequest(None if topics is None else list(topics), allow_auto_topic_creation=False)
        try:
            # The brokers last heard of may all be gone, and others have come back.
            response = await first_answer(
                [partial(self.ask, request), partial(self._ask_given_brokers, request)]
            )
        except _FAILURES:
            await asyncio.sleep(_PAUSE_SECONDS)  # Some callers ask again at once.
            return False
        if response.brokers:
            cluster.update_metadata(response)
            self._hang_up_on_the_departed()
        return bool(response.brokers)

    def _hang_up_on_the_departed(self) -> None:
        """Kafka stops listing a frozen broker. What waits for one fails now, and is sent to its successor."""
        listed = {broker.nodeId for broker in self.cluster.brokers()}
        for (node, _), task in self._connecting.items():
            if node not in listed:
                task.cancel()
        for (node, _), connection in self._conns.items():
            if node not in listed:
                connection.close(CloseReason.SHUTDOWN)

    async def _get_conn(self, node_id: int, *, group: int = ConnectionGroup.DEFAULT, **_: Any) -> Any:
        """An open connection, or None. Unlike aiokafka's, it holds up no connection to another broker."""
        key = node_id, group
        if key in self._conns and self._conns[key].connected():
            return self._conns[key]
        if key not in self._connecting or self._connecting[key].done():
            self._connecting[key] = asyncio.create_task(self._reconnect(key))
        await asyncio.wait([self._connecting[key]])
        if key in self._conns and self._conns[key].connected():
            return self._conns[key]
        self.force_metadata_update()
        return None

    async def _reconnect(self, key: tuple[int, int]) -> None:
        if broker := self.cluster.broker_metadata(key[0]):
            try:
                self._conns[key] = await self._connect(broker.host, broker.port, self._on_connection_closed)
            except _FAILURES:
                return

    async def _ask_given_brokers(self, request: Any) -> Any:
        async def attempt(host: str, port: int) -> Any:
            connection = await self._connect(host, port)
            try:
                response = await connection.send(request)
            finally:
                connection.close()
            if not response.brokers:  # So answers a broker that is starting, or that has refused a token.
                raise NodeNotReadyError(host)
            return response

        try:
            return await first_answer(partial(attempt, host, port) for host, port, _ in self.hosts)
        except _FAILURES as error:
            raise KafkaConnectionError(f"none of {self._bootstrap_servers} answers") from error

    async def _connect(self, host: str, port: int, on_close: Any = None) -> Any:
        options = {name: getattr(self, f"_{name}") for name in _CONNECTION_OPTIONS}
        return await create_conn(
            host, port, max_idle_ms=self._connections_max_idle_ms, on_close=on_close, **options
        )


class Admin(AIOKafkaAdminClient):  # type: ignore[misc]
    async def ask(self, request: Any) -> Any:
        """The response of any broker. The request may reach several, so it must be harmless to repeat."""
        deadline = time.monotonic() + RETRY_SECONDS
        while True:
            try:
                return await self._client.ask(request)
            except KafkaError as error:
                if not error.retriable or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(_PAUSE_SECONDS)

    async def tell(self, node: int, request: Any) -> Any:
        """The response of that broker."""
        return await self._client.send(node, request)

    async def _send_request(self, request: Any, node_id: int | None = None) -> Any:
        return await (self.ask(request) if node_id is None else self.tell(node_id, request))

    async def _get_cluster_metadata(self, topics: list[str] | None = None) -> Any:
        return await self.ask(MetadataRequest(topics, allow_auto_topic_creation=False))

    async def _send_to_controller(self, request: Any) -> Any:
        """Under KRaft any broker forwards the request, and the controller that Kafka names is a random one."""
        await self.ask(MetadataRequest([]))
        response = await self.tell(self._client._answered, request)
        results = getattr(response, "topic_errors", None) or getattr(response, "topic_error_codes", [])
        if any(code == NotControllerError.errno for _, code, *_ in results):
            return await super()._send_to_controller(request)
        return response
