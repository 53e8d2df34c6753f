"""Dead letters: input records that count in no tick, each with its coordinates and a reason."""

import asyncio
from enum import StrEnum
from typing import Any, NamedTuple

from seqtide.decoding import Reason
from seqtide.kafka.batches import Partial
from seqtide.settings import Cluster

_HEADER_ROOM = 16_384
"""For the headers, and for what compression adds to random bytes."""
_MESSAGE_LENGTH = 2_000
"""At four bytes a character, half of that room."""
_CUT_KEY_BYTES = 1_024
"""What is kept of the key of a record that does not fit. The value says more, and gets the rest."""


class Untimely(StrEnum):
    FUTURE = "future"
    EXPIRED = "expired"


REASONS = [str(reason) for reason in (*Reason, *Untimely)]


class Letter(NamedTuple):
    topic: str
    partition: int
    offset: int
    reason: str
    message: str
    key: bytes | None
    value: bytes | None
    timestamp_ms: int | None = None
    """The input record's own."""


async def post(
    producer: Any, cluster: Cluster, letters: list[Letter], message_bytes: int, generation: int = 0
) -> None:
    """Returns when the broker has them all. A key or value too large for the topic is cut, and marked so."""
    deliveries = []
    for letter in letters:
        key, value, is_cut = _fitted(letter.key, letter.value, message_bytes - _HEADER_ROOM)
        headers = _headers(letter, generation, is_cut)
        # Stamped with the present: retention goes by the timestamp, and a topic may refuse an old one.
        deliveries.append(await producer.send(cluster.dead_letters, value, key, headers=headers))
    await asyncio.gather(*deliveries)


def _fitted(key: bytes | None, value: bytes | None, room: int) -> tuple[bytes | None, bytes | None, bool]:
    """As much of each as fits, and whether either is less than the producer wrote."""
    is_cut = isinstance(key, Partial) or isinstance(value, Partial)
    key, value = (None if part is None else bytes(part) for part in (key, value))
    if len(key or b"") + len(value or b"") <= room:
        return key, value, is_cut
    return key and key[:_CUT_KEY_BYTES], value and value[: room - _CUT_KEY_BYTES], True


def _headers(letter: Letter, generation: int, is_cut: bool) -> list[tuple[str, bytes]]:
    message = letter.value.why if isinstance(letter.value, Partial) else letter.message
    headers = {
        "topic": letter.topic,
        "partition": letter.partition,
        "offset": letter.offset,
        "reason": letter.reason,
        "message": message[:_MESSAGE_LENGTH],
    }
    if generation:
        headers["generation"] = generation
    if letter.timestamp_ms is not None and letter.timestamp_ms >= 0:
        headers["timestamp"] = letter.timestamp_ms
    if is_cut:
        headers["truncated"] = "true"
    return [(name, str(text).encode(errors="replace")) for name, text in headers.items()]


def coordinates(record: Any) -> tuple[str, int, int] | None:
    """The topic, partition and offset that a record of the dead-letter topic stands for, if any."""
    headers = dict(record.headers)
    try:
        return headers["topic"].decode(), int(headers["partition"]), int(headers["offset"])
    except (AttributeError, KeyError, TypeError, ValueError):
        return None


def generation(record: Any) -> int:
    """How many rebuilds came before a record of the dead-letter topic."""
    try:
        return int(dict(record.headers).get("generation") or 0)
    except ValueError:
        return 0
