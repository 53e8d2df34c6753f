import math
import random
import tracemalloc

import numpy as np
import pytest

import oracle
from oracle import columns, listed, triples
from seqtide.events import Events
from seqtide.files import read
from seqtide.mining.miner import Miner
from seqtide.reconcile.opinion import compare
from seqtide.settings import Fields, Mining, Query
from seqtide.ticker.segment import whole, whole_ticks
from seqtide.ticker.ticker import Ticker
from seqtide.units import SECOND
from shared import SHARED, cases, needs_shared


def mine(events, **query):
    return next(whole_ticks(columns(events), Query(**query)))


@pytest.mark.parametrize("case", cases("mining") + cases("queries") + cases("limits"))
def test_case(case):
    tick = mine(triples(case), **case["options"])
    assert tick.complete
    assert listed(tick) == case["patterns"]


def shoppers(rng, lengths, items, basket):
    weights = [rng.random() ** 2 + 0.02 for _ in items]
    return [
        (f"c{customer}", time, rng.choices(items, weights, k=rng.randint(1, basket)))
        for customer, length in enumerate(lengths)
        for time in rng.sample(range(2 * length), length)
    ]


def random_query(rng, items, max_length):
    query = {
        "max_length": max_length,
        "min_length": rng.randint(1, max_length),
        "min_support": rng.randint(1, 3),
    }
    for name in ("starts_with", "ends_with", "containing"):
        if rng.random() < 0.15:
            query[name] = rng.choice(items)
    if rng.random() < 0.15:
        query["exclude"] = rng.sample(items, 1)
    if rng.random() < 0.35:
        query["max_gap"] = rng.choice([0, 1, 2, 3, 5, 40, 150])
    if rng.random() < 0.2:
        query["max_span"] = rng.choice([0, 1, 3, 4, 6, 70, 130])
    return query | {
        name: True for name in ("consecutive", "distinct", "collapse_repeats") if rng.random() < 0.15
    }


def small(rng):
    items = list("abcdefg"[: rng.randint(2, 7)])
    events = shoppers(rng, [rng.randint(1, 5) for _ in range(rng.randint(2, 12))], items, rng.randint(1, 3))
    return events, random_query(rng, items, rng.randint(1, 4))


def around_a_word(rng):
    """Histories that just fit a word, or just do not. Rare items, among filler, decide the answer."""
    items, events = list("abcd"), []
    for customer in range(rng.randint(2, 7)):
        length = rng.choice([1, 5, 31, 62, 63, 64, 65, 127, 128, 129, rng.randint(66, 200)])
        edges = [t for t in (0, 1, 61, 62, 63, 64, 65, 126, 127, 128, length - 2, length - 1) if t < length]
        events += [(f"c{customer}", time, ["x"]) for time in range(length)]
        events += [(f"c{customer}", rng.choice(edges), [rng.choice(items)]) for _ in range(4)]
    return events, random_query(rng, items, rng.randint(2, 3))


def wide(rng):
    """Enough customers and rare items for sparse bitmaps."""
    items = [f"i{n}" for n in range(rng.choice([30, 300]))]
    lengths = [rng.randint(1, 5) for _ in range(500)]
    events = shoppers(rng, lengths, items + items[:3] * 20, rng.randint(1, 2))
    for customer in range(rng.randint(0, 3)):
        events += [
            (f"long{customer}", time, [rng.choice(items[:8])]) for time in range(rng.choice([64, 140]))
        ]
    return events, random_query(rng, items[:5], rng.randint(2, 3)) | {"min_support": rng.randint(2, 3)}


def cloned(rng, events):
    """Each history is that of several customers."""
    copies = {customer: rng.choice([1, 1, 2, 3, 5, 8]) for customer, _, _ in events}
    return [
        (f"{customer}-{n}", time, items) for customer, time, items in events for n in range(copies[customer])
    ]


def crowds(rng):
    events, query = (small if rng.random() < 0.9 else around_a_word)(rng)
    return cloned(rng, events), query


@pytest.mark.parametrize(("shape", "runs"), [(small, 600), (around_a_word, 120), (wide, 30), (crowds, 200)])
def test_equals_brute_force(shape, runs, divide):
    with_patterns = 0
    for seed in range(runs):
        rng = random.Random(seed)
        events, query = shape(rng)
        query["top"] = rng.choice([1, 2, 5, 20, 300])
        divide([1, 2, 7][seed % 3], len(events))
        tick = mine(events, max_patterns=100_000, **query)
        assert tick.complete
        assert listed(tick) == oracle.top_k(events, **query), (seed, query)
        with_patterns += bool(tick.patterns)
    assert with_patterns > runs / 3


