"""A steady tick, and one answer from scratch, against the best peer on the same horizon."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from statistics import fmean

import numpy as np
import peers
from common import cpu, geometric_mean, row, table
from shapes import SPAN

from seqtide.events import Events, concatenate
from seqtide.patterns import Tick
from seqtide.settings import Mining
from seqtide.ticker.segment import whole_ticks
from seqtide.ticker.ticker import Ticker
from seqtide.units import SECOND, micros

TOPS = (100, 1_000)
TICKS = 20
PLAIN = {"threads": 1, "ratios": 0}
"""The peers have one thread, and compare nothing with chance."""
Sets = dict[str, Callable[[], Events]]


def before_ticks(events: Events, count: int, ticks: int, **query: object) -> Ticker:
    """A ticker that has mined two full horizons. The events of so many more `ticks` wait to be merged.

    A horizon has all but two windows of the data. When the data ends, it begins again.
    """
    length = SPAN // (count + 2) // SECOND + 1
    ticker = Ticker(Mining.load({"window_length": length, "window_count": count, **PLAIN, **query}))
    ticker.mine_from = count - 1
    laps = range(0, ticker.start(count + 1 + ticks), ticker.start(count + 2))
    ticker.add(concatenate([replace(events, time=events.time + lap) for lap in laps]))
    list(ticker.advance(ticker.start(count + 1)))
    return ticker


def steady(
    events: Events, count: int, ticks: int = TICKS, runs: int = 2, **query: object
) -> tuple[list[float], Tick]:
    """The CPU seconds of so many ticks in a row, each the least of several runs, and the first tick.

    Names are interned on arrival and freed after the tick is out, so neither counts; peers are given integers.
    """
    times, first = np.empty((runs, ticks)), None
    for run in range(runs):
        ticker = before_ticks(events, count, ticks, **query)
        for number in range(ticks):
            start = time.process_time()
            tick = next(rest := ticker.advance(ticker.start(count + 2 + number)))
            times[run, number], first = time.process_time() - start, first or tick
            list(rest)
    return times.min(axis=0).tolist(), first


def horizon(events: Events, tick: Tick) -> Events:
    return dict(events.split((events.time >= micros(tick.start)).astype(np.int8)))[1]


def against_peers(title: str, sets: Sets, counts: tuple[int, ...], timeout: float) -> None:
    table(
        f"{title}: CPU ms",
        *("set", "n", "top", "best peer", "its time", "steady tick", "ratio", "from scratch", "ratio"),
    )
    ratios: tuple[list[float], list[float]] = [], []
    for name, count, top, events in _cases(sets, counts):
        times, tick = steady(events, count, top=top)
        seconds, inside = fmean(times), horizon(events, tick)
        scratch = cpu(lambda inside=inside, top=top: list(whole_ticks(inside, Mining(top=top, **PLAIN))), 3)
        peer = peers.best(peers.problem(inside, tick), tick, timeout) if tick.complete else None
        if peer is None:
            row(
                name,
                count,
                top,
                "none ended" if tick.complete else "tick incomplete",
                "",
                1e3 * seconds,
                "",
                1e3 * scratch,
                "",
            )
            continue
        row(
            name,
            count,
            top,
            peer.name,
            1e3 * peer.seconds,
            1e3 * seconds,
            peer.seconds / seconds,
            1e3 * scratch,
            peer.seconds / scratch,
        )
        ratios[0].append(peer.seconds / seconds)
        ratios[1].append(peer.seconds / scratch)
    row("geometric mean", *[""] * 5, geometric_mean(ratios[0]), "", geometric_mean(ratios[1]))


def _cases(sets: Sets, counts: tuple[int, ...]) -> Iterator[tuple[str, int, int, Events]]:
    for name, load in sets.items():
        events = load()
        yield from ((name, count, top, events) for count in counts for top in TOPS)
