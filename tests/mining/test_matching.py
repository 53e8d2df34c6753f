"""Given patterns, against every way of placing their steps."""

import random
from itertools import combinations, pairwise

import numpy as np
import pytest

import oracle
from mining.test_miner import shoppers
from oracle import columns
from seqtide.mining.matching import Limits, Matcher
from seqtide.units import SECOND
from seqtide.window.horizon import Horizon

ITEMS = list("abcd")


def placings(history, steps, max_gap=None, max_span=None, consecutive=False):
    """The times of each match."""
    holding = [{n for n, (_, basket) in enumerate(history) if set(step) <= basket} for step in steps]
    for places in combinations(sorted(set().union(*holding)), len(steps)):
        times = [history[n][0] for n in places]
        if (
            all(n in own for n, own in zip(places, holding, strict=True))
            and (max_gap is None or all(b - a <= max_gap for a, b in pairwise(times)))
            and (max_span is None or times[-1] - times[0] <= max_span)
            and (not consecutive or places[-1] - places[0] == len(steps) - 1)
        ):
            yield times


def situation(seed, divide):
    """A matcher, the histories that it should see by name, and its limits in seconds."""
    rng = random.Random(seed)
    events = shoppers(rng, [rng.randint(1, 9) for _ in range(12)], ITEMS, 2)
    if seed % 5 == 0:
        events += [("long", time, [rng.choice("abcd" + "x" * 30)]) for time in range(150)]
    limits = {name: rng.choice([0, 2, 5, 70]) for name in ("max_gap", "max_span") if rng.random() < 0.3}
    exclude, collapse, consecutive = (
        tuple(rng.sample(ITEMS, seed % 4 == 0)),
        rng.random() < 0.3,
        rng.random() < 0.3,
    )
    horizon, confined = Horizon.of(columns(events)), {}
    divide([1, 2, 7][seed % 3], len(events))
    if seed % 7 == 1:
        confined["period"], events = (
            (2 * SECOND, 9 * SECOND),
            [event for event in events if 2 <= event[1] < 9],
        )
    if seed % 7 == 2:
        confined["customers"] = np.array([name < "c5" for name in horizon.customers.names])
        events = [event for event in events if event[0] < "c5"]
    in_micros = {name: value * SECOND for name, value in limits.items()}
    matcher = Matcher(horizon, Limits(exclude, collapse, consecutive=consecutive, **in_micros), **confined)
    assert matcher.customer_count == len({event[0] for event in events})
    return rng, matcher, oracle.histories(events, exclude, collapse), limits | {"consecutive": consecutive}


def support(histories, steps, limits):
    return sum(any(placings(history, steps, **limits)) for history in histories.values())


def test_funnels_chains_and_next_items_equal_brute_force(divide):
    found = 0
    for seed in range(60):
        rng, matcher, histories, limits = situation(seed, divide)
        names = matcher.horizon.items.names.tolist()
        patterns = sorted(
            [rng.sample([*ITEMS * 5, "absent"], rng.choice([1, 1, 2])) for _ in range(rng.randint(1, 3))]
            for _ in range(8)
        )
        funnels = [[support(histories, p[: n + 1], limits) for n in range(len(p))] for p in patterns]
        assert matcher.funnels(list(map(matcher.ids, patterns))) == funnels, seed
        chains = np.array([[a, b] for a in range(len(names)) for b in range(len(names))][:9])
        expected = [support(histories, [[names[x]] for x in chain], limits) for chain in chains]
        assert matcher.supports(chains).tolist() == expected, seed
        for steps in ([], patterns[0][:1]):
            expected = [support(histories, [*steps, [name]], limits) for name in names]
            assert matcher.next_items(matcher.ids(steps)).tolist() == expected, seed
        found += sum(funnel[-1] > 0 for funnel in funnels)
    assert found > 100


def test_a_match_ends_first_and_has_each_earlier_step_as_late_as_it_can_be(divide):
    found = 0
    for seed in range(150):
        rng, matcher, histories, limits = situation(seed, divide)
        steps = [rng.sample(ITEMS, rng.choice([1, 1, 1, 2])) for _ in range(rng.randint(1, 3))]
        each = {name: list(placings(history, steps, **limits)) for name, history in histories.items()}
        expected = {name: max(own, key=lambda t: (-t[-1], t[::-1])) for name, own in each.items() if own}
        customer, times = matcher.matches(matcher.ids(steps))
        assert (np.diff(customer) > 0).all()
        assert (
            dict(zip(matcher.horizon.customers.names[customer], (times // SECOND).tolist(), strict=True))
            == expected
        )
        found += len(expected)
    assert found > 250


def test_matches_are_the_same_whichever_patterns_were_expected(divide):
    found = 0
    for seed in range(40):
        rng, matcher, _, _ = situation(seed, divide)
        patterns = [matcher.ids([[rng.choice(ITEMS)] for _ in range(rng.randint(1, 3))]) for _ in range(4)]
        matcher.expect(patterns[:2])
        for pattern in patterns:
            alone = situation(seed, divide)[1].matches(pattern)
            assert [part.tolist() for part in matcher.matches(pattern)] == [part.tolist() for part in alone]
            found += len(alone.customer)
    assert found > 250


@pytest.mark.parametrize("seed", range(21))
def test_the_shards_together_hold_each_history_once(seed, divide):
    _, matcher, histories, _ = situation(seed, divide)
    items, customers = matcher.horizon.items.names, matcher.horizon.customers.names

    def unpacked(own):
        baskets = [set(items[own.items[begin:end]]) for begin, end in pairwise(own.start)]
        transactions = list(zip((own.time // SECOND).tolist(), baskets, strict=True))
        return [
            (customers[c], transactions[a:b])
            for c, (a, b) in zip(own.customer, pairwise(own.first), strict=True)
        ]

    held = [history for shard in matcher.map(unpacked) for history in shard]
    assert len(held) == matcher.customer_count
    assert {name: history for name, history in held if history} == histories
