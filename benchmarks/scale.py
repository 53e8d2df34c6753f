"""How the cost of a tick depends on the horizon, its changes and the number of segments."""

import time
import tracemalloc
from dataclasses import replace

import numpy as np
from common import row, table
from shapes import SPAN, clicks, window
from stopwatch import PARTS, mean, next_tick

from mining import PLAIN, Sets, before_ticks
from seqtide.mining.miner import Miner
from seqtide.settings import Mining
from seqtide.ticker.ticker import Ticker
from seqtide.units import DAY, SECOND


def _filled(sizes: list[int], count: int, top: int = 100, threads: int = 1) -> Ticker:
    """A ticker that has been given a window of each size, and has closed all but the last."""
    ticker = Ticker(Mining(window_length="1d", window_count=count, top=top, threads=threads, ratios=0))
    ticker.mine_from = len(sizes) - 3
    for number, size in enumerate(sizes):
        list(ticker.advance(number * DAY))
        ticker.add(window(size, number))
    ticker.settle()
    return ticker


def growth(top: int, sizes: tuple[int, ...] = (10**6, 10**7, 10**8), ticks: int = 8) -> None:
    """The mean of so many ticks in a row, on one thread and then on two."""
    table(
        f"Growth: top {top:,} of Zipf clicks, n = 12, in ms",
        *("occurrences", "tick", "growth", *PARTS, "wall on two threads", "gain"),
    )
    previous = None
    for size in sizes:
        alone, shared = (_in_a_row(size, top, threads, ticks) for threads in (1, 2))
        row(
            size,
            1e3 * alone["tick"],
            alone["tick"] / previous if previous else "",
            *(1e3 * alone[part] for part in PARTS),
            1e3 * shared["wall"],
            f"{alone['wall'] / shared['wall']:.2f}",
        )
        previous = alone["tick"]


def _in_a_row(size: int, top: int, threads: int, ticks: int) -> dict[str, float]:
    ticker, runs = _filled([size // 12] * 14, 12, top, threads), []
    for number in range(14, 14 + ticks):
        runs.append(next_tick(rest := ticker.advance(number * DAY)))
        list(rest)
        ticker.add(window(size // 12, number))
        ticker.settle()
    return mean(runs)


def memory(sets: Sets) -> None:
    """The most that the windows and the miner's arrays take over 12 ticks."""
    table("Bytes for each occurrence, top 100, n = 12", "set", "between ticks", "during one")
    for name, load in sets.items():
        ticker, between, during = before_ticks(load(), 12, 14, top=100), 0.0, 0.0
        segment = ticker.segments[None]
        tracemalloc.start()  # numpy reports to it
        miner = Miner(segment.miner.query)
        for number in range(14, 28):
            segment.horizon.slide(number - 12, number - 1)
            windows = {id(array): array.nbytes for own in segment.horizon.windows.values() for array in own}
            held = (
                sum(windows.values())
                + segment.horizon.customers.count.nbytes
                + segment.horizon.items.count.nbytes
            )
            made = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/seqtide/mining/*")])
            kept, traced = sum(trace.size for trace in made.traces), tracemalloc.get_traced_memory()[0]
            tracemalloc.reset_peak()
            miner.mine(segment.horizon)
            extra = tracemalloc.get_traced_memory()[1] - traced
            between = max(between, (held + kept) / segment.horizon.occurrences)
            during = max(during, (held + kept + extra) / segment.horizon.occurrences)
        tracemalloc.stop()
        row(name, between, during)


def long_run(sets: Sets) -> None:
    """The sets are cut into 60 windows, and the ticks from the 15th on count."""
    table("46 ticks in a row, top 100, n = 12", "set", "median, CPU ms", "mean", "worst")
    for name, load in sets.items():
        events, runs = load(), []
        for _ in range(3):
            ticker = Ticker(Mining(window_length=SPAN // 60 // SECOND + 1, window_count=12, top=100, **PLAIN))
            ticker.add(events)
            list(ticker.advance(ticker.start(14)))
            times = []
            for number in range(15, 61):
                start = time.process_time()
                next(ticks := ticker.advance(ticker.start(number)))
                times.append(time.process_time() - start)
                list(ticks)
            runs.append(times)
        best = 1e3 * np.min(runs, axis=0)
        row(name, np.median(best), best.mean(), best.max())


def slide() -> None:
    table("The slide alone, with its freeing of names", "enters and leaves", "horizon", "CPU ms")
    for size, count in ((10**4, 10), (10**4, 1_000), (10**5, 10), (10**5, 100), (10**6, 10)):
        ticker, times = _filled([size] * (count + 1), count), []
        horizon = ticker.segments[None].horizon
        for number in range(count, count + 3):
            start = time.process_time()
            horizon.slide(number - count + 1, number)
            horizon.free_names()
            times.append(time.process_time() - start)
            horizon.add(events := window(size, number + 1), np.full(len(events), number + 1))
        row(size, size * count, 1e3 * min(times))


def traffic_drop() -> None:
    table("A tenfold drop in traffic, n = 1", "tick", "occurrences", "CPU ms")
    ticker = _filled([10**6] * 3, 1)
    for number, (label, size) in enumerate([("before", 10**6), ("the drop", 10**5), ("after", 10**5)], 3):
        start = time.process_time()
        next(ticks := ticker.advance(number * DAY))
        row(label, size, 1e3 * (time.process_time() - start))
        list(ticks)
        ticker.add(window(10**5, number))


def segments(count: int = 1_000) -> None:
    table("Small segments that tick together", "segments", "occurrences each", "ms for all, with JSON")
    events = clicks(count * 700, 30)
    owner = (events.customer % count).astype(np.int32)
    events = replace(events, segment_names=[f"s{n}" for n in range(count)], segment=owner)
    ticker = Ticker(Mining(window_length="7d", window_count=12, segment_field="shop"))
    ticker.mine_from = 11
    ticker.add(events)
    list(ticker.advance(ticker.start(13)))
    start = time.perf_counter()
    ticks = [tick.to_json() for tick in ticker.advance(ticker.start(14))]
    row(len(ticks), ticker.segments["s0"].horizon.occurrences, 1e3 * (time.perf_counter() - start))