@pytest.mark.parametrize("query", [{}, {"max_gap": 3}, {"containing": "i20"}])
def test_a_large_window_in_any_order_agrees_with_apriori_all(query):
    rng, size = np.random.default_rng(1), 200_000
    customer, time = rng.integers(0, 40_000, size, np.int32), rng.integers(0, 9, size) * SECOND
    names = [f"c{n}" for n in range(40_000)], [f"i{n}" for n in range(30)]
    events = Events(
        *names, customer, time, np.ones(size, np.int32), (30 * rng.random(size) ** 3).astype(np.int32)
    )
    (tick,) = whole_ticks(events, Query(top=40, **query))
    assert len(tick.patterns) >= 40
    assert compare(events, tick).agrees


def test_the_previous_threshold_changes_no_answer():
    for seed in range(60):
        events, query = small(random.Random(seed))
        (segment,) = whole(columns(events), Query())
        answers = []
        for threshold in (None, 1, 3, 10, 10**6):
            miner = Miner(Query(top=4, **query))
            miner.forecast.threshold = threshold
            found = miner.mine(segment.horizon)
            answers.append(found._replace(supports=found.supports.tolist()))
        assert answers == answers[:1] * 5


def assert_keeps_the_promise_of_an_incomplete_tick(tick, everything):
    found = listed(tick)
    assert all(pattern in everything for pattern in found)
    assert all(found.count(pattern) == 1 for pattern in found)
    above = [pattern for pattern in everything if pattern["support"] > tick.exact_above]
    assert found[: len(above)] == above


def test_a_cut_answer_is_an_exact_prefix_plus_proven_patterns():
    cut = salvaged = 0
    for seed in range(250):
        rng = random.Random(seed)
        items = list("abcdef")
        events = shoppers(rng, [rng.randint(4, 7) for _ in range(rng.randint(2, 4))], items, 2)
        events = cloned(rng, events) if seed % 3 == 0 else events
        query, top = random_query(rng, items, rng.randint(2, 4)), rng.randint(1, 3)
        tick = mine(events, top=top, max_patterns=top, **query)
        assert len(tick.patterns) <= top
        if tick.complete:
            assert listed(tick) == oracle.top_k(events, top, **query)
        else:
            assert_keeps_the_promise_of_an_incomplete_tick(tick, oracle.closed(events, **query))
            cut += 1
            salvaged += any(pattern.support == tick.exact_above for pattern in tick.patterns)
    assert cut > 50
    assert salvaged > 0.7 * cut


def test_a_spent_budget_is_reported():
    events = shoppers(random.Random(1), [14] * 200, list("abcdefghijkl"), 1)
    tick = mine(events, top=100_000, max_length=4, budget=1)
    assert not tick.complete
    assert "--budget" in tick.note
    assert len(tick.patterns) > 20
    assert_keeps_the_promise_of_an_incomplete_tick(tick, oracle.closed(events, max_length=4))


@pytest.mark.parametrize(("max_length", "steps"), [(5, 5), (40, 30)])
def test_a_wizard_that_everyone_follows_lists_something(max_length, steps):
    events = [(f"c{c}", page, [f"page{page:02}"]) for c in range(50) for page in range(30)]
    tick = mine(events, max_length=max_length, budget=200)
    assert (tick.complete, tick.exact_above) == (False, 50)
    assert tick.patterns
    for pattern in tick.patterns:
        assert (pattern.support, len(pattern.steps)) == (50, steps)
        assert pattern.steps == sorted(pattern.steps)


def test_thousands_of_ties_with_the_same_supporters_fit_a_small_budget():
    events = [(customer, page, [f"page{page:02}"]) for customer in "xy" for page in range(18)]
    tick = mine(events, max_patterns=10_000, budget=30)
    assert (tick.complete, len(tick.patterns)) == (True, math.comb(18, 5))


def test_an_answer_with_fewer_than_k_patterns_is_expected_again():
    events = [(f"c{n}", time, [item]) for n in range(500) for time, item in enumerate("ab")]
    (segment,) = whole(columns(events), Query())
    for _ in range(3):
        assert segment.miner.mine(segment.horizon).steps == [[["a"], ["b"]]]
        assert segment.miner.forecast.threshold == 2


