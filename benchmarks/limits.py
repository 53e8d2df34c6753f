"""Real workers on a real broker, at their limits: python benchmarks/limits.py [PART...]. Needs Linux."""

# ruff: noqa: B023
# Each lambda in a loop is done with before the next round.

import asyncio
import itertools
import re
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, aclosing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from common import row, table
from prometheus_client.parser import text_string_to_metric_families
from service import await_tick, cluster, worker
from shapes import sessions, zipf

from seqtide.events import Events
from seqtide.kafka import client, reading, topics
from seqtide.kafka.messages import encode
from seqtide.local.broker import Broker
from seqtide.patterns import Tick
from seqtide.settings import Cluster, Fields, Query
from seqtide.stream.send import Sender
from seqtide.ticker.segment import whole_ticks
from seqtide.units import MINUTE, SECOND

START = 1_700_000_100 * SECOND
WINDOW = 5 * MINUTE
CAP_BYTES, CAP_SECONDS = 10**9, 60
"""A hostile horizon must take under 10 s. The cap is higher, to show by how much one misses."""


def shoppers(first: int, windows: int, count: int, size: int = 2, segments: int = 0) -> Events:
    """`count` events in time order, ten for each customer, over `windows` windows from number `first`."""
    rng, rows = np.random.default_rng(first), np.arange(count)
    customer = (rows // 1000 * 100 + rng.integers(0, 100, count)).astype(np.int32)
    names = [f"c{first}-{n}" for n in range(customer.max() + 1)], [f"i{n}" for n in range(20_000)]
    time = START + first * WINDOW + rows * (windows * WINDOW // count)
    events = Events(*names, customer, time, np.full(count, size, np.int32), zipf(rng, 20_000, count * size))
    if segments:
        return replace(events, segment_names=[f"s{n}" for n in range(segments)], segment=customer % segments)
    return events


def send(place: Cluster, events: Events | None, flush: bool = False, route: list[int] | None = None) -> None:
    """Events go to the partitions in turn, or to those in `route`."""

    async def deliver() -> None:
        async with client.admin(place) as admin, client.producer(place) as producer:
            await topics.ensure(admin, [topics.input_topic(place)])
            sender = Sender(producer, place.input, place.partitions, Fields(segment_field="shop"))
            if events and route:
                for partition, part in events.split(np.resize(route, len(events))):
                    await sender.deliver(partition, list(encode(part, Fields())))
            elif events:
                await sender.send(events)
            if flush:
                await sender.flush()

    asyncio.run(deliver())


def published(place: Cluster) -> list[Tick]:
    async def read() -> list[Tick]:
        async with aclosing(reading.ticks(place, back=None, forever=False)) as ticks:
            return [tick async for tick in ticks]

    return asyncio.run(read())


def metric(url: str, name: str) -> float:
    with urllib.request.urlopen(f"{url}/metrics") as response:
        families = text_string_to_metric_families(response.read().decode())
    return sum(s.value for family in families for s in family.samples if s.name == f"seqtide_{name}")


def wait(done: Callable[[], object], seconds: float = 300) -> float:
    """The seconds until `done`."""
    began = time.monotonic()
    while not done():
        if time.monotonic() - began > seconds:
            raise TimeoutError(f"not done in {seconds} s")
        time.sleep(0.05)
    return time.monotonic() - began


def megabytes(pid: int, field: str = "VmHWM") -> float:
    """Resident memory: VmHWM is its peak, and VmRSS its present size."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def cpu(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def restart(kafka: Broker) -> None:
    table("Restart", "occurrences in the horizon", "seconds from assignment to ready")
    place = cluster(kafka)
    with worker(place) as (process, url):
        send(place, shoppers(0, 12, 2_700_000, size=4), flush=True)
        await_tick(place, (START + 12 * WINDOW) / SECOND)
        process.terminate()
        process.wait()
    with worker(place) as (_, url):
        wait(lambda: metric(url, "recovery_duration_seconds"))
        row(int(metric(url, "horizon_occurrences")), metric(url, "recovery_duration_seconds"))


def takeover(kafka: Broker) -> None:
    table("A standby takes over", "run", "seconds from kill -9 to the standby's next tick")
    for run in (1, 2, 3):
        place = cluster(kafka)
        with worker(place) as first, worker(place) as second:
            send(place, shoppers(0, 12, 100_000), flush=True)
            await_tick(place, (START + 12 * WINDOW) / SECOND)
            (owner, _), (_, standby) = sorted([first, second], key=lambda w: -metric(w[1], "ticks_total"))
            assert not metric(standby, "ticks_total")
            owner.kill()
            began = time.monotonic()
            send(place, shoppers(12, 1, 1000), flush=True)
            await_tick(place, (START + 13 * WINDOW) / SECOND)
            row(run, time.monotonic() - began)


def hostile_horizons() -> Iterator[tuple[str, Events, dict[str, int]]]:
    rng = np.random.default_rng(0)

    def made(lengths: list[int], size: np.ndarray, item: np.ndarray) -> Events:
        events = sessions(np.array(lengths), size, item, np.full(len(lengths), START), 100)
        return events.take(np.argsort(events.time, kind="stable"))

    yield (
        "1,000 robots, one 500-step history",
        made([500] * 1000, np.ones(500_000), np.arange(500_000) % 500),
        {},
    )
    kept = rng.random((600, 500)) < 0.95
    yield "200 customers, 3 baskets of 95% of 500 items", made([3] * 200, kept.sum(1), kept.nonzero()[1]), {}
    lengths = [1_000_000, *[10] * 1000]
    yield (
        "one customer with a million events",
        made(lengths, np.ones(1_010_000), zipf(rng, 1000, 1_010_000)),
        {},
    )
    item = np.concatenate([rng.permutation(1_000_000), rng.permutation(1_000_000)])
    yield "a million items, each with support 2", made([10] * 200_000, np.ones(2_000_000), item), {}
    events = made([20] * 5000, np.ones(100_000), zipf(rng, 200, 100_000))
    long = replace(events, item_names=[name.ljust(4000, "x") for name in events.item_names])
    yield "a tick too large for a message", long, {"top": 1000}


def hostile(kafka: Broker) -> None:
    table(
        "Hostile horizons",
        "horizon",
        "seconds",
        "CPU seconds",
        "peak MB",
        "patterns",
        "complete",
        "next tick",
    )
    for title, events, query in hostile_horizons():
        place, normal = cluster(kafka), shoppers(1, 1, 2000)
        options = itertools.chain(*((f"--{name}", str(value)) for name, value in query.items()))
        with worker(place, "--window-count", "1", *options) as (process, url):
            watched = psutil.Process(process.pid)
            watched.rlimit(psutil.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
            try:
                send(place, events)
                wait(lambda: metric(url, "events_total") == len(events))
                before = cpu(watched)
                send(place, None, flush=True)
                seconds = wait(lambda: metric(url, "ticks_total"), CAP_SECONDS), cpu(watched) - before
                send(place, normal, flush=True)
                wait(lambda: metric(url, "ticks_total") == 2, CAP_SECONDS)
            except OSError as error:
                row(title, f"FAILED: {error}", *[""] * 5)
                continue
            (tick, after), (expected,) = published(place), whole_ticks(normal, Query.load(query))
            same = [(p.steps, p.support) for p in after.patterns] == [
                (p.steps, p.support) for p in expected.patterns
            ]
            verdict = "exact" if same and after.complete else "WRONG"
            row(title, *seconds, megabytes(process.pid), len(tick.patterns), str(tick.complete), verdict)


def backlog(kafka: Broker) -> None:
    table("100 horizons of backlog", "input partitions", "one horizon", "most occurrences held", "peak MB")
    routes = {"3 alike": [0, 1, 2], "2 dense, 1 sparse": [0, *[1, 2] * 10], "2 dense, 1 empty": [1, 2]}
    for title, route in routes.items():
        place, held = cluster(kafka, partitions=3), 0.0
        for first in range(0, 400, 40):
            send(place, shoppers(first, 40, 500_000), route=route)
        send(place, None, flush=True)
        with worker(place, "--window-count", "4") as (process, url):
            while metric(url, "ticks_total") < 400:
                held = max(held, metric(url, "horizon_occurrences"))
                time.sleep(0.1)
            row(title, int(metric(url, "horizon_occurrences")), int(held), megabytes(process.pid))


def soak(kafka: Broker) -> None:
    table("Soak: new customers and items in every window", "ticks", "resident MB")
    place = cluster(kafka)
    with worker(place) as (process, url):
        for first in range(0, 2_000, 10):
            events = shoppers(first, 10, 10_000)
            send(
                place,
                replace(events, item_names=[f"{first}{name}" for name in events.item_names]),
                flush=True,
            )
            wait(lambda: metric(url, "ticks_total") == first + 10)
            if first + 10 in (100, 500, 1_000, 1_500, 2_000):
                row(first + 10, megabytes(process.pid, "VmRSS"))


def scale(kafka: Broker) -> None:
    table(
        "Scale out: 64 segments", "workers", "CPU seconds of each", "occurrences of each", "MB gained by each"
    )
    events = shoppers(0, 24, 3_000_000, size=3, segments=64)
    options = ["--segment-field", "shop", "--journal-partitions", "4", "--top", "100"]
    for count in (1, 2, 4):
        place = cluster(kafka, partitions=4)
        send(place, None)
        with ExitStack() as stack:
            team = [stack.enter_context(worker(place, *options)) for _ in range(count)]
            processes, urls = [psutil.Process(process.pid) for process, _ in team], [url for _, url in team]
            time.sleep(3)  # for the last rebalance
            before = [(cpu(p), megabytes(p.pid, "VmRSS")) for p in processes]
            send(place, events, flush=True)
            wait(lambda: sum(metric(url, "ticks_total") for url in urls) >= 24 * 64)
            row(
                count,
                ", ".join(f"{cpu(p) - spent:.1f}" for p, (spent, _) in zip(processes, before, strict=True)),
                ", ".join(f"{metric(url, 'horizon_occurrences') / 1e6:.1f} M" for url in urls),
                ", ".join(
                    f"{megabytes(p.pid) - held:.0f}" for p, (_, held) in zip(processes, before, strict=True)
                ),
            )


def segments(kafka: Broker) -> None:
    table(
        "1,000 segments of 100 events a window",
        "tick",
        "seconds from the flush to the last tick",
        "CPU seconds",
    )
    place = cluster(kafka)
    with worker(place, "--segment-field", "shop", "--window-count", "3") as (process, url):
        for window in range(4):
            send(place, shoppers(window, 1, 100_000, segments=1000))
            wait(lambda: metric(url, "events_total") == 100_000 * (window + 1))
            before = cpu(psutil.Process(process.pid))
            send(place, None, flush=True)
            seconds = wait(lambda: metric(url, "ticks_total") == 1000 * (window + 1))
            row(window + 1, seconds, cpu(psutil.Process(process.pid)) - before)


PARTS = {part.__name__: part for part in (restart, takeover, hostile, backlog, soak, scale, segments)}

if __name__ == "__main__":
    with TemporaryDirectory(prefix="seqtide-") as folder, Broker(Path(folder)) as broker:
        for name in sys.argv[1:] or PARTS:
            PARTS[name](broker)
