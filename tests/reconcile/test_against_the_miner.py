"""The two opinions on seeded shops, under every rank and limit."""

from random import Random

import pytest

import seqtide
from apriori.brute import events_of
from seqtide.reconcile.opinion import compare


def shop(random):
    """Rows in which some habits are everyone's, some the members', and some come late."""
    rows = []
    for customer in (f"c{number}" for number in range(240)):
        second, is_member = random.randrange(200), random.random() < 0.5
        rows += [(customer, second, ["member"])] * is_member
        for _ in range(random.randint(1, 3)):
            habits = ["abc", "de", "f", "fg", "ff", *["ed"] * 8 * is_member, *["gh"] * 12 * (second > 100)]
            for item in random.choice(habits):
                second += random.randint(0, 3)
                rows.append((customer, second, [item]))
    return rows


@pytest.mark.parametrize("rank", ["support", "surprise", "trend", "contrast"])
def test_the_miners_ticks_pass(rank):
    listed = 0
    for seed in range(15):
        random = Random(seed)
        rows = shop(random)
        query = {
            "rank": rank,
            "cohort": "member" if rank == "contrast" else None,
            "max_gap": random.choice([None, None, "2s"]),
            "max_span": random.choice([None, None, "3s"]),
            "min_support": random.choice([2, "10%"]),
            "exclude": random.choice([[], ["f"]]),
            "ends_with": random.choice([None, None, None, "c"]),
            "track": ["a -> b -> c", "member -> f", "d + e -> d"],
        } | {name: random.random() < 0.3 for name in ("consecutive", "distinct", "collapse_repeats")}
        events = [{"customer": customer, "time": second, "items": items} for customer, second, items in rows]
        windows = {"window_length": "50s", "window_count": random.choice([2, 3, 5])}
        for tick in seqtide.mine(events, **query, **windows):
            assert compare(events_of(rows), tick).summary == "", (seed, tick.end)
            listed += len(tick.patterns)
    assert listed > 30
