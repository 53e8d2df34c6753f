"""Explanations against the definitions of docs/http.md, by brute force."""

import json
import random
from itertools import chain, combinations, islice, pairwise
from statistics import median

import pytest

import seqtide
from oracle import columns, histories
from rig import seqtide as run
from seqtide.explaining.answers import explain, what_next
from seqtide.explaining.customers import customers_of
from seqtide.explaining.question import Question, WhatNext, Who
from seqtide.local.shop import purchases
from seqtide.settings import Mining
from seqtide.ticker.ticker import Ticker
from seqtide.units import SECOND
from workloads import START, shoppers


def own_matches(
    events, steps, exclude, collapse_repeats, max_gap, max_span, consecutive, distinct, length=None
):
    """The times of each supporter's match that ends first, with each earlier step as late as it can be."""
    exclude, steps, found = set(exclude).difference(*steps), steps[:length], {}
    for who, whole in histories(events).items():
        kept = [(time, basket - exclude) for time, basket in whole if basket - exclude]
        kept = [x for at, x in enumerate(kept) if not (collapse_repeats and at and kept[at - 1][1] == x[1])]
        matches = [
            [kept[at][0] for at in places]
            for places in combinations(range(len(kept)), len(steps))
            if all(set(step) <= kept[at][1] for step, at in zip(steps, places, strict=True))
            and (not consecutive or places[-1] - places[0] == len(steps) - 1)
            and (max_span is None or kept[places[-1]][0] - kept[places[0]][0] <= max_span)
            and (max_gap is None or all(kept[b][0] - kept[a][0] <= max_gap for a, b in pairwise(places)))
        ]
        if matches:
            found[who] = min(matches, key=lambda times: (times[-1], [-time for time in reversed(times)]))
    return found


def expected(events, steps, limits):
    people = histories(events)
    matches = own_matches(events, steps, **limits)
    ts = [
        sorted(
            (time, who, place)
            for who, history in people.items()
            for place, (time, basket) in enumerate(history, 1)
            if set(step) <= basket
        )
        for step in steps
    ]
    barred = {*limits["exclude"], *(chain(*steps) if limits["distinct"] else ())}
    supports = {x: len(own_matches(events, [*steps, [x]], **limits)) for x in set("abcd") - barred}
    following = sorted((-n, x) for x, n in supports.items() if n)[:3]
    is_limited = limits["consecutive"] or limits["max_gap"] is not None or limits["max_span"] is not None

    def lift(x):
        alone = len(own_matches(events, [[x]], **limits)) / len(people)
        return None if is_limited else pytest.approx(supports[x] / len(matches) / alone, abs=1e-6)

    return {
        "customers": len(people),
        "support": len(matches),
        "funnel": [len(own_matches(events, steps, length=n + 1, **limits)) for n in range(len(steps))],
        "tc": list(map(len, ts)),
        "ts": [[(who, place) for _, who, place in pairs[:4]] for pairs in ts],
        "median_seconds": [
            median(m[n + 1] - m[n] for m in matches.values()) for n in range(len(steps) - 1) if matches
        ],
        "samples": [
            (who, [(time, sorted(dict(people[who])[time])) for time in matches[who]])
            for who in sorted(matches, key=lambda who: (-matches[who][-1], who))[:3]
        ],
        "next": [(x, -n, pytest.approx(-n / len(matches), abs=1e-6), lift(x)) for n, x in following],
    }


def stated(found):
    return found.model_dump(include={"customers", "support", "funnel", "tc", "ts", "median_seconds"}) | {
        "samples": [
            (s.customer, [(t.time.timestamp(), t.items) for t in s.transactions]) for s in found.samples
        ],
        "next": [(n.item, n.support, n.confidence, n.lift) for n in found.next],
    }


def random_steps(rng, most):
    return [rng.sample("abcd", rng.choice([1, 1, 1, 2])) for _ in range(rng.randint(1, most))]


