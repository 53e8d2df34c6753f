"""What a gap limit, a rare item in a filter, and the measures add to a tick."""

import gc
import time
from collections import Counter
from functools import partial
from statistics import fmean

import numpy as np
from common import cpu, row, table
from stopwatch import least, next_tick

from mining import Sets, before_last_tick
from seqtide.events import Events
from seqtide.patterns import Pattern, Tick
from seqtide.settings import Query
from seqtide.ticker.segment import whole_ticks

FILTERS = ("starts_with", "ends_with", "containing")
GAPS = (1, 3, 10, 30)
"""In medians of the time between a customer's transactions."""
TOPS = (20, 100, 1_000)
TICKS = 5


def parts(events: Events, queries: list[dict[str, object]]) -> list[dict[str, float]]:
    """For each query the mean of TICKS in a row, each the least of three runs. The queries take turns."""

    def in_a_row(query: dict[str, object]) -> list[Counter[str]]:
        ticker = before_last_tick(events, 12, TICKS, **query)
        spent = []
        gc.disable()  # The commands collect rarely.
        for number in range(14, 14 + TICKS):
            spent.append(next_tick(ticks := ticker.advance(ticker.start(number))))
            list(ticks)  # Names are freed after the tick is out.
        gc.enable()
        return spent

    rounds = [[in_a_row(query) for query in queries] for _ in range(3)]
    best = [[least(list(tick)) for tick in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True)]
    return [{name: fmean(tick[name] for tick in ticks) for name in ticks[0]} for ticks in best]


def measures(spent: dict[str, float]) -> str:
    """What they add to a tick whose patterns have only their steps and support."""
    blanks, times = [None] * int(spent["patterns"]), []
    for _ in range(5):
        start = time.process_time()
        patterns = list(map(Pattern, blanks, blanks))
        times.append(time.process_time() - start)
        del patterns
    added = spent["measures"] - min(times)
    return f"{added / (spent['tick'] - added):.0%}"


def questions(events: Events) -> list[dict[str, object]]:
    """The plain query, one for each of GAPS, and one for each of FILTERS.

    The rare item is the 1,000th by TC or, if that comes earlier, the last that 20 transactions hold.
    """
    ordered = np.lexsort((events.time, events.customer))
    gaps = np.diff(events.time[ordered])[np.diff(events.customer[ordered]) == 0]
    median, tc = int(np.median(gaps[gaps > 0])), np.bincount(events.item)
    rare = events.item_names[np.argsort(-tc)[: min(1_000, (tc >= 20).sum())][-1]]
    return [{}, *({"max_gap": f"{gap * median}us"} for gap in GAPS), *({name: rare} for name in FILTERS)]


def from_scratch(sets: Sets) -> None:
    table(
        "From scratch, top 20: ratios to the plain query",
        "set",
        "plain, CPU ms",
        *(f"gap of {gap}" for gap in GAPS),
        *FILTERS,
    )
    for name, load in sets.items():
        events = load()
        plain, *others = (cpu(partial(answer, events, query), 5) for query in questions(events))
        row(name, 1e3 * plain, *(f"{own / plain:.1f}" for own in others))


def answer(events: Events, query: dict[str, object]) -> list[Tick]:
    return list(whole_ticks(events, Query.load(query)))


def steady(sets: Sets) -> None:
    table(
        "Ratios to the plain query, n = 12",
        *("set", "top", "plain: search, tick, CPU ms", "measures", f"gap of {', '.join(map(str, GAPS))}"),
        *(f"{name}: search, tick (patterns, measures)" for name in FILTERS),
    )
    for name, load in sets.items():
        events = load()
        queries = questions(events)
        for top in TOPS:
            plain, *others = parts(events, [{"top": top, **query} for query in queries])
            limited, filtered = others[: len(GAPS)], others[len(GAPS) :]
            row(
                name,
                top,
                f"{1e3 * plain['search']:.2f}, {1e3 * plain['tick']:.1f}",
                measures(plain),
                ", ".join(f"{own['tick'] / plain['tick']:.1f}" for own in limited),
                *(
                    f"{own['search'] / plain['search']:.2f}, {own['tick'] / plain['tick']:.1f}"
                    f" ({own['patterns']:,.0f}, {measures(own)})"
                    for own in filtered
                ),
            )
