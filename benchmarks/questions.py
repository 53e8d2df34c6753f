"""What a filter, or a limit on a match, does to the cost of a tick."""

from collections.abc import Callable
from functools import partial
from statistics import fmean

import numpy as np
from common import cpu, geometric_mean, row, table

import mining
from mining import PLAIN, Sets
from seqtide.events import Events
from seqtide.settings import Mining
from seqtide.ticker.segment import whole_ticks

TOP = 100
NAMES = (
    "starts_with",
    "ends_with",
    "containing",
    "max_gap",
    "max_span",
    "consecutive",
    "distinct",
    "collapse_repeats",
)


def questions(events: Events) -> list[dict[str, object]]:
    """One for each of NAMES. The gap is 3, and the span 10, times the median between a customer's transactions.

    A filter's item is rare: the 1,000th by TC or, if that comes earlier, the last that 20 transactions hold.
    """
    ordered = np.lexsort((events.time, events.customer))
    gaps = np.diff(events.time[ordered])[np.diff(events.customer[ordered]) == 0]
    median, tc = int(np.median(gaps[gaps > 0])), np.bincount(events.item)
    rare = events.item_names[np.argsort(-tc)[: min(1_000, (tc >= 20).sum())][-1]]
    values = rare, rare, rare, f"{3 * median}us", f"{10 * median}us", True, True, True
    return [{name: value} for name, value in zip(NAMES, values, strict=True)]


def steady(sets: Sets) -> None:
    def seconds(events: Events, query: dict[str, object]) -> float:
        return fmean(mining.steady(events, 12, ticks=8, runs=1, top=TOP, **query)[0])

    _against_plain("A steady tick, n = 12", sets, seconds)


def from_scratch(sets: Sets) -> None:
    def answer(events: Events, query: dict[str, object]) -> object:
        return list(whole_ticks(events, Mining.load({"top": TOP, **PLAIN, **query})))

    _against_plain("From scratch", sets, lambda events, query: cpu(partial(answer, events, query), 2))


def _against_plain(title: str, sets: Sets, seconds: Callable[[Events, dict[str, object]], float]) -> None:
    table(f"{title}, top {TOP}: ratios to the plain query", "set", "plain, CPU ms", *NAMES)
    ratios = []
    for name, load in sets.items():
        events = load()
        plain = seconds(events, {})
        ratios.append([seconds(events, query) / plain for query in questions(events)])
        row(name, 1e3 * plain, *ratios[-1])
    row("geometric mean", "", *map(geometric_mean, zip(*ratios, strict=True)))
