"""A real broker and real workers, for the benchmarks that need them."""

import asyncio
import itertools
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import aclosing, contextmanager, suppress

from seqtide.kafka import client, reading, topics
from seqtide.local.broker import Broker, free_port
from seqtide.settings import Cluster, Fields
from seqtide.stream.send import Sender

SEQTIDE = [sys.executable, "-m", "seqtide"]
_names = (f"bench{number}" for number in itertools.count())


def cluster(kafka: Broker, **settings: object) -> Cluster:
    return Cluster.load({"broker": kafka.address, "name": next(_names), **settings})


def flags(place: Cluster) -> list[str]:
    named = ["--input-topic", place.input_topic] if place.input_topic else []
    return ["--broker", place.broker, "--name", place.name, *named]


@contextmanager
def worker(
    place: Cluster, *options: str, env: dict[str, str] | None = None
) -> Iterator[tuple[subprocess.Popen[bytes], str]]:
    """A worker and its URL, once it is ready."""
    port = free_port()
    command = [*SEQTIDE, "worker", "--port", str(port), *flags(place), *options]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, env=env) as process:
        try:
            while process.poll() is None:
                with suppress(OSError):
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/readyz").close()
                    break
                time.sleep(0.05)
            else:
                raise SystemExit("the worker did not start")
            yield process, f"http://127.0.0.1:{port}"
        finally:
            process.kill()


async def fill(place: Cluster, messages: list[bytes], batch_size: int) -> None:
    """Write uncompressed batches to the partitions in turn, then a flush."""
    from aiokafka import AIOKafkaProducer

    async with client.admin(place) as admin:
        await topics.ensure(admin, [topics.input_topic(place)])
    async with AIOKafkaProducer(bootstrap_servers=place.broker, max_batch_size=2**19) as producer:
        for number, first in enumerate(range(0, len(messages), batch_size)):
            batch = producer.create_batch()
            for message in messages[first : first + batch_size]:
                batch.append(key=None, value=message, timestamp=None)
            await producer.send_batch(batch, place.input, partition=number % place.partitions)
        await producer.flush()
        await Sender(producer, place.input, place.partitions, Fields()).flush()


def await_tick(place: Cluster, end_seconds: float) -> None:
    """Return once a tick ends at or after this time."""

    async def watch() -> None:
        async with aclosing(reading.ticks(place, back=None)) as ticks:
            async for tick in ticks:
                if tick.end.timestamp() >= end_seconds:
                    return

    asyncio.run(asyncio.wait_for(watch(), 600))
