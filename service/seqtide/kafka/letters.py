"""Dead letters: input records that count in no tick, each with its coordinates and a reason."""

import asyncio
import time
from enum import StrEnum
from typing import Any, NamedTuple

from seqtide.decoding import Reason
from seqtide.settings import Cluster

_HEADER_ROOM = 16_384
"""For the headers, and for what compression adds to random bytes."""


class Untimely(StrEnum):
    FUTURE = "future"
    EXPIRED = "expired"


REASONS = [str(reason) for reason in (*Reason, *Untimely)]


class Letter(NamedTuple):
    partition: int
    offset: int
    reason: str
    message: str
    key: bytes | None
    value: bytes | None
    timestamp_ms: int | None


async def post(producer: Any, cluster: Cluster, letters: list[Letter], message_bytes: int) -> None:
    """Returns when the broker has them all. A key or value too large for the topic is cut, and marked so."""
    deliveries, room, now_ms = [], message_bytes - _HEADER_ROOM, int(time.time() * 1000)
    for partition, offset, reason, message, key, value, timestamp_ms in letters:
        headers = {
            "topic": cluster.input,
            "partition": partition,
            "offset": offset,
            "reason": reason,
            "message": message,
        }
        if len(key or b"") + len(value or b"") > room:
            key, value, headers["truncated"] = key and key[:1024], value and value[: room - 1024], "true"
        if timestamp_ms is None or not 0 <= timestamp_ms <= now_ms:
            timestamp_ms = now_ms  # Kafka refuses a timestamp from the future.
        encoded = [(name, str(text).encode(errors="replace")) for name, text in headers.items()]
        deliveries.append(await producer.send(cluster.dead_letters, value, key, None, timestamp_ms, encoded))
    await asyncio.gather(*deliveries)


def coordinates(record: Any) -> tuple[str, int, int] | None:
    """The topic, partition and offset that a record of the dead-letter topic stands for, if any."""
    headers = dict(record.headers)
    try:
        return headers["topic"].decode(), int(headers["partition"]), int(headers["offset"])
    except (AttributeError, KeyError, TypeError, ValueError):
        return None