def test_a_wide_sparse_window_is_exact():
    # 100,000 items reach the threshold; a table of their pairs would take 40 GB.
    events = [(f"c{n}", 0, [f"i{n // 2}"]) for n in range(200_000)]
    events += [(f"c{n}", 1, [f"i{(n // 2 + 1 + n % 2) % 100_000}"]) for n in range(200_000)]
    events += [("c0", 2, ["z"]), ("c1", 2, ["z"])]
    tick = mine(events)
    assert tick.complete
    assert listed(tick) == [{"steps": [["i0"], ["z"]], "support": 2}]
    (segment,) = whole(columns(events), Query())
    tracemalloc.start()
    segment.miner.mine(segment.horizon)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 950 * 100_000


def test_an_empty_answer_says_why():
    events = [("ann", 1, ["a"]), ("ann", 2, ["b"]), ("bob", 1, ["a"])]
    assert mine(events).note.startswith("1 of 2 customers have 2 or more transactions")
    assert mine(events, ends_with="tea").note.startswith("No transaction holds 'tea'; check --ends-with.")


def test_one_budget_bounds_all_the_searches_of_a_tick():
    # Few patterns end with the rare item above each floor, so the floor comes down again and again.
    rng = random.Random(3)
    events = shoppers(rng, [12] * 40, [f"i{n}" for n in range(60)], 6)
    events += [(f"c{n}", 99, ["rare"]) for n in range(15)]
    (segment,) = whole(columns(events), Query())
    for budget in (1, 5, 25):
        miner = Miner(Query(top=100_000, ends_with="rare", budget=budget))
        miner.forecast.threshold = 15
        found = miner.mine(segment.horizon)
        assert found.exact_above
        assert 0.75 * budget < miner.work / 10**6 < 1.1 * budget + 0.2


@needs_shared
def test_a_rare_last_item_in_online_retail_stays_within_the_budget():
    events = read(SHARED / "data/online_retail.parquet", Fields(), print)
    ticker = Ticker(Mining(window_length="7d", top=1_000, ends_with="21619", budget=20, ratios=0))
    spent = [ticker.segments[None].miner.work for _ in ticker.replay(events)]
    assert 10**7 < max(spent) < 2.2 * 10**7


def test_hostile_baskets_that_two_customers_share_are_one_pattern():
    basket = [f"i{n}" for n in range(1_500)]
    tick = mine([(customer, time, basket) for customer in "xy" for time in (0, 1)], budget=100)
    assert (tick.complete, listed(tick)) == (True, [{"steps": [sorted(basket)] * 2, "support": 2}])


def test_distinct_items_of_a_shared_basket_are_added_at_once():
    steps = [[f"{letter}{n:02}" for n in range(80)] for letter in "ab"]
    tick = mine(
        [(customer, *step) for customer in "xy" for step in enumerate(steps)], distinct=True, budget=10
    )
    assert (tick.complete, listed(tick)) == (True, [{"steps": steps, "support": 2}])


@pytest.mark.parametrize(
    "query", [{"top": 50}, {"top": 10_000, "max_length": 4, "budget": 2}], ids=["complete", "cut"]
)
def test_no_tick_depends_on_the_threads(query, divide):
    rng = random.Random(5)
    events = [
        (c, int(c[1:]) + time, items) for c, time, items in shoppers(rng, [9] * 400, list("abcdefghij"), 2)
    ]
    divide(7, 3_000)
    runs = [
        [
            tick.to_json()
            for tick in Ticker(Mining(window_length=40, window_count=8, threads=threads, **query)).replay(
                columns(events)
            )
        ]
        for threads in (1, 2, 5)
    ]
    assert runs[0] == runs[1] == runs[2]
    assert any('"complete":false' in tick for tick in runs[0]) == ("budget" in query)


def test_a_sample_of_the_customers_changes_no_answer(monkeypatch):
    for seed in range(6):
        rng = random.Random(seed)
        events = shoppers(rng, [6] * 1_500, [f"i{n}" for n in range(60)], 1)
        expected = listed(mine(events, top=5 + seed))
        with monkeypatch.context() as patched:
            patched.setattr("seqtide.mining.job.SAMPLED_FROM", 0)
            assert listed(mine(events, top=5 + seed)) == expected
