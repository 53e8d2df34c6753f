"""One large segment on a private Ray, beside one process. Each run is a process of its own, for its peak memory.

python benchmarks/cluster.py [MILLIONS:SHARDS:TICKS]...
"""

import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context

import numpy as np
from common import row, table
from shapes import zipf

from seqtide.cluster import connected
from seqtide.events import Events
from seqtide.settings import Mining
from seqtide.ticker.memory import MemoryGuard
from seqtide.ticker.ticker import Ticker
from seqtide.ticker.warmup import warm_up
from seqtide.units import DAY, SECOND

WINDOWS, PIECE, SESSION = 12, 1_000_000, 40
PAGES = [f"p{n}" for n in range(100_000)]
RUNS = ["500:4:3", "100:2:6"]


@dataclass
class Measured:
    answers: list[str] = field(default_factory=list)
    ticks: list[tuple[float, ...]] = field(default_factory=list)
    """For each: seconds, the driver's CPU seconds, rounds, and bytes sent and received."""
    events: int = 0
    adding: float = 0.0
    """The driver's CPU seconds."""
    sent: int = 0
    occurrences: int = 0
    customers: int = 0
    driver: int = 0
    shards: list[int] = field(default_factory=list)


def pieces(day: int, occurrences: int) -> Iterator[Events]:
    """Sessions of about 40 clicks on Zipf pages, all within one day, each of a new customer."""
    rng = np.random.default_rng(day)
    for first in range(0, occurrences, PIECE):
        size = min(PIECE, occurrences - first)
        customer = np.cumsum(rng.random(size, np.float32) < 1 / SESSION, dtype=np.int32)
        names = [f"{day}-{first // PIECE}-{n}" for n in range(customer[-1] + 1)]
        times = day * DAY + np.arange(size) * (SECOND // 100)
        yield Events(names, PAGES, customer, times, np.ones(size, np.int32), zipf(rng, len(PAGES), size))


def measure(occurrences: int, ticks: int, shards: int | None) -> Measured:
    """One process has two threads, and each shard one."""
    spread = {"ray": "local", "shards": shards, "threads": 1} if shards else {"threads": 2}
    settings, found = Mining(window_length="1d", window_count=WINDOWS, top=100, **spread), Measured()
    warm_up()
    with connected(settings) as site:
        ticker = Ticker(settings, site.horizon if site else None)
        ticker.mine_from = WINDOWS - 1
        if site:
            site.warm_up()
            # The guard keeps room for any rank's index. One process has no guard here either.
            site.pool.on(site.pool.shards).ask(lambda _: setattr(MemoryGuard, "check", lambda *_: None))

        def counters() -> np.ndarray:
            pool = (site.pool.rounds, site.pool.sent, site.pool.received) if site else (0, 0, 0)
            return np.array([time.perf_counter(), time.process_time(), *pool])

        list(ticker.advance(0))
        for day in range(WINDOWS - 1 + ticks):
            for events in pieces(day, -(-occurrences // WINDOWS)):
                before = counters()
                ticker.add(events)
                found.adding += counters()[1] - before[1]
                found.events += len(events)
            ticker.settle()
            if site:
                site.occurrences()  # Waits until the shards have taken the events in.
            before = counters()
            for tick in ticker.advance((day + 1) * DAY):
                found.ticks.append(tuple(counters() - before))
                assert tick.complete
                found.answers.append(tick.to_json())
        horizon = ticker.segments[None].horizon
        found.occurrences, found.customers = horizon.occurrences, horizon.customer_count

        def peak(_: object = None) -> int:  # It is local, so that it can be sent to the shards.
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
                1 if sys.platform == "darwin" else 1024
            )

        if site:
            found.shards = site.pool.on(site.pool.shards).ask(peak)
            found.sent = site.pool.sent
    found.driver = peak()
    return found


def apart(*arguments: int | None) -> Measured:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(measure, *arguments).result()


def compare(millions: int, shards: int, ticks: int) -> None:
    spread, alone = (apart(millions * 10**6, ticks, own) for own in (shards, None))
    assert spread.answers == alone.answers
    table(
        f"{alone.occurrences:,} occurrences of {alone.customers:,} customers on {shards} shards; all ticks are equal",
        *(
            "tick",
            "one process, s",
            "shards, s",
            "ratio",
            "driver's CPU, ms",
            "rounds",
            "kB sent",
            "kB received",
        ),
    )
    for number, (here, there) in enumerate(zip(alone.ticks, spread.ticks, strict=True), 1):
        seconds, cpu, rounds, sent, received = map(float, there)
        times = (f"{value:.2f}" for value in (here[0], seconds, seconds / here[0]))
        row(number, *times, 1e3 * cpu, int(rounds), sent / 1e3, received / 1e3)
    table("Peak memory", "process", "MB", "share of one process")
    named = {f"shard {number}": size for number, size in enumerate(spread.shards)}
    for name, size in ({"one process": alone.driver, "driver": spread.driver} | named).items():
        row(name, size / 1e6, f"{size / alone.driver:.3f}")
    cost, size = 1e9 * spread.adding / spread.events, spread.sent / spread.events
    print(f"\nFor each event the driver spends {cost:.0f} ns, and sends {size:.1f} bytes.", flush=True)


if __name__ == "__main__":
    for run in sys.argv[1:] or RUNS:
        compare(*map(int, run.split(":")))
