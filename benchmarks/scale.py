"""How the cost of a tick depends on the horizon, the query and the number of segments."""

import time
import tracemalloc
from dataclasses import replace

import numpy as np
from common import cpu, row, table
from shapes import clicks, window

from mining import TOPS, Sets, steady
from seqtide.settings import Mining, Query
from seqtide.ticker.measures import Trend
from seqtide.ticker.segment import whole
from seqtide.ticker.ticker import Ticker
from seqtide.units import DAY


def _filled(sizes: list[int], count: int) -> Ticker:
    """A ticker that has been given a window of each size, and has closed all but the last."""
    ticker = Ticker(Mining(window_length="1d", window_count=count, top=100))
    ticker.mine_from = len(sizes) - 3
    for number, size in enumerate(sizes):
        list(ticker.advance(number * DAY))
        ticker.add(window(size, number))
    ticker.settle()
    return ticker


def growth(sizes: tuple[int, ...] = (10**6, 10**7, 10**8)) -> None:
    table(
        "Growth: top 100 of Zipf clicks, n = 12",
        *(
            "occurrences",
            "tick, CPU ms",
            "growth",
            "tick, wall ms",
            "bytes each, between ticks",
            "during one",
        ),
    )
    previous = None
    for size in sizes:
        ticker, times = _filled([size // 12] * 14, 12), []
        for number in range(14, 17):
            cpu_start, start = time.process_time(), time.perf_counter()
            next(ticks := ticker.advance(number * DAY))
            times.append((time.process_time() - cpu_start, time.perf_counter() - start))
            list(ticks)
            ticker.add(window(size // 12, number))
        horizon = ticker.segments[None].horizon
        held = sum(column.nbytes for own in horizon.windows.values() for column in own)
        held += horizon.customers.count.nbytes + horizon.items.count.nbytes
        tracemalloc.start()  # numpy and numba both report to it
        list(ticker.advance(17 * DAY))
        extra = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        seconds, wall = map(min, zip(*times, strict=True))
        each = held / horizon.occurrences, (held + extra) / horizon.occurrences
        row(size, 1e3 * seconds, seconds / previous if previous else "", 1e3 * wall, *each)
        previous = seconds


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


def questions(sets: Sets) -> None:
    """The gap is three times the median between a customer's transactions; the rare item has the 1,000th TC."""
    table(
        "Queries against the plain one, n = 12",
        *(
            "set",
            "top",
            "plain, CPU ms",
            "ratio with a gap limit",
            "ratio containing a rare item",
            "measures, of the rest",
        ),
    )
    for name, load in sets.items():
        events = load()
        ordered = np.lexsort((events.time, events.customer))
        gaps = np.diff(events.time[ordered])[np.diff(events.customer[ordered]) == 0]
        gap = f"{int(3 * np.median(gaps[gaps > 0]))}us"
        rare = events.item_names[np.argsort(-np.bincount(events.item))[:1000][-1]]
        for top in TOPS:
            plain, tick = steady(events, 12, 3, top=top)
            answer, trend = next(whole(events, Query(top=top))), Trend()
            found = answer.miner.mine(answer.horizon)
            measures = cpu(
                lambda trend=trend, found=found, tick=tick: trend.measure(found, tick.customers, True)
            )
            others = (
                steady(events, 12, 3, top=top, **query)[0]
                for query in ({"max_gap": gap}, {"containing": rare})
            )
            row(
                name,
                top,
                1e3 * plain,
                *(f"{seconds / plain:.2f}" for seconds in others),
                f"{measures / (plain - measures):.0%}",
            )
