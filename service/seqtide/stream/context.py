"""What the two agents of a worker share."""

import asyncio
import json
import logging
import shlex
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from prometheus_client import Gauge

from seqtide.errors import SeqtideError
from seqtide.kafka import client, letters
from seqtide.kafka.letters import Letter
from seqtide.kafka.topics import Found
from seqtide.settings import Worker, flag, is_secret
from seqtide.stream import metrics
from seqtide.stream.inputs import Inputs
from seqtide.stream.journal import Origin, Terms
from seqtide.units import MILLISECOND

if TYPE_CHECKING:
    from seqtide.cluster.site import Site

log = logging.getLogger("seqtide")
_LOG_SECONDS = 60


@dataclass
class Context:
    settings: Worker
    admin: Any
    producer: Any
    reader: Any
    """A consumer outside any group. It sees past open transactions, to a partition's true end."""
    site: "Site | None" = None
    """The shards, with --ray."""
    topics: dict[str, Found] = field(default_factory=dict)
    terms: Terms = field(default_factory=lambda: Terms({}))
    """Set once this worker has agreed to them."""
    warnings: dict[Gauge, str] = field(default_factory=dict)
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while `reader` has an assignment."""
    _unlogged: Counter[str] = field(default_factory=Counter)
    _logged_at: float = -float("inf")

    @property
    def journal_partitions(self) -> int:
        return self.topics[self.settings.journal].partitions

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.settings.inputs)

    @property
    def input_places(self) -> list[Any]:
        """The partitions that the input had at the start."""
        return self.inputs.places({name: found.partitions for name, found in self.topics.items()})

    @property
    def origin(self) -> Origin:
        assert self.terms.origin
        return self.terms.origin

    def warn(self, gauge: Gauge, warning: str | None) -> None:
        """Show a condition in its gauge and in the status, and log it as it begins. None ends it."""
        gauge.set(warning is not None)
        if warning is None:
            self.warnings.pop(gauge, None)
            return
        if gauge not in self.warnings:
            log.warning("%s", warning)
        self.warnings[gauge] = warning

    async def append(self, key: bytes, values: dict[int, bytes]) -> list[tuple[int, int]]:
        """Write to each journal partition in `values`. Returns each record's offset and append time."""
        sends = [
            await self.producer.send(self.settings.journal, value, key, number)
            for number, value in values.items()
        ]
        return [(ack.offset, ack.timestamp * MILLISECOND) for ack in await asyncio.gather(*sends)]

    async def dead_letter(self, batch: list[Letter]) -> None:
        """Returns when the broker has them. Logs at most a line a minute."""
        if not batch:
            return
        message_bytes = self.topics[self.settings.dead_letters].message_bytes
        await letters.post(self.producer, self.settings, batch, message_bytes, self.terms.generation)
        reasons = Counter(str(letter.reason) for letter in batch)
        for reason, count in reasons.items():
            metrics.dead_letters.labels(reason).inc(count)
        metrics.events.labels("dead_letter").inc(len(batch))
        self._unlogged += reasons
        if time.monotonic() - self._logged_at >= _LOG_SECONDS:
            counts = ", ".join(f"{count:,} {reason}" for reason, count in self._unlogged.most_common())
            log.warning("dead letters in %s: %s", self.settings.dead_letters, counts)
            self._unlogged, self._logged_at = Counter(), time.monotonic()

    def rebuild(self) -> str:
        """The command that rebuilds with this worker's settings. Named queries are in seqtide.toml anyway."""
        secrets = {setting for setting, about in Worker.model_fields.items() if is_secret(about)}
        given = self.settings.model_dump(
            mode="json", exclude_unset=True, exclude_none=True, exclude=secrets | {"queries"}
        )
        if self.settings.item_map:
            given["item_map"] = self.settings.item_map.file
        words = ["seqtide", "rebuild"]
        for setting, value in given.items():
            for each in value if isinstance(value, list) else [value]:
                text = json.dumps(each) if isinstance(each, list) else str(each)
                words += [flag(setting)] * each if isinstance(each, bool) else [flag(setting), text]
        return f"to read the input again, stop the workers and run `{shlex.join(words)}`"

    def lost(self, what: str) -> SeqtideError:
        return SeqtideError(f"{what}, so ticks would no longer be exact; {self.rebuild()}")


@asynccontextmanager
async def connect(settings: Worker) -> AsyncIterator[Context]:
    async with (
        client.admin(settings) as admin,
        client.producer(settings) as producer,
        client.consumer(settings, isolation_level="read_uncommitted", fetch_max_wait_ms=50) as reader,
    ):
        yield Context(settings, admin, producer, reader)
