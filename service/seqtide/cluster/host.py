"""The actor of one shard. It keeps objects for the driver, and calls functions on them in the order given."""

import pickle
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, NamedTuple

import psutil

from seqtide.errors import SeqtideError

NOTHING = 0
"""The key of None, for a step that needs no object."""
_objects: dict[int, Any] = {NOTHING: None}


class Step(NamedTuple):
    """A call of `work(object, *arguments)`."""

    work: Callable[..., Any]
    key: int
    arguments: tuple[Any, ...]

    def run(self) -> Any:
        return self.work(kept(self.key), *self.arguments)


class Order(NamedTuple):
    """A pickled Step. It is unpickled only in its turn, since its arguments may be what earlier steps made."""

    step: bytes | None
    """None to forget the object."""
    key: int | None
    """Under which its result is kept. None for a step that changes an object."""


class Reply(NamedTuple):
    result: Any
    error: Exception | None
    memory: int
    """The bytes that the process has in memory."""
    seconds: float
    """How long it has worked, in all."""


class _Failed(NamedTuple):
    error: Exception


def kept(key: int) -> Any:
    """Raises the error of the step that should have made it."""
    if isinstance(found := _objects[key], _Failed):
        raise found.error
    return found


class Host:
    def __init__(self) -> None:
        self._process, self._seconds = psutil.Process(), 0.0
        self._broken: Exception | None = None
        """The error of a change that failed. No count is right after that."""

    def check(self, release: str) -> None:
        """Raises SeqtideError unless it runs that release of seqtide."""
        if release != version("seqtide"):
            raise SeqtideError(f"a node has seqtide {version('seqtide')}; install {release} on every node")

    def run(self, orders: list[Order], question: bytes | None) -> bytes:
        """Carry out the orders, then answer the question, which is a pickled Step. Returns a pickled Reply."""
        began, result, error = time.perf_counter(), None, None
        try:
            for order in orders:
                self._carry_out(order)
            if self._broken:
                raise self._broken
            result = pickle.loads(question).run() if question else None
        except Exception as failure:
            error = failure
        self._seconds += time.perf_counter() - began
        reply = Reply(result, error, self._process.memory_info().rss, self._seconds)
        return pickle.dumps(reply, pickle.HIGHEST_PROTOCOL)

    def _carry_out(self, order: Order) -> None:
        if self._broken:
            return
        if order.step is None:
            _objects.pop(order.key or NOTHING)
            return
        try:
            result = pickle.loads(order.step).run()
        except Exception as error:
            result = _Failed(error)
            if order.key is None:
                self._broken = error
        if order.key is not None:
            _objects[order.key] = result
