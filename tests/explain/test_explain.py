"""Explanations against the definitions of docs/http.md, by brute force."""

import json
import random
from collections import Counter
from itertools import combinations, pairwise
from statistics import median

import pytest

import seqtide
from oracle import columns, histories, supported
from rig import seqtide as run
from seqtide.explaining.answers import explain, what_next
from seqtide.explaining.question import Question, WhatNext
from seqtide.settings import Mining
from seqtide.ticker.ticker import Ticker
from seqtide.units import SECOND
from workloads import START, shoppers

NO_GAP = float("inf")


def match(history, steps, gap):
    """Of all matches, the one that ends first, with each earlier step as late as it can be."""
    matches = [
        chosen
        for chosen in combinations(history, len(steps))
        if all(set(step) <= basket for step, (_, basket) in zip(steps, chosen, strict=True))
        and all(b - a <= gap for (a, _), (b, _) in pairwise(chosen))
    ]
    return min(matches, key=lambda m: (m[-1][0], [-time for time, _ in reversed(m)]), default=None)


def expected(events, steps, gap):
    people = histories(events)
    patterns = Counter(p for history in people.values() for p in supported(history, len(steps) + 1, gap))
    key = tuple(tuple(sorted(step)) for step in steps)
    matches = {who: found for who, history in people.items() if (found := match(history, steps, gap))}
    ts = [
        sorted(
            (time, who, place)
            for who, history in people.items()
            for place, (time, basket) in enumerate(history, 1)
            if set(step) <= basket
        )
        for step in steps
    ]
    following = sorted((-n, x) for x in "abcd" if (n := patterns[(*key, (x,))]))[:3]
    return {
        "customers": len(people),
        "support": len(matches),
        "funnel": [patterns[key[: n + 1]] for n in range(len(key))],
        "tc": list(map(len, ts)),
        "ts": [[(who, place) for _, who, place in pairs[:4]] for pairs in ts],
        "median_seconds": [
            median(m[n + 1][0] - m[n][0] for m in matches.values()) for n in range(len(steps) - 1) if matches
        ],
        "samples": [
            (who, [(time, sorted(basket)) for time, basket in matches[who]])
            for who in sorted(matches, key=lambda who: (-matches[who][-1][0], who))[:3]
        ],
        "next": [
            (
                x,
                -n,
                *(
                    pytest.approx(-n / len(matches) * k, abs=1e-6)
                    for k in (1, len(people) / patterns[((x,),)])
                ),
            )
            for n, x in following
        ],
    }


def stated(found):
    return found.model_dump(include={"customers", "support", "funnel", "tc", "ts", "median_seconds"}) | {
        "samples": [
            (s.customer, [(t.time.timestamp(), t.items) for t in s.transactions]) for s in found.samples
        ],
        "next": [(n.item, n.support, n.confidence, n.lift) for n in found.next],
    }


def test_snapshots_are_explained_as_defined_even_after_the_horizon_has_moved_on():
    supported_cases = 0
    for seed in range(40):
        rng = random.Random(seed)
        events = [
            (f"c{rng.randrange(6) + time // 12}", time, rng.sample("abcd", rng.randint(1, 2)))
            for time in sorted(rng.randrange(40) for _ in range(70))
        ]
        ticker, snapshots = Ticker(Mining(window_length="5s", window_count=4, max_length=2)), []
        for window in range(12):
            ticker.add(columns([event for event in events if event[1] // 5 == window]))
            snapshots += [ticker.segments[None].snapshot() for _ in ticker.advance((window + 1) * 5 * SECOND)]
        for snapshot in snapshots:
            steps = [rng.sample("abcd", rng.choice([1, 1, 1, 2])) for _ in range(rng.randint(1, 3))]
            gap = rng.choice([None, 0, 2, 5])
            inside = [event for event in events if snapshot.start <= event[1] * SECOND < snapshot.end]
            found = explain(snapshot, Question(steps=steps, max_gap=gap, samples=3, pairs=4, next=3))
            assert stated(found) == expected(inside, steps, NO_GAP if gap is None else gap), (
                seed,
                steps,
                gap,
            )
            assert what_next(snapshot, WhatNext(steps=steps, max_gap=gap, next=3)).next == found.next
            supported_cases += found.support > 1 and len(steps) > 1
    assert supported_cases > 30


def test_a_snapshot_is_copied_once_a_tick():
    ticker = Ticker(Mining(window_length="5s"))
    ticker.add(columns([("ann", 1, "a"), ("bob", 1, "ab"), ("ann", 6, "b")]))
    ticker.settle()
    segment = ticker.segments[None]
    assert segment.snapshot() is None
    list(ticker.advance(5 * SECOND))
    first = segment.snapshot()
    assert segment.snapshot() is first
    list(ticker.advance(10 * SECOND))
    commonest = [
        [(n.item, n.support) for n in what_next(s, WhatNext()).next] for s in (first, segment.snapshot())
    ]
    assert commonest == [[("a", 2), ("b", 1)], [("a", 2), ("b", 2)]]


@pytest.mark.parametrize("max_gap", [None, "20s"])
def test_it_confirms_the_counts_of_a_tick(max_gap):
    events = shoppers(3, 600, 400, segments=2)
    shared = {"max_gap": max_gap, "segment_field": "shop"}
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
    assert run("explain", file, code=2).stderr == "seqtide: --steps is required\n"
