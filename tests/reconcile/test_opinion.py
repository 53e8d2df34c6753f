import json
from dataclasses import replace
from random import Random

import numpy as np
import polars as pl
import pytest

from apriori.brute import (
    admitted_and_closed,
    events_of,
    histories,
    random_rows,
    rows_of,
    supporters_under,
    transactions,
)
from seqtide.errors import UncheckedError
from seqtide.events import Events
from seqtide.patterns import Pattern, Tick, Tracked
from seqtide.reconcile.opinion import compare
from seqtide.reconcile.report import Extra, Miscounted, Misstated
from seqtide.settings import Candidates, Query
from seqtide.units import SECOND, moment
from shared import SHARED, cases, needs_shared

SHOP = histories("a b c", "a b c", "a b", "a c", "xy z", "xy z", "a")
"""Its closed patterns: a → b and a → c at 3, a → b → c and x + y → z at 2."""


def tick_of(rows, query, patterns, **fields):
    keys = transactions(rows)
    totals = {"customers": len({customer for customer, _ in keys}), "transactions": len(keys)}
    return Tick(
        start=moment(0), end=moment(2**31 * SECOND), query=query, patterns=patterns, **totals | fields
    )


def honest(rows, query):
    _, closed = admitted_and_closed(rows, query)
    top = [pattern for pattern in closed if pattern["support"] >= closed[: query.top][-1]["support"]]
    who = supporters_under(rows, query)

    def funnel(steps):
        return [len(who[tuple(map(tuple, steps[: at + 1]))]) for at in range(len(steps))]

    patterns = [pattern | {"funnel": funnel(pattern["steps"])} for pattern in top]
    tracked = [Tracked(steps, funnel(steps)[-1], funnel(steps)) for steps in query.track]
    return tick_of(rows, query, patterns, tracked=tracked or None)


def relisted(tick, patterns, **fields):
    ordered = sorted(patterns, key=lambda pattern: (-pattern.support, pattern.steps))
    return tick.model_copy(update={"patterns": ordered, **fields})


def pattern(steps, support):
    return Pattern(steps=[list(step) for step in steps.split()], support=support)


def random_query(random, rows):
    items = sorted({item for _, _, basket in rows for item in basket}) or ["a"]
    filters = ("starts_with", "ends_with", "containing", "exclude")
    return Query(
        top=random.choice([1, 3, 8, 50]),
        min_length=random.randint(1, 2),
        max_length=random.randint(2, 4),
        min_support=random.choice([1, 2, 2]),
        max_gap=random.choice([None, None, 1, 2, 3]),
        max_span=random.choice([None, None, 2, 4]),
        track=[[[item] for item in random.choices(items, k=2)]],
        **{name: random.random() < 0.3 for name in ("consecutive", "distinct", "collapse_repeats")},
        **{name: random.choice(items) for name in filters if random.random() < 0.15},
    )


def assert_forgeries_fail(events, tick, positions):
    for at in positions:
        victim, others = tick.patterns[at], [p for p in tick.patterns if p is not tick.patterns[at]]
        assert replace(victim, funnel=None) in compare(events, relisted(tick, others)).missing
        for wrong in (victim.support - 1, victim.support + 1):
            found = compare(events, relisted(tick, [*others, Pattern(steps=victim.steps, support=wrong)]))
            assert found.miscounted == [Miscounted(steps=victim.steps, support=wrong, counted=victim.support)]
            assert not (found.agrees or found.missing or found.extra)


@pytest.mark.parametrize("case", cases("mining") + cases("queries") + cases("limits"))
def test_the_cases_pass(case):
    rows = rows_of(case)
    assert compare(events_of(rows), tick_of(rows, Query(**case["options"]), case["patterns"])).agrees


@pytest.mark.parametrize("seed", range(200))
def test_brute_force_passes_and_its_forgeries_fail(seed):
    random = Random(seed)
    rows = random_rows(random)
    events, tick = events_of(rows), honest(rows, random_query(random, rows))
    assert compare(events, tick).agrees
    assert_forgeries_fail(events, tick, (0, -1) if tick.patterns else ())


