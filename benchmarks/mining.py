"""A steady tick, and one answer from scratch, against the best peer on the same horizon."""

import importlib
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import peers
from common import cpu, geometric_mean, row, table
from shapes import SPAN

from seqtide.events import Events
from seqtide.patterns import Tick
from seqtide.settings import Mining, Query
from seqtide.ticker.segment import whole, whole_ticks
from seqtide.ticker.ticker import Ticker
from seqtide.units import SECOND, micros

TOPS = (100, 1_000)
Sets = dict[str, Callable[[], Events]]


def before_last_tick(events: Events, count: int, ticks: int = 1, **query: object) -> Ticker:
    """A ticker that has mined two full horizons. The events of so many more `ticks` wait to be merged."""
    length = SPAN // (count + 1 + ticks) // SECOND + 1
    ticker = Ticker(Mining.load({"window_length": length, "window_count": count, **query}))
    ticker.mine_from = count - 1
    ticker.add(events)
    list(ticker.advance(ticker.start(count + 1)))
    return ticker


def steady(events: Events, count: int, runs: int = 5, **query: object) -> tuple[float, Tick]:
    """The CPU seconds of the last tick, in which one window enters and one leaves, and that tick.

    Names are interned on arrival and freed after the tick is out, so neither counts; peers are given integers.
    """
    times = []
    for _ in range(runs):
        ticker, tick = before_last_tick(events, count, **query), None  # The last run's tick is freed first.
        start = time.process_time()
        tick = next(ticker.advance(ticker.start(count + 2)))
        times.append(time.process_time() - start)
    return min(times), tick


def horizon(events: Events, tick: Tick) -> Events:
    return dict(events.split((events.time >= micros(tick.start)).astype(np.int8)))[1]


def against_peers(title: str, sets: Sets, counts: tuple[int, ...], timeout: float) -> None:
    table(
        f"{title}: CPU ms",
        *("set", "n", "top", "best peer", "its time", "steady tick", "ratio", "from scratch", "ratio"),
    )
    ratios: tuple[list[float], list[float]] = [], []
    for name, count, top, events in _cases(sets, counts):
        seconds, tick = steady(events, count, top=top)
        inside = horizon(events, tick)
        scratch = cpu(lambda inside=inside, top=top: list(whole_ticks(inside, Query(top=top))), 3)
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


def against_prototype(sets: Sets, folder: Path) -> None:
    """Both start from integer arrays, with a floor of 0.9 of the threshold."""
    sys.path.insert(0, str(folder))
    prototype = importlib.import_module("miner")
    table("Mining against the prototype: CPU ms", "set", "top", "seqtide", "prototype", "ratio")
    for name, _, top, events in _cases(sets, (1,)):
        (segment,) = whole(events, Query(top=top))
        task = peers.problem(events, segment.tick(0, 1))
        rows, guess = prototype.rows_of(task.histories), task.threshold * 9 // 10
        ours = cpu(lambda segment=segment: segment.miner.mine(segment.horizon))
        theirs = cpu(
            lambda rows=rows, top=top, guess=guess: prototype.top_k(
                rows, rows[2].max() + 1, top, 5, guess=guess
            )
        )
        row(name, top, 1e3 * ours, 1e3 * theirs, theirs / ours)


def _cases(sets: Sets, counts: tuple[int, ...]) -> Iterator[tuple[str, int, int, Events]]:
    for name, load in sets.items():
        events = load()
        yield from ((name, count, top, events) for count in counts for top in TOPS)
