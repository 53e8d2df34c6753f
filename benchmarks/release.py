"""This tree against an earlier commit, side by side: CPU for each event, a live tick's delay, and `send`."""

import asyncio
import os
import random
import subprocess
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import msgspec
import psutil
import service
import streaming
from common import row, table, wall
from interfaces import frame

from seqtide.kafka import client, reading, topics
from seqtide.local.broker import Broker
from seqtide.settings import Cluster

Trees = dict[str, dict[str, str] | None]
"""By name, the environment in which `python -m seqtide` is that tree."""
_RUNS, _LIVE_SECONDS = 3, 20
_LIVE_RATES = (2, 100, 5_000)


def run(kafka: Broker, commit: str) -> None:
    with TemporaryDirectory() as folder:
        archive = subprocess.check_output(
            ["git", "archive", commit, "service"], cwd=Path(__file__).parents[1]
        )
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        trees: Trees = {commit: os.environ | {"PYTHONPATH": f"{folder}/service"}, "this tree": None}
        for env in trees.values():
            subprocess.run([*service.SEQTIDE, "compile"], env=env, check=True)
        table("Against an earlier commit", "what", *trees)
        row("CPU µs for each event of a backlog", *(f"{micros:.2f}" for micros in _backlog(kafka, trees)))
        row("`send` of 3 million events, ms", *_send(kafka, trees, Path(folder) / "events.parquet"))
        for rate in _LIVE_RATES:
            delays, _ = _live(kafka, trees, rate, "1s")
            row(f"{rate:,} live events a second: mean ms from the end of the grace to the tick", *delays)
        _, shares = _live(kafka, trees, _LIVE_RATES[-1], "5m")
        row(f"{_LIVE_RATES[-1]:,} live events a second, default windows: % of a core", *shares)


def _backlog(kafka: Broker, trees: Trees, count: int = 1_000_000) -> list[float]:
    """The run on a few events stands for start-up."""
    many, few = service.cluster(kafka), service.cluster(kafka)
    asyncio.run(service.fill(many, streaming.messages(count), 1_000))
    asyncio.run(service.fill(few, streaming.messages(streaming.FEW), 1_000))
    runs = [
        [streaming.ours(kafka, many, env) - streaming.ours(kafka, few, env) for env in trees.values()]
        for _ in range(_RUNS)
    ]
    return [1e6 * median(seconds) / (count - streaming.FEW) for seconds in zip(*runs, strict=True)]


def _send(kafka: Broker, trees: Trees, file: Path) -> list[float]:
    frame(3_000_000).write_parquet(file)

    def send(env: dict[str, str] | None) -> None:
        words = [*service.SEQTIDE, "send", str(file), *service.flags(service.cluster(kafka))]
        subprocess.run(words, env=env, check=True, capture_output=True)

    return [1e3 * wall(lambda env=env: send(env), runs=2) for env in trees.values()]


def _live(kafka: Broker, trees: Trees, rate: int, window: str) -> tuple[list[float], list[float]]:
    """Both workers read one topic of six partitions at once, with the default grace. Returns delays and CPU."""
    source = service.cluster(kafka)
    asyncio.run(_create(source))
    places = [service.cluster(kafka, input_topic=source.input) for _ in trees]
    with ExitStack() as stack:
        workers = [
            psutil.Process(
                stack.enter_context(service.worker(place, "--window-length", window, env=env))[0].pid
            )
            for place, env in zip(places, trees.values(), strict=True)
        ]
        before = [sum(worker.cpu_times()[:2]) for worker in workers]
        asyncio.run(_produce(source, rate))
        seconds = [sum(worker.cpu_times()[:2]) - was for worker, was in zip(workers, before, strict=True)]
    delays = [asyncio.run(_delays(place)) for place in places]
    shared = set.intersection(*map(set, delays))
    return [mean(own[end] for end in shared) for own in delays if shared], [
        100 * s / _LIVE_SECONDS for s in seconds
    ]


async def _create(source: Cluster) -> None:
    async with client.admin(source) as admin:
        await topics.ensure(admin, [topics.input_topic(source)])


async def _produce(source: Cluster, rate: int) -> None:
    rng, due = random.Random(0), time.time()
    stop = due + _LIVE_SECONDS
    async with client.producer(source) as producer:
        while (due := due + rng.expovariate(rate)) < stop:
            if due > time.time():
                await asyncio.sleep(due - time.time())
            event = {"customer": rng.randrange(5_000), "time": time.time(), "item": rng.randrange(100)}
            await producer.send(source.input, msgspec.json.encode(event))


async def _delays(place: Cluster) -> dict[str, float]:
    """By the end of each tick. The timestamp of a tick's record is when the worker sent it."""
    delays, grace_ms = {}, 5_000
    async for record in reading.follow(place, topics.pattern_topic(place), None, forever=False):
        end = msgspec.json.decode(record.value)["end"]
        delays[end] = record.timestamp - 1e3 * datetime.fromisoformat(end).timestamp() - grace_ms
    return delays
