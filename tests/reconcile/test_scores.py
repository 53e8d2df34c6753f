"""Lists by surprise, trend and contrast. The honest ones are the brute-force answers in tests/cases."""

import gc
import json
import math
from dataclasses import replace
from pathlib import Path

import pytest

from apriori.brute import events_of, histories, rows_of
from seqtide.apriori.database import Database
from seqtide.errors import UncheckedError
from seqtide.patterns import Pattern, Tick, Tracked
from seqtide.reconcile.opinion import compare
from seqtide.reconcile.report import Miscounted, Misstated
from seqtide.settings import Query
from seqtide.units import SECOND, moment
from shared import cases

LINES = (Path(__file__).parents[1] / "cases/ranks-events.jsonl").read_text("utf-8").splitlines()
ROWS = rows_of({"events": map(json.loads, LINES)})
EVENTS = events_of(ROWS)
START, END = min(row[1] for row in ROWS) * SECOND, max(row[1] for row in ROWS) * SECOND + 1
CASES = cases("ranks")


def sides(query):
    everyone = {customer for customer, _, _ in ROWS}
    if query.rank == "contrast":
        members = {customer for customer, _, items in ROWS if query.cohort in items}
        return [len(members), len(everyone - members)]
    if query.rank == "trend":
        halves = {(c, (second * SECOND - START) * 2 // (END - START)) for c, second, _ in ROWS}
        return [sum(half == side for _, half in halves) for side in (1, 0)]
    return None


def honest(case):
    options = dict(case["options"])
    window_count = options.pop("window_count", 12)
    return Tick(
        start=moment(START),
        end=moment(END),
        window_count=window_count,
        customers=len({row[0] for row in ROWS}),
        transactions=len({row[:2] for row in ROWS}),
        sides=sides(Query(**options)),
        query=Query(**options),
        patterns=case["patterns"],
    )


HABITS, PURCHASES, _, _, TREND, CONTRAST = (honest(case.values[0]) for case in CASES)


def checked(tick, patterns=None, **changes):
    return compare(EVENTS, tick.model_copy(update={"patterns": patterns or tick.patterns, **changes}))


def recounted(tick, chain):
    """`chain` as a pattern with its true numbers."""
    pattern = Pattern([[item] for item in chain.split()], -1)
    found = checked(tick, [pattern])
    numbers = {wrong.measure: wrong.counted for wrong in found.misstated}
    return replace(pattern, support=found.miscounted[0].counted, **numbers)


@pytest.mark.parametrize("case", CASES)
def test_an_honest_list_passes_and_each_falsified_number_fails(case):
    tick = honest(case)
    assert checked(tick).agrees
    *others, last = tick.patterns
    found = checked(tick, [*others, replace(last, support=last.support + 1)])
    assert found.miscounted == [Miscounted(steps=last.steps, support=last.support + 1, counted=last.support)]
    for measure, error in (("observed", 1), ("expected", 1e-5), ("score", -1e-5)):
        true = getattr(last, measure)
        for said in (true + error, None):
            found = checked(tick, [*others, replace(last, **{measure: said})])
            assert found.misstated == [
                Misstated(steps=last.steps, measure=measure, published=said, counted=true)
            ]
            assert not found.agrees


@pytest.mark.parametrize(
    ("tick", "chain"),
    [
        pytest.param(HABITS, "milk tinsel", id="a season"),
        pytest.param(HABITS, "error buy", id="rarer, with no last item asked for"),
        pytest.param(TREND, "milk", id="steady"),
        pytest.param(TREND, "milk tinsel", id="its last step explains it"),
    ],
)
def test_true_numbers_do_not_excuse_a_pattern_that_does_not_stand_out(tick, chain):
    found = checked(tick, [recounted(tick, chain)])
    assert [extra.reason for extra in found.extra] == ["does not stand out"]
    assert not (found.misstated or found.miscounted)


@pytest.mark.parametrize(
    ("tick", "steps"),
    [
        (HABITS, [["wrap"], ["wrap"]]),
        (HABITS, [["milk", "wrap"], ["gift"]]),
        (HABITS, [["wrap"], ["nonesuch"]]),
        (HABITS, [["wrap"]]),
        (PURCHASES, [["wrap"], ["gift"]]),
        (CONTRAST, [["member"]]),
    ],
)
def test_a_pattern_that_the_rank_does_not_admit_fails(tick, steps):
    found = checked(tick, [replace(tick.patterns[0], steps=steps)])
    assert [extra.reason for extra in found.extra] == ["not admitted"]


def test_the_order_and_the_cut_go_by_score():
    first, second, *rest = HABITS.patterns
    assert not checked(HABITS, [second, first, *rest]).in_order
    found = checked(HABITS, query=HABITS.query.model_copy(update={"top": 2}))
    assert [(extra.steps, extra.reason) for extra in found.extra] == [
        (p.steps, "below the top k") for p in rest
    ]


def test_a_missing_pattern_is_not_looked_for():
    found = checked(HABITS, HABITS.patterns[1:])
    assert found.agrees and found.threshold is None


def test_a_falsified_funnel_or_side_fails():
    (tinsel,) = TREND.patterns
    assert checked(TREND, [replace(tinsel, funnel=[97])]).agrees
    assert checked(TREND, [replace(tinsel, funnel=[96])]).summary == "1 misstated"
    members, others = CONTRAST.sides
    found = checked(CONTRAST, sides=[members, others - 1])
    assert found.summary == f"{others - 1} second-side customers published and {others} counted"


def test_the_cohorts_item_can_be_tracked():
    members, query = CONTRAST.sides[0], Query(**dict(CONTRAST.query) | {"track": "member"})
    assert checked(CONTRAST, query=query, tracked=[Tracked([["member"]], members, [members])]).agrees
    assert not checked(CONTRAST, query=query, tracked=[Tracked([["member"]], 0, [0])]).agrees


@pytest.mark.parametrize("rank", ["support", "surprise", "contrast"])
def test_a_check_frees_its_memory_without_the_collector(rank):
    """The command collects seldom, and a long run checks thousands of ticks."""
    tick = CONTRAST if rank == "contrast" else HABITS.model_copy(update={"query": Query(rank=rank, top=2)})
    gc.collect()
    gc.disable()
    try:
        checked(tick)
        assert not any(type(thing) is Database for thing in gc.get_objects(0))
    finally:
        gc.enable()


def test_a_long_pattern_must_grow_from_a_shorter_one_that_stands_out():
    """The members take a, b and c in order, and the others take each pair of them as often."""
    rows = histories(*["m a b c"] * 40, *["b c a b"] * 40)
    query = Query(rank="contrast", cohort="m")
    totals = {"customers": 80, "transactions": 320, "sides": [40, 40], "query": query}
    score = round(160 * math.log(2), 6)
    chain = Pattern([["a"], ["b"], ["c"]], 40, observed=40, expected=0.0, score=score)
    found = compare(
        events_of(rows), Tick(start=moment(0), end=moment(9 * SECOND), patterns=[chain], **totals)
    )
    assert found.summary == "1 extra" and found.extra[0].reason == "does not stand out"


def test_the_windows_matter():
    assert not checked(HABITS, window_count=1).agrees
    with pytest.raises(UncheckedError, match="how many windows"):
        checked(HABITS, window_count=None)
