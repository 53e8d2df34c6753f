"""What the ranks find: nothing where there is nothing, habits where they are planted, and the known in public data."""

from dataclasses import replace

import numpy as np
import pytest

import seqtide
from oracle import columns
from ranks import brute
from ranks.shops import shop
from seqtide.files import read
from seqtide.ranks.budget import Budget
from seqtide.ranks.statistic import bar
from seqtide.settings import Mining
from seqtide.ticker.segment import whole_ticks
from shared import SHARED, needs_shared


def surprises(events, **settings):
    (tick,) = whole_ticks(events, Mining(rank="surprise", **settings))
    return tick


def test_shops_without_habits_seldom_list_anything():
    listing = [seed for seed in range(200) if surprises(shop(seed)).patterns]
    assert len(listing) <= 10


def test_planted_habits_are_found():
    habits = {"i10 → i11": [10, 11], "i20 → i21 → i22": [20, 21, 22]}
    for seed in range(10):
        # With only a few hundred customers, too few take three given steps.
        tick = surprises(shop(seed, habits.values(), customers=(1_000, 3_000)))
        assert {str(pattern) for pattern in tick.patterns} >= habits.keys(), seed


def test_heavy_customers_raise_lift_and_not_the_fair_ratio():
    rng = np.random.default_rng(0)
    visits = [(who, time) for who in range(3_000) for time in rng.integers(0, 10**6, 2 if who % 10 else 40)]
    events = columns([(f"c{who}", int(time), [f"i{rng.integers(40)}"]) for who, time in visits])
    (tick,) = whole_ticks(events, Mining(distinct=True, max_length=2))
    assert min(pattern.lift for pattern in tick.patterns) > 2
    # These are the luckiest 20 of 1,560 pairs, so they lie somewhat above 1.
    assert 1 < np.mean([pattern.observed / pattern.expected for pattern in tick.patterns]) < 1.3


def rows(tick, count):
    return [(str(p), p.observed, round(p.expected)) for p in tick.patterns if len(p.steps) == 2][:count]


@needs_shared
def test_online_retail():
    data, names = SHARED / "data/online_retail.parquet", SHARED / "files/online_retail_names.csv"
    assert str(seqtide.mine(data, top=1).patterns[0]) == "85123A → 85123A"
    tick = seqtide.mine(data, rank="surprise", item_map=names, max_length=2)
    assert rows(tick, 1) == [("JUMBO BAG VINTAGE DOILY → VINTAGE DOILY JUMBO BAG RED", 134, 39)]


@needs_shared
def test_sepsis():
    data = SHARED / "data/sepsis.csv.gz"
    assert str(seqtide.mine(data, top=1).patterns[0]) == "ER Registration → ER Triage"
    first, second = rows(seqtide.mine(data, rank="surprise"), 2)
    assert (first, second[0]) == (("IV Liquid → IV Antibiotics", 641, 120), "IV Antibiotics → Admission NC")


@needs_shared
@pytest.mark.parametrize("file", ["online_retail.parquet", "sepsis.csv.gz"])
def test_items_dealt_at_random_have_no_pair(file):
    events = read(SHARED / "data" / file, Mining(), print)
    events = replace(events, item=np.random.default_rng(0).permutation(events.item))
    tick = surprises(events, max_length=2)
    assert (tick.patterns, tick.complete) == ([], True)
    assert tick.note.startswith("Nothing stands out")


@pytest.mark.parametrize("top", [1, 2, 5])
def test_what_makes_a_target_rarer_is_listed_however_few_took_it(top, monkeypatch):
    """Two customers take a and b, then take much and never buy. The others are quick to buy."""
    monkeypatch.setattr("seqtide.ranks.rank._FIRST_BATCH", 1)
    monkeypatch.setattr("seqtide.ranks.rank._BATCH_GROWTH", 2)
    stuck = [(who, time, [item]) for who in "xy" for time, item in enumerate(["a", "b", *"c" * 300])]
    quick = [(who, time, [item]) for who in range(600) for time, item in enumerate(["cde"[who % 3], "buy"])]
    query = {"rank": "surprise", "ends_with": "buy", "top": top, "max_length": 3}
    (tick,) = whole_ticks(columns(stuck + quick), Mining(window_count=1, **query))
    assert brute.rows(tick) == brute.standing_out(stuck + quick, tick, query, 1, bar)
    assert top < 5 or "a → buy" in map(str, tick.patterns)


def process_log(cases=600):
    """Each case follows one of a few variants, so that every activity tells of the others."""
    rng = np.random.default_rng(0)
    variants = [rng.permutation(12)[:7] for _ in range(6)]
    return [
        (f"c{case}", case * 10 + step, [f"a{activity}"])
        for case in range(cases)
        for step, activity in enumerate(variants[case % 6 if case < cases // 2 else case % 3])
    ]


@pytest.mark.parametrize("rank", ["surprise", "trend"])
def test_a_list_that_the_budget_cut_is_marked_and_true_on_any_threads(rank, monkeypatch):
    monkeypatch.setattr("seqtide.ranks.budget._PART_WORK", 10_000)
    events, query = columns(process_log()), {"rank": rank, "top": 5_000}
    (whole,) = whole_ticks(events, Mining(**query))
    monkeypatch.setattr("seqtide.ranks.listing.Budget", lambda _, threads: Budget(400_000, threads))
    cut, *others = (next(whole_ticks(events, Mining(threads=threads, **query))) for threads in (1, 2, 5))
    assert (whole.complete, cut.complete, cut.exact_above) == (True, False, None)
    assert "--budget" in cut.note
    assert 0 < len(cut.patterns) < len(whole.patterns)
    assert all(row in brute.rows(whole) for row in brute.rows(cut))
    assert others == [cut, cut]


def test_ties_past_the_limit_are_cut_and_marked():
    events = [(f"c{n}", 1, ["a"]) for n in range(50)] + [(f"d{n}", 9, list("uvwxyz")) for n in range(50)]
    (tick,) = whole_ticks(columns(events), Mining(rank="trend", top=2, max_patterns=3))
    assert ([str(pattern) for pattern in tick.patterns], tick.complete) == (["a", "u", "v"], False)
    assert [pattern.rank for pattern in tick.patterns] == [1, 1, 1]
