"""One Kafka request on behalf of any number of HTTP clients."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

from aiokafka.errors import KafkaError

from seqtide.errors import SeqtideError
from seqtide.web.errors import Refusal

T = TypeVar("T")
_WAIT_SECONDS = 10


class Shared(Generic[T]):
    """Runs `ask` only on demand, never twice at once, and reuses its result for `fresh_seconds`."""

    def __init__(self, ask: Callable[[], Coroutine[Any, Any, T]], fresh_seconds: float) -> None:
        self._ask, self._fresh_seconds = ask, fresh_seconds
        self._task: asyncio.Task[T] | None = None
        self._asked_at = 0.0

    async def get(self) -> T:
        """Raises Refusal if Kafka fails or is slow."""
        if not self._task or (self._task.done() and time.monotonic() - self._asked_at > self._fresh_seconds):
            self._task, self._asked_at = asyncio.create_task(self._ask()), time.monotonic()
        try:
            return await asyncio.wait_for(asyncio.shield(self._task), _WAIT_SECONDS)
        except (KafkaError, SeqtideError, TimeoutError) as error:
            raise Refusal(
                503, f"Kafka did not answer this worker ({error or 'timed out'}); try again"
            ) from None
