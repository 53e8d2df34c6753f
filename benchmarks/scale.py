"""How the cost of a tick depends on the horizon, its changes and the number of segments."""

import time
import tracemalloc
from dataclasses import replace
from itertools import chain
from math import inf
from unittest.mock import patch

import numpy as np
from common import row, table
from shapes import SPAN, clicks, window
from stopwatch import least, next_tick

from mining import Sets, before_last_tick
from seqtide.mining import miner
from seqtide.settings import Mining
from seqtide.ticker.ticker import Ticker
from seqtide.units import DAY, SECOND


def _filled(sizes: list[int], count: int, top: int = 100) -> Ticker:
    """A ticker that has been given a window of each size, and has closed all but the last."""
    ticker = Ticker(Mining(window_length="1d", window_count=count, top=top))
    ticker.mine_from = len(sizes) - 3
    for number, size in enumerate(sizes):
        list(ticker.advance(number * DAY))
        ticker.add(window(size, number))
    ticker.settle()
    return ticker


def growth(top: int, sizes: tuple[int, ...] = (10**6, 10**7, 10**8)) -> None:
    """Ticks on one thread and on two take turns."""
    parts, previous = ("slide", "histories", "layout", "search"), None
    table(
        f"Growth: top {top:,} of Zipf clicks, n = 12, in ms",
        *("occurrences", "tick", "growth", *parts, "wall on two threads", "bytes each", "during a tick"),
    )
    for size in sizes:
        ticker, runs = _filled([size // 12] * 14, 12, top), []
        for number in range(14, 24):
            with patch.object(miner, "TWO_THREADS", miner.TWO_THREADS if number % 2 else inf):
                runs.append(next_tick(ticks := ticker.advance(number * DAY)))
            list(ticks)
            ticker.add(window(size // 12, number))
            ticker.settle()
        alone, shared = least(runs[0::2]), least(runs[1::2])
        row(
            size,
            1e3 * alone["tick"],
            alone["tick"] / previous if previous else "",
            *(1e3 * alone[part] for part in parts),
            1e3 * shared["wall"],
            *_bytes_each(ticker, 24 * DAY),
        )
        previous = alone["tick"]


def memory(sets: Sets) -> None:
    table("Bytes for each occurrence, top 100, n = 12", "set", "between ticks", "during one")
    for name, load in sets.items():
        ticker = before_last_tick(load(), 12, top=100)
        row(name, *_bytes_each(ticker, ticker.start(14)))


def _bytes_each(ticker: Ticker, end: int) -> tuple[float, float]:
    """What the arrays take for each occurrence before the tick that ends at `end`, and at its peak."""
    ticker.settle()
    segment = ticker.segments[None]
    horizon, ledger, neighbours = segment.horizon, segment.miner._ledger, segment.miner._sieve._neighbours
    arrays = [*chain(*horizon.windows.values()), horizon.customers.count, horizon.items.count]
    arrays += [*ledger._variants, ledger._variant, ledger.kept, *(neighbours or ())]
    held, occurrences = sum(array.nbytes for array in arrays), horizon.occurrences
    tracemalloc.start()  # numpy and numba both report to it
    list(ticker.advance(end))
    extra = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return held / occurrences, (held + extra) / max(occurrences, horizon.occurrences)


def long_run(sets: Sets) -> None:
    """The sets are cut into 60 windows, and the ticks from the 15th on count."""
    table(
        "46 ticks in a row, top 100, n = 12",
        "set",
        "median, CPU ms",
        "mean",
        "worst",
        "ticks that read all windows",
    )
    for name, load in sets.items():
        events, runs = load(), []
        for _ in range(3):
            ticker = Ticker(Mining(window_length=SPAN // 60 // SECOND + 1, window_count=12, top=100))
            ticker.add(events)
            list(ticker.advance(ticker.start(14)))
            ledger, times, afresh = ticker.segments[None].miner._ledger, [], 0
            for number in range(15, 61):
                kept, start = ledger.kept, time.process_time()
                next(ticks := ticker.advance(ticker.start(number)))
                times.append(time.process_time() - start)
                afresh += ledger.kept is not kept
                list(ticks)
            runs.append(times)
        best = 1e3 * np.min(runs, axis=0)
        row(name, np.median(best), best.mean(), best.max(), afresh)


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
