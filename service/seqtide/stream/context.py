"""What the two agents of a worker share."""

import asyncio
import logging
import shlex
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from seqtide.errors import SeqtideError
from seqtide.kafka import client, letters
from seqtide.kafka.letters import Letter
from seqtide.kafka.topics import Found
from seqtide.settings import Worker, flag, is_secret
from seqtide.stream import metrics
from seqtide.units import MILLISECOND

log = logging.getLogger("seqtide")
_LOG_SECONDS = 60


@dataclass
class Context:
    settings: Worker
    admin: Any
    producer: Any
    reader: Any
    """A consumer outside any group. It sees past open transactions, to a partition's true end."""
    topics: dict[str, Found] = field(default_factory=dict)
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while `reader` has an assignment."""
    _unlogged: Counter[str] = field(default_factory=Counter)
    _logged_at: float = -float("inf")

    @property
    def journal_partitions(self) -> int:
        return self.topics[self.settings.journal].partitions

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
        await letters.post(
            self.producer, self.settings, batch, self.topics[self.settings.dead_letters].message_bytes
        )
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
        """This worker's command under a new name, which has its own journal and ticks and touches nothing stored."""
        settings, name = self.settings, f"{self.settings.name}-2"
        secrets = {setting for setting, about in Worker.model_fields.items() if is_secret(about)}
        given = settings.model_dump(mode="json", exclude_unset=True, exclude_none=True, exclude=secrets)
        words = ["seqtide", "worker"]
        for setting, value in (given | {"name": name, "input_topic": settings.input}).items():
            for each in value if isinstance(value, list) else [value]:
                words += [flag(setting)] * each if isinstance(each, bool) else [flag(setting), str(each)]
        return f"to rebuild from the input topic into {name}.patterns, run `{shlex.join(words)}`"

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
