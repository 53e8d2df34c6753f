"""Ruling items out by their neighbours must never change an answer."""

import random
from collections import Counter

import numpy as np
import pytest

import oracle
from mining.test_ledger import LENGTH, slides, within
from oracle import columns, listed
from seqtide.mining import miner, neighbours, sieve
from seqtide.settings import Mining, Query
from seqtide.ticker.segment import whole_ticks
from seqtide.ticker.ticker import Ticker


@pytest.fixture
def always(monkeypatch):
    """Sift at every chance, however small the horizon."""
    recount = sieve.recount
    monkeypatch.setattr(neighbours, "LEAST_TC", 1)
    monkeypatch.setattr(sieve, "promising", lambda *_: True)
    monkeypatch.setattr(sieve, "recount", lambda *args: 0 * recount(*args))


@pytest.fixture
def searched(monkeypatch):
    """The number of items in each search."""
    seen, plant = [], miner.plant
    monkeypatch.setattr(miner, "plant", lambda items, *rest: seen.append(items) or plant(items, *rest))
    return seen


def naive_counts(events, ids, kept, table, max_gap):
    counts = Counter()
    for history in oracle.histories(events).values():
        baskets = [(time, [ids[name] for name in basket if kept[ids[name]]]) for time, basket in history]
        for time, basket in baskets:
            for side, way in enumerate((-1, 1)):
                near = {
                    table.group[y]
                    for then, other in baskets
                    if 0 < way * (then - time) <= max_gap
                    for y in other
                }
                counts.update((side, table.row[x], group) for x in basket for group in near)
    return counts


@pytest.mark.parametrize("gap", [{}, {"max_gap": 2}, {"max_gap": 25}])
def test_counts_and_ticks_equal_brute_force_as_windows_slide(gap, always):
    compared = 0
    for seed in range(10):
        rng = random.Random(seed)
        scripts = [[rng.sample("abcdefgh", rng.choice([1, 1, 2])) for _ in range(n)] for n in (1, 1, 2, 3, 4)]
        query = {"top": rng.choice([1, 4, 30]), "max_length": 2 + seed % 2} | gap
        query |= rng.choice([{}, {}, {"exclude": ["a"]}])
        for segment, tick, events in slides(rng, scripts, query):
            assert listed(tick) == oracle.top_k(events, **query), (seed, tick.end)
            if table := segment.miner._sieve._neighbours:
                ids, kept = segment.horizon.items.ids, segment.miner._ledger.kept
                expected = naive_counts(events, ids, kept, table, gap.get("max_gap", 10**9))
                assert {tuple(at): table.counts[tuple(at)] for at in np.argwhere(table.counts)} == expected
                compared += 1
    assert compared > 100


def test_a_count_that_wraps_around_rules_nothing_out(always):
    events = [(f"c{n}", time, [item]) for n in range(2**16 + 1) for time, item in enumerate("ab")]
    events += [(f"d{n}", time, [item]) for n in range(9) for time, item in enumerate("cd")]
    ticker = Ticker(Mining(window_length=LENGTH, top=1))
    ticks = list(ticker.replay(columns([*events, ("e", LENGTH, ["e"]), ("e", 2 * LENGTH, ["e"])])))
    assert ticker.segments[None].miner._sieve._neighbours
    assert [listed(tick) for tick in ticks] == [[{"steps": [["a"], ["b"]], "support": 2**16 + 1}]] * 3


def visits(rng, number, paired):
    """200 items of equal TC. Each of the first `paired` is followed by the same other one."""
    events = []
    for customer in range(4_000):
        first = rng.randrange(100)
        second = first + 100 if first < paired else rng.randrange(100, 200)
        events += [
            (f"c{number}-{customer}", LENGTH * number + n, [f"i{x}"]) for n, x in enumerate((first, second))
        ]
    return events


@pytest.mark.parametrize(("paired", "pays"), [(8, True), (100, False)])
def test_it_is_used_while_it_keeps_items_out(paired, pays, searched):
    rng, events, used = random.Random(1), [], []
    ticker = Ticker(Mining(window_length=LENGTH, window_count=10, top=5))
    for number in range(30):
        events += (new := visits(rng, number, paired))
        ticker.add(columns(new))
        (tick,) = ticker.advance(ticker.start(number + 1))
        used.append(bool(ticker.segments[None].miner._sieve._neighbours))
    assert (any(used), used[-1], searched[-1] < 30) == (True, pays, pays)
    assert listed(tick) == listed(next(whole_ticks(columns(within(tick, events)), Query(top=5))))


def test_new_items_may_wait_while_an_empty_window_closes(always):
    ticker = Ticker(Mining(window_length=LENGTH))
    ticker.add(columns([(customer, time, [item]) for customer in "xy" for time, item in enumerate("ab")]))
    ticks = list(ticker.advance(ticker.start(2)))
    ticker.add(columns([("z", 4 * LENGTH, list("cdefgh"))]))
    ticks += ticker.advance(ticker.start(5))
    assert [listed(tick) for tick in ticks] == [[{"steps": [["a"], ["b"]], "support": 2}]] * 5