@pytest.mark.parametrize("seed", range(200))
def test_an_incomplete_tick_may_list_exactly_the_closed_patterns(seed):
    random = Random(seed)
    rows = random_rows(random)
    query = random_query(random, rows).model_copy(update={"top": 10_000})
    admitted, closed = admitted_and_closed(rows, query)
    exact_above = random.randint(1, 5)
    high, low = ([p for p in admitted if (p["support"] > exact_above) is side] for side in (True, False))
    listing = [p for p in high if p in closed] + [low[at] for at in range(0, len(low), len(low) // 60 + 1)]
    found = compare(events_of(rows), tick_of(rows, query, listing, complete=False, exact_above=exact_above))
    assert found.extra == [Extra(**p, reason="not closed") for p in listing if p not in closed]
    assert not (found.missing or found.miscounted)


@pytest.mark.parametrize(
    ("steps", "support", "top", "reason"),
    [
        ("b c", 2, 9, "not closed"),
        ("x z", 2, 9, "not closed"),
        ("a b", 3, 9, "repeated"),
        ("a b c", 2, 2, "below the top k"),
        ("a", 5, 9, "not admitted"),
        ("b q", 0, 9, "not admitted"),
        ("yx z", 2, 9, "malformed"),
        ("", 2, 9, "malformed"),
    ],
)
def test_an_extra_pattern_is_named_with_its_reason(steps, support, top, reason):
    tick, extra = honest(SHOP, Query(top=top)), pattern(steps, support)
    found = compare(events_of(SHOP), relisted(tick, [*tick.patterns, extra]))
    assert found.extra == [Extra(steps=extra.steps, support=extra.support, reason=reason)]
    assert not (found.agrees or found.missing or found.miscounted)


LIMITED = histories("a x b", "a x b", "a b", "a a a b b", "a a a b b", "pq pr", "pq pr")


@pytest.mark.parametrize(
    "limit", [{"consecutive": True}, {"max_span": 2}, {"distinct": True}, {"collapse_repeats": True}], ids=str
)
def test_a_tick_that_ignores_a_limit_fails_and_so_does_one_that_applies_it_unasked(limit):
    events, free, limited = events_of(LIMITED), honest(LIMITED, Query()), honest(LIMITED, Query(**limit))
    assert compare(events, limited).agrees
    assert not compare(events, free.model_copy(update={"query": limited.query})).agrees
    assert not compare(events, limited.model_copy(update={"query": free.query})).agrees


def test_with_distinct_items_either_step_may_keep_a_shared_one():
    rows = histories("ab ac", "ab ac")
    found = compare(events_of(rows), tick_of(rows, Query(distinct=True), [pattern("ab ac", 2)]))
    assert found.missing == [pattern("ab c", 2), pattern("b ac", 2)]
    assert [extra.reason for extra in found.extra] == ["not admitted"]


def test_with_distinct_items_repeats_take_no_room():
    rows = histories(*["a b " * 40] * 2)
    tick = tick_of(rows, Query(distinct=True, max_length=80), [pattern("a b", 2), pattern("b a", 2)])
    assert compare(events_of(rows), tick, Candidates(max_candidates=1_000)).agrees


def test_a_share_of_the_customers_is_a_least_support():
    tick = honest(SHOP, Query(min_support=3)).model_copy(update={"query": Query(min_support="40%")})
    assert len(tick.patterns) == 2 and compare(events_of(SHOP), tick).agrees
    lower = tick.model_copy(update={"query": Query(min_support="28%")})
    assert len(compare(events_of(SHOP), lower).missing) == 2


def test_a_funnel_counts_even_the_customers_who_go_no_further():
    tick = honest(SHOP, Query(top=1, ends_with="b"))
    found = compare(events_of(SHOP), relisted(tick, [replace(tick.patterns[0], funnel=[3, 3])]))
    assert found.misstated == [
        Misstated(steps=[["a"], ["b"]], measure="funnel", published=[3, 3], counted=[5, 3])
    ]
    assert not found.agrees


@pytest.mark.parametrize(
    ("tracked", "wrong"),
    [
        ([Tracked([["a"], ["z"]], 0, [5, 0])], []),
        ([Tracked([["a"], ["z"]], 1, [5, 0])], [("support", 1, 0)]),
        ([Tracked([["a"], ["z"]], 0, [4, 0])], [("funnel", [4, 0], [5, 0])]),
        (None, [("support", None, 0), ("funnel", None, [5, 0])]),
    ],
)
def test_a_tracked_pattern_is_recounted_though_nobody_supports_it(tracked, wrong):
    tick = honest(SHOP, Query(track="a -> z")).model_copy(update={"tracked": tracked})
    found = compare(events_of(SHOP), tick)
    assert [(m.measure, m.published, m.counted) for m in found.misstated if m.tracked] == wrong
    assert found.agrees == (not wrong)


@pytest.mark.parametrize("order", [(1, 0, 2, 3), (0, 2, 1, 3)])
def test_a_wrong_order_fails(order):
    tick = honest(SHOP, Query())
    found = compare(
        events_of(SHOP), tick.model_copy(update={"patterns": [tick.patterns[at] for at in order]})
    )
    assert not (found.in_order or found.agrees)


@pytest.mark.parametrize(("total", "counted"), [("customers", 7), ("transactions", 15)])
def test_totals_count_the_horizon_before_anything_is_dropped(total, counted):
    tick = honest(SHOP, Query(exclude=["a", "z"])).model_copy(update={total: counted - 1})
    found = compare(events_of([*SHOP, ("before", -1, ["a"]), ("after", 2**31, ["a"])]), tick)
    assert json.loads(found.to_json())[total] == {"published": counted - 1, "counted": counted}
    assert not found.agrees


def test_an_incomplete_tick_is_held_to_its_promises():
    tick = relisted(honest(SHOP, Query()), [], complete=False, exact_above=2)
    assert compare(events_of(SHOP), relisted(tick, [pattern("a b", 3), pattern("a c", 3)])).agrees
    found = compare(events_of(SHOP), relisted(tick, [pattern("a b", 3), pattern("xy z", 1)]))
    assert found.missing == [pattern("a c", 3)]
    assert [(wrong.support, wrong.counted) for wrong in found.miscounted] == [(1, 2)]


def test_under_a_gap_limit_it_may_take_two_new_steps_to_absorb_a_pattern():
    rows = [
        ("p", 0, ["a"]),
        ("p", 1, ["d"]),
        ("p", 9, ["a"]),
        ("p", 10, ["b"]),
        ("p", 11, ["c"]),
        ("p", 12, ["d"]),
    ]
    query = Query(min_support=1, max_gap=1, starts_with="a", ends_with="d")
    tick = tick_of(rows, query, [pattern("a d", 1)], complete=False, exact_above=1)
    assert [extra.reason for extra in compare(events_of(rows), tick).extra] == ["not closed"]


ROBOTS = [(robot, second, [f"{second:03}"]) for robot in "pq" for second in range(200)]
FIRST_STEPS = Pattern(steps=[["000"], ["001"], ["002"], ["003"], ["004"]], support=2)


def test_a_level_too_large_to_mine_is_checked_pattern_by_pattern():
    tick = tick_of(ROBOTS, Query(), [FIRST_STEPS], complete=False, exact_above=2)
    assert compare(events_of(ROBOTS), tick, Candidates(max_candidates=1_000)).agrees


def test_too_many_candidates_is_never_a_pass_but_hides_no_difference():
    tick, limit = tick_of(ROBOTS, Query(), [FIRST_STEPS]), Candidates(max_candidates=1_000)
    with pytest.raises(UncheckedError, match=r"at support 2 .* --max-candidates"):
        compare(events_of(ROBOTS), tick, limit)
    forged = relisted(tick, [Pattern(steps=FIRST_STEPS.steps, support=1)])
    assert compare(events_of(ROBOTS), forged, limit).miscounted[0].counted == 2


def test_closedness_that_cannot_be_proved_is_never_a_pass():
    rows = [*ROBOTS, *((robot, 999 + at, [item]) for robot in "pq" for at, item in enumerate("xy"))]
    tick = tick_of(rows, Query(max_gap=50), [pattern("x y", 2)], complete=False, exact_above=2)
    with pytest.raises(UncheckedError, match="proving a pattern"):
        compare(events_of(rows), tick, Candidates(max_candidates=1_000))


def test_items_that_always_go_together_need_little_room():
    rows = histories(*["abcdefghijklmnopqrstuvwxyz 0123456789"] * 2)
    tick = tick_of(rows, Query(), [pattern("abcdefghijklmnopqrstuvwxyz 0123456789", 2)])
    assert compare(events_of(rows), tick, Candidates(max_candidates=1_000)).agrees


@pytest.mark.parametrize("lacking", [{"query": None}, {"complete": False}])
def test_a_tick_that_does_not_say_what_it_promises_is_unchecked(lacking):
    with pytest.raises(UncheckedError):
        compare(events_of(SHOP), honest(SHOP, Query()).model_copy(update=lacking))


@needs_shared
def test_online_retail_passes_and_its_forgeries_fail():
    frame = pl.read_parquet(SHARED / "data/online_retail.parquet")
    (customers, customer), (items, item) = (
        np.unique(frame[column].to_list(), return_inverse=True) for column in ("customer", "item")
    )
    time, size = frame["time"].dt.epoch("us").to_numpy(), np.ones(len(frame), np.int32)
    events = Events(customers.tolist(), items.tolist(), np.int32(customer), time, size, np.int32(item))
    lines = (SHARED / "data/expected/online_retail-ticks.jsonl").read_text().splitlines()
    ticks = [Tick(**json.loads(line), query=Query(top=50, max_length=4)) for line in lines]
    assert all(compare(events, tick).agrees for tick in ticks)
    exactly_k = next(tick for tick in ticks if len(tick.patterns) == 50)
    assert_forgeries_fail(events, exactly_k, (0, -1))
