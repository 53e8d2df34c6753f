"""The driver's side of the shards: their actors, and handles to the objects that these keep.

Only a question waits for the network. Other steps are queued, and travel with the next question.
"""

import pickle
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from itertools import count
from typing import Any, Generic, TypeVar

import ray
from ray import cloudpickle
from ray.exceptions import GetTimeoutError, RayError, RayTaskError

from seqtide.cluster.host import NOTHING, Host, Order, Reply, Step, kept
from seqtide.errors import SeqtideError, ShardLost

T = TypeVar("T")
R = TypeVar("R")

_QUEUED_BYTES = 2**22
"""A shard's queue is sent at this size, so the driver never holds many events."""
_CPUS = 0.01
"""Above 0, so that no shard lands on a node without CPUs. Small, so that all fit on the nodes that are left."""
_START_SECONDS = 300
"""Enough for an autoscaler to add a node."""


@dataclass
class Load:
    """What a shard last said of itself."""

    memory: int = 0
    seconds: float = 0.0


class Pool:
    """Any thread may use it. Once a shard is lost, every question raises ShardLost."""

    def __init__(self, size: int | None, memory: int | None) -> None:
        """`size` defaults to the number of nodes with CPUs. Ray sets aside `memory` for each shard."""
        nodes = ray.nodes()  # type: ignore[no-untyped-call]
        size = size or max(1, sum(node["Alive"] and "CPU" in node["Resources"] for node in nodes))
        options = {"num_cpus": _CPUS, "memory": memory, "scheduling_strategy": "SPREAD"}
        actor: Any = ray.remote(Host).options(**options)
        self._actors = [actor.remote() for _ in range(size)]
        self._queues = [deque[Order]() for _ in range(size)]
        self._queued = [0] * size
        self._unconfirmed: list[Any] = [None] * size
        """For each shard, the reply to a full queue, while nobody has waited for it."""
        self._keys, self._lock = count(NOTHING + 1), threading.Lock()
        self._lost: str | None = None
        self.shards = tuple(range(size))
        self.loads = [Load() for _ in range(size)]
        self.rounds = 0
        self.sent = self.received = 0
        """Bytes, over all shards."""
        try:
            self._await_start()
        except BaseException:
            self.close()
            raise

    def on(self, shards: Sequence[int]) -> "Held[None]":
        """A handle from which to make the first object on those shards."""
        return Held(self, tuple(shards), NOTHING)

    def close(self) -> None:
        self._lost = self._lost or "the shards have been stopped"
        actors, self._actors = self._actors, []
        if ray.is_initialized():  # At exit, Ray may have gone first.
            for actor in actors:
                ray.kill(actor)

    def queue(self, shards: Iterable[int], step: Step, keeps: bool) -> int:
        """Returns the key of its result, if it `keeps` that."""
        pickled = _pickled(step)
        with self._lock:
            key = next(self._keys)
            for shard in shards:
                self._queues[shard].append(Order(pickled, key if keeps else None))
                self._queued[shard] += len(pickled)
                if self._queued[shard] > _QUEUED_BYTES:
                    earlier, self._unconfirmed[shard] = self._unconfirmed[shard], self._send(shard, None)
                    if earlier:  # The driver waits for a shard that falls behind.
                        self._receive(shard, earlier)
        return key

    def forget(self, shards: Iterable[int], key: int) -> None:
        """It takes no lock, since the garbage collector may call it at any time."""
        for shard in shards:
            self._queues[shard].append(Order(None, key))

    def ask(self, shards: Sequence[int], step: Step) -> list[Any]:
        """Every shard's answer, or an error: never those of only some."""
        question = _pickled(step)
        with self._lock:
            self.rounds += 1
            replies = [self._send(shard, question) for shard in shards]
        return [self._receive(shard, reply) for shard, reply in zip(shards, replies, strict=True)]

    def _send(self, shard: int, question: bytes | None) -> Any:
        if self._lost:
            raise ShardLost(self._lost)
        queue = self._queues[shard]
        orders = [queue.popleft() for _ in range(len(queue))]
        self.sent += self._queued[shard] + len(question or b"")
        self._queued[shard] = 0
        return self._actors[shard].run.remote(orders, question)

    def _receive(self, shard: int, pending: Any) -> Any:
        with self._watching(f"shard {shard}"):
            pickled = ray.get(pending)
        reply: Reply = pickle.loads(pickled)
        self.received += len(pickled)
        self.loads[shard] = Load(reply.memory, reply.seconds)
        if reply.error:
            raise reply.error
        return reply.result

    def _await_start(self) -> None:
        checks = [actor.check.remote(version("seqtide")) for actor in self._actors]
        with self._watching("a shard that was starting"):
            try:
                ray.get(checks, timeout=_START_SECONDS)
            except GetTimeoutError:
                raise SeqtideError(
                    f"Ray found no room for {len(checks)} shards; add nodes, or lower --shards or --shard-memory"
                ) from None
            except RayTaskError as error:
                raise SeqtideError(str(error.cause)) from None

    @contextmanager
    def _watching(self, what: str) -> Iterator[None]:
        try:
            yield
        except RayError as error:
            self._lost = self._lost or f"{what} was lost ({type(error).__name__})"
            raise ShardLost(self._lost) from error


class Held(Generic[T]):
    """An object of type T on each of some shards, for as long as this handle lives.

    Among the arguments of a step, a handle stands for that shard's object.
    """

    def __init__(self, pool: Pool, shards: tuple[int, ...], key: int) -> None:
        self.pool, self.shards, self._key = pool, shards, key
        if key != NOTHING:
            weakref.finalize(self, pool.forget, shards, key)

    def __reduce__(self) -> tuple[Any, ...]:
        return kept, (self._key,)

    def ask(self, work: Callable[..., R], *arguments: Any) -> list[R]:
        """`work(object, *arguments)` on each shard, all at once."""
        return self.pool.ask(self.shards, Step(work, self._key, arguments))

    def keep(self, work: Callable[..., R], *arguments: Any) -> "Held[R]":
        """The same, but the results stay there."""
        key = self.pool.queue(self.shards, Step(work, self._key, arguments), keeps=True)
        return Held(self.pool, self.shards, key)

    def change(self, work: Callable[..., None], *arguments: Any, shard: int | None = None) -> None:
        """The same for its effect, on one `shard` or on all."""
        shards = self.shards if shard is None else [shard]
        self.pool.queue(shards, Step(work, self._key, arguments), keeps=False)


def _pickled(step: Step) -> bytes:
    """Ray's own transport would hand over arrays read-only, and numba compile every kernel again for those."""
    pickled: bytes = cloudpickle.dumps(step, pickle.HIGHEST_PROTOCOL)  # type: ignore[no-untyped-call]
    return pickled
