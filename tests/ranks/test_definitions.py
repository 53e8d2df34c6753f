"""Every rank under every limit, against brute force."""

import json
from itertools import product
from pathlib import Path
from random import Random

import pytest

import seqtide
from oracle import columns
from ranks import brute
from ranks.inputs import LIMITS, RANKS, low_bar, name, visits
from seqtide.settings import Limits, Mining
from seqtide.ticker.segment import Snapshot, whole_ticks
from seqtide.units import micros
from seqtide.window.horizon import Horizon
from shared import cases

EVENTS = Path(__file__).parents[1] / "cases" / "ranks-events.jsonl"
FILTERS = [
    {},
    {},
    {"ends_with": "c"},
    {"starts_with": "b"},
    {"containing": "d", "min_length": 3},
    {"top": 3},
    {"top": 1},
    {},
]


@pytest.mark.parametrize("case", cases("ranks"))
def test_cases(case):
    tick = seqtide.mine(EVENTS, **case["options"])
    published = json.loads(tick.to_json())["patterns"]
    assert [{key: pattern[key] for key in case["patterns"][0]} for pattern in published] == case["patterns"]
    assert tick.complete


@pytest.mark.parametrize(("rank", "limits"), list(product(RANKS, LIMITS)), ids=name)
def test_a_whole_file(rank, limits, lenient, monkeypatch):
    lengths = set()
    for seed, filters in enumerate(FILTERS):
        rng = Random(f"{seed}{rank}{limits}")
        events, windows = visits(rng), rng.choice([2, 3, 5, 100])
        query = {"top": 500, "max_length": 4, "min_support": rng.choice([1, 2, 4])} | rank | limits | filters
        with monkeypatch.context() as small:
            if seed % 2:
                small.setattr("seqtide.ranks.tables.MOST_CELLS", 2 * windows)
                small.setattr("seqtide.ranks.chance.MOST_CELLS", 30 * windows)
                small.setattr("seqtide.ranks.budget._PART_WORK", 1_000)
                small.setattr("seqtide.ranks.rank._FIRST_BATCH", 1)
            (tick,) = whole_ticks(
                columns(events), Mining(window_count=windows, threads=1 + seed % 3, **query)
            )
        assert tick.complete
        assert brute.rows(tick) == brute.standing_out(events, tick, query, windows, low_bar), seed
        lengths |= {len(pattern.steps) for pattern in tick.patterns}
    assert max(lengths) >= (3 if rank["rank"] == "surprise" or not limits else 2)


@pytest.mark.parametrize("limits", LIMITS, ids=name)
def test_the_fair_ratio_of_any_pattern(limits, monkeypatch):
    """Itemsets and repeats too, in a list by support and as what comes next."""
    monkeypatch.setattr("seqtide.ranks.ratios._PIECE", 30)
    events = visits(Random(str(limits)))
    (tick,) = whole_ticks(
        columns(events), Mining(top=150, ratios=120, max_length=3, window_count=4, **limits)
    )
    group, _ = brute.everyone(events, tick, limits, 4)

    def chance(steps):
        _, expected, observed = group.chance(brute.as_steps(steps))
        return (observed, brute.near(expected)) if expected else (None, None)

    wanted = [chance(p.steps) if at < 120 else (None, None) for at, p in enumerate(tick.patterns)]
    assert [(pattern.observed, pattern.expected) for pattern in tick.patterns] == wanted
    assert any(observed for observed, _ in wanted)
    assert all((pattern.lift is None) == group.limited for pattern in tick.patterns)

    snapshot = Snapshot(None, micros(tick.start), micros(tick.end), Horizon.of(columns(events)), 4)
    chances = snapshot.chances(Limits(**limits))
    for lead_in in [["b"]], [["b"], ["c"]], [["b", "c"], ["d"]], [["c"], ["c"]]:
        rows = zip(snapshot.horizon.items.names, *chances.next(lead_in), strict=True)
        found = {item: (observed, round(expected, 6)) for item, observed, expected, _ in rows if expected}
        following = [item for item in "abcdef" if chance([*lead_in, [item]])[0]]
        assert found == {item: chance([*lead_in, [item]]) for item in {*found, *following}}
    assert chances.of([[["b"]], [["b"], ["nonesuch"]]]) == [None, None]


@pytest.mark.parametrize("limits", LIMITS, ids=name)
def test_tracked_patterns_are_counted_frequent_or_not(limits):
    events = visits(Random(str(limits)))
    track = ["b -> c -> d", "a + b -> b", "c", "b -> nonesuch -> c", "f -> e -> d -> c -> b -> a"]
    (tick,) = whole_ticks(columns(events), Mining(track=track, top=1, min_support=20, **limits))
    group, _ = brute.everyone(events, tick, limits, 12)
    assert [str(own) for own in tick.tracked] == [steps.replace("->", "→") for steps in track]
    funnels = [group.funnel(brute.as_steps(own.steps)) for own in tick.tracked]
    assert [(own.funnel, own.support) for own in tick.tracked] == [(own, own[-1]) for own in funnels]
    assert "No transaction holds 'nonesuch'; check --track." in tick.note