def random_cases(seeds):
    """Snapshots, asked about only after their horizon has moved on, each with its events and some limits."""
    for seed in seeds:
        rng = random.Random(seed)
        events = [
            (f"c{rng.randrange(4) + time // 12}", time, rng.sample("abcd", rng.choice([1, 1, 2])))
            for time in sorted(rng.randrange(40) for _ in range(70))
        ]
        ticker, snapshots = Ticker(Mining(window_length="5s", window_count=4, max_length=2, ratios=0)), []
        for window in range(12):
            ticker.add(columns([event for event in events if event[1] // 5 == window]))
            snapshots += [ticker.segments[None].snapshot() for _ in ticker.advance((window + 1) * 5 * SECOND)]
        for snapshot in snapshots:
            limits = {
                "max_gap": rng.choice([None, None, 0, 2, 5]),
                "max_span": rng.choice([None, None, 3, 7]),
                "exclude": rng.sample("abcd", rng.choice([0, 0, 1])),
                **{name: rng.random() < 0.3 for name in ("consecutive", "distinct", "collapse_repeats")},
            }
            inside = [event for event in events if snapshot.start <= event[1] * SECOND < snapshot.end]
            yield rng, snapshot, inside, limits


def test_snapshots_are_explained_as_defined_under_every_limit():
    supported_cases = 0
    for rng, snapshot, events, limits in random_cases(range(40)):
        steps = random_steps(rng, 3)
        found = explain(snapshot, Question(steps=steps, samples=3, pairs=4, next=3, **limits))
        assert stated(found) == expected(events, steps, limits), (events, steps, limits)
        assert what_next(snapshot, WhatNext(steps=steps, next=3, **limits)).next == found.next
        supported_cases += found.support > 1 and len(steps) > 1
    assert supported_cases > 30


def test_customers_are_listed_as_defined_under_every_limit():
    spared = 0
    for rng, snapshot, events, limits in random_cases(range(40, 60)):
        steps, without = random_steps(rng, 2), random_steps(rng, 2)
        table = customers_of(snapshot, Who(steps=steps, without=without, **limits))
        limits["exclude"] = set(limits["exclude"]).difference(*steps, *without)
        took, others = own_matches(events, steps, **limits), own_matches(events, without, **limits)
        wanted = [(who, took[who][-1]) for who in sorted(took.keys() - others.keys())]
        assert [(who, time.timestamp()) for who, time in table.rows()] == wanted, (
            events,
            steps,
            without,
            limits,
        )
        spared += 0 < len(wanted) < len(took)
    assert spared > 20


@pytest.mark.parametrize("limits", [{}, {"max_gap": "1s"}, {"consecutive": True, "collapse_repeats": True}])
def test_the_fair_ratio_is_that_of_the_list_by_surprise(limits):
    events = list(islice(purchases(0, 100, seed=3), 6_000))
    listed = seqtide.mine(events, rank="surprise", top=5, window_count=7, **limits).patterns
    assert len(listed) >= 5
    for pattern in listed:
        found = seqtide.explain(events, pattern, window_count=7, **limits)
        assert (found.observed, found.expected) == (pattern.observed, pytest.approx(pattern.expected))
        following = seqtide.explain(events, pattern.steps[:-1], window_count=7, next=99, **limits).next
        (last,) = [n for n in following if [n.item] == pattern.steps[-1]]
        assert (last.observed, last.expected, last.stands_out) == (found.observed, found.expected, True)


def test_heavy_users_raise_the_lift_of_unrelated_items_and_not_their_ratio():
    rng = random.Random(1)
    events = [
        (f"c{who}", rng.randrange(10**6), f"i{rng.randrange(40)}")
        for who in range(3_000)
        for _ in range(60 if who % 10 == 0 else 2)
    ]
    following = seqtide.explain(events, "i0", next=39, distinct=True).next
    assert median(n.lift for n in following) > 2
    assert median(n.observed / n.expected for n in following) == pytest.approx(1, abs=0.1)
    assert not any(n.stands_out for n in following)


def test_what_comes_next_by_ratio_puts_a_habit_before_the_staples_and_before_luck():
    events = list(islice(purchases(0, 100, seed=3), 12_000))
    events += [
        {"customer": "once", "time": time, "items": item} for time, item in ((5, "tent"), (6, "kazoo"))
    ]
    following = seqtide.explain(events, "tent", next_by="ratio", next=99).next
    likelier = [n for n in following if n.stands_out and n.observed > n.expected]
    assert {n.item for n in likelier} == {"sleeping bag", "camping stove", "gas canister"}
    assert following[:3] == likelier
    assert following[3].item == "kazoo"
    ratios = [n.observed / n.expected for n in following[3:]]
    assert ratios == sorted(ratios, reverse=True)


def test_a_snapshot_is_copied_once_a_tick():
    ticker = Ticker(Mining(window_length="5s"))
    ticker.add(columns([("ann", 1, "a"), ("bob", 1, "ab"), ("ann", 6, "b")]))
    segment = ticker.segment(None)
    assert segment.snapshot() is None
    list(ticker.advance(5 * SECOND))
    first = segment.snapshot()
    assert segment.snapshot() is first
    list(ticker.advance(10 * SECOND))
    commonest = [
        [(n.item, n.support) for n in what_next(s, WhatNext()).next] for s in (first, segment.snapshot())
    ]
    assert commonest == [[("a", 2), ("b", 1)], [("a", 2), ("b", 2)]]


@pytest.mark.parametrize(
    "limits",
    [{}, {"max_gap": "20s"}, {"max_span": "40s", "distinct": True}, {"consecutive": True, "exclude": "i0"}],
)
def test_it_confirms_the_counts_of_a_tick(limits):
    events = shoppers(3, 600, 400, segments=2)
    shared = limits | {"segment_field": "shop"}
    tick = seqtide.mine(events, window_length="1m", window_count=3, top=8, **shared)[7]
    assert len(tick.patterns) >= 8
    for pattern in tick.patterns:
        every = seqtide.explain(events, pattern, start=tick.start, end=tick.end, **shared)
        (found,) = [found for found in every if found.segment == tick.segment]
        assert (found.id, found.funnel, found.customers) == (pattern.id, pattern.funnel, tick.customers)


def test_the_spellings_of_steps():
    events = [("ann", 1, "tea"), ("ann", 2, ["7", "jam"]), ("ann", 3, ["a + b", "x"])]
    for steps in ("tea -> jam + 7", "tea → 7 + jam", '[["tea"], [7, "jam"]]', ["tea", {"jam", 7}]):
        found = seqtide.explain(events, steps, exclude="x")
        assert (found.steps, found.support) == ([["tea"], ["7", "jam"]], 1)
        assert [n.item for n in found.next] == ["a + b"]
    assert seqtide.explain(events, [["a + b"]]).support == 1
    assert seqtide.explain(events, "tea -> cake").note == "No transaction holds 'cake'."
    assert seqtide.explain(events, "Tea ").note == "No transaction holds 'Tea '. Did you mean 'tea'?"
    assert "twice" in seqtide.explain(events, "tea -> tea", distinct=True).note
    for steps in ("", "tea -> ", "[", "[]", "[[]]", "[[null]]", "[" * 5000):
        with pytest.raises(seqtide.InputError, match="--steps"):
            seqtide.explain(events, steps)
    with pytest.raises(seqtide.InputError, match="no event lies between"):
        seqtide.explain(events, "tea", start="2020-01-01")


def test_the_command(tmp_path):
    events = [("ann", 0, ["tea"]), ("ann", 90, ["milk", "\x1b[31m[red]"]), ("bob", 5, ["tea"])]
    rows = [{"customer": who, "time": START + time, "items": items} for who, time, items in events]
    (file := tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, rows)))
    printed = json.loads(run("explain", file, "--steps", "tea -> milk", "--json").stdout)
    assert (printed["funnel"], printed["median_seconds"]) == ([2, 1], [90])
    shown = run("explain", file, "--steps", "tea -> milk").stdout
    assert all(text in shown for text in ("1 of 2 customers", "1.5m", "(ann, 2)", r"\x1b[31m[red] + milk"))
    assert "30.000001Z" in shown and "lift" not in shown
    assert run("explain", file, code=2).stderr == "seqtide: --steps is required\n"
