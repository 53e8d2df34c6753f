"""CPU for each event, from Kafka to tick, against stream processors that do nothing with it."""

import asyncio
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from contextlib import aclosing
from functools import partial
from pathlib import Path
from statistics import median

import msgspec
import numpy as np
import psutil
import service
from common import row, table
from shapes import window, zipf

from seqtide.clock.vote import QUORUM
from seqtide.kafka import client, reading, topics
from seqtide.local.broker import Broker
from seqtide.settings import Cluster, Fields
from seqtide.stream import formats, journal
from seqtide.stream.send import Sender, transactions
from seqtide.units import DAY, iso, moment

START, SECONDS, FEW = 1_772_359_200, 7_200, 6_000


def messages(count: int) -> list[bytes]:
    """Two hours of events of about 100 bytes: 100,000 customers, one to three of 5,000 items."""
    rng = np.random.default_rng(0)
    times = np.datetime_as_string(
        (START * 1000 + np.sort(rng.integers(0, SECONDS * 1000, count))).astype("M8[ms]")
    )
    items = iter(zipf(rng, 5_000, 3 * count).tolist())
    return [
        msgspec.json.encode(
            {
                "customer": f"customer-{who}",
                "time": f"{time}Z",
                "items": [f"item-{next(items)}" for _ in range(size)],
            }
        )
        for who, time, size in zip(
            rng.integers(0, 100_000, count).tolist(),
            times.tolist(),
            rng.integers(1, 4, count).tolist(),
            strict=True,
        )
    ]


def ours(kafka: Broker, source: Cluster, env: dict[str, str] | None = None) -> float:
    place = service.cluster(kafka, input_topic=source.input)
    with service.worker(place, env=env) as (process, _url):
        service.await_tick(place, START + SECONDS)
        return sum(psutil.Process(process.pid).cpu_times()[:2])


def baseline(name: str, source: Cluster, count: int) -> float:
    command = [
        sys.executable,
        Path(__file__).with_name("baselines.py"),
        name,
        source.broker,
        source.input,
        str(count),
    ]
    with tempfile.TemporaryDirectory() as folder:
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder).pid, 0)
    if status:
        raise SystemExit(f"{name} failed")
    return usage.ru_utime + usage.ru_stime


def cost(kafka: Broker, count: int = 1_000_000, batch_size: int = 100) -> None:
    """The run on a few events stands for start-up."""
    many, few = service.cluster(kafka), service.cluster(kafka)
    asyncio.run(service.fill(many, messages(count), batch_size))
    asyncio.run(service.fill(few, messages(FEW), batch_size))

    def micros(seconds: Callable[[Cluster, int], float], runs: int) -> float:
        return 1e6 * median(seconds(many, count) - seconds(few, FEW) for _ in range(runs)) / (count - FEW)

    seqtide = micros(lambda source, _: ours(kafka, source), runs=3)
    faust = micros(partial(baseline, "faust"), runs=1)  # It takes minutes.
    quix = micros(partial(baseline, "quix"), runs=3)
    table("CPU µs for each event", "seqtide", "empty Faust agent", "ratio", "Quix Streams decoding", "ratio")
    row(f"{seqtide:.2f}", faust, faust / seqtide, quix, quix / seqtide)


def latency(kafka: Broker, ticks: int = 200) -> None:
    """A window of history at a time, into a horizon of a million occurrences. The clocks are one machine's."""
    place, options = (
        service.cluster(kafka, partitions=1),
        ["--top", "100", "--window-length", "1d", "--grace", "0s"],
    )
    with service.worker(place, "--partitions", "1", *options) as (_, url):
        delays, mining = asyncio.run(_delays(place, url, ticks))
    table(
        "From the journal record that closes a window to a subscriber: ms",
        "mining, mean",
        "p50",
        "p99",
    )
    row(1e3 * mining, *np.percentile(delays, [50, 99]).tolist())


async def _delays(place: Cluster, url: str, ticks: int) -> tuple[list[float], float]:
    def mined() -> np.ndarray:
        text = urllib.request.urlopen(url + "/metrics").read().decode()
        return np.array(re.findall(r"seqtide_tick_duration_seconds_(?:count|sum) (\S+)", text), float)

    async def note_blocks() -> None:
        async for record in reading.follow(place, topics.Topic(place.journal, 1, {}, {}), back=0):
            if record.key == journal.BLOCK:
                block = formats.decode(record.key, record.value, record.offset)
                for span in block.spans:
                    appended.setdefault(span.next, record.timestamp)

    delays, appended = [], {}
    noting = asyncio.create_task(note_blocks())
    async with (
        client.producer(place) as producer,
        aclosing(reading.follow(place, topics.pattern_topic(place), None)) as published,
    ):
        sender = Sender(producer, place.input, 1, Fields())
        for number in range(12 + ticks):
            await sender.send(transactions(window(10**6 // 12, number)))
            closer = {"customer": "clock", "time": iso(moment((number + 1) * DAY)), "items": []}
            await sender.deliver(0, [msgspec.json.encode(closer)] * QUORUM)
            record, received = await anext(published), time.time() * 1e3
            delays.append((msgspec.json.decode(record.value)["offsets"][0]["next"], received))
            if number == 11:
                before = mined()
    await asyncio.sleep(0.5)
    noting.cancel()
    count, seconds = mined() - before
    return [received - appended[offset] for offset, received in delays[12:]], seconds / count
