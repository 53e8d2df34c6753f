"""CPU for each event, from Kafka to tick, against stream processors that do nothing with it."""

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec
import numpy as np
import psutil
import service
from common import row, table
from shapes import zipf

from seqtide.local.broker import Broker
from seqtide.settings import Cluster

START, SECONDS, FEW = 1_772_359_200, 7_200, 6_000


def messages(count: int) -> list[bytes]:
    """Two hours of events of about 100 bytes: 100,000 customers, one to three of 5,000 items."""
    rng = np.random.default_rng(0)
    times = np.datetime_as_string((START * 1000 + np.sort(rng.integers(0, SECONDS * 1000, count))).astype("M8[ms]"))
    items = iter(zipf(rng, 5_000, 3 * count).tolist())
    return [
        msgspec.json.encode(
            {"customer": f"customer-{who}", "time": f"{time}Z", "items": [f"item-{next(items)}" for _ in range(size)]}
        )
        for who, time, size in zip(
            rng.integers(0, 100_000, count).tolist(), times.tolist(), rng.integers(1, 4, count).tolist(), strict=True
        )
    ]


def ours(kafka: Broker, source: Cluster, _: int) -> float:
    place = service.cluster(kafka, input_topic=source.input)
    with service.worker(place) as (process, _url):
        service.await_tick(place, START + SECONDS)
        return sum(psutil.Process(process.pid).cpu_times()[:2])


def baseline(name: str, source: Cluster, count: int) -> float:
    command = [sys.executable, Path(__file__).with_name("baselines.py"), name, source.broker, source.input, str(count)]
    with tempfile.TemporaryDirectory() as folder:
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder).pid, 0)
    if status:
        raise SystemExit(f"{name} failed")
    return usage.ru_utime + usage.ru_stime


def run(kafka: Broker, count: int = 1_000_000) -> None:
    table(
        "CPU µs for each event",
        *("producer batch", "seqtide", "empty Faust agent", "ratio", "Quix Streams decoding", "ratio"),
    )
    contenders = (
        lambda source, size: ours(kafka, source, size),
        lambda source, size: baseline("faust", source, size),
        lambda source, size: baseline("quix", source, size),
    )
    for batch_size in (1_000, 20):
        sources = {size: service.cluster(kafka) for size in (count, FEW)}
        for size, source in sources.items():
            asyncio.run(service.fill(source, messages(size), batch_size))
        # The run on a few events stands for start-up.
        seqtide, faust, quix = (
            (measure(sources[count], count) - measure(sources[FEW], FEW)) / (count - FEW) * 1e6 for measure in contenders
        )
        row(batch_size, f"{seqtide:.2f}", faust, faust / seqtide, quix, quix / seqtide)
