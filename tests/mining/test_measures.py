import random
from hashlib import blake2b

import pytest

import oracle
from oracle import columns
from seqtide.settings import Mining
from seqtide.ticker.ticker import Ticker


def test_measures_equal_brute_force():
    checked = moved = departed = 0
    for seed in range(80):
        rng = random.Random(seed)
        events = [
            (f"c{rng.randrange(9)}", rng.randrange(40), rng.sample("abcd", rng.randint(1, 2)))
            for _ in range(70)
        ]
        query = {"top": rng.randint(2, 8), "max_length": 3, "min_length": rng.randint(1, 3)}
        query |= rng.choice(
            [{}, {}, {"max_gap": 4}, {"starts_with": "a"}, {"ends_with": "b"}, {"containing": "c"}]
        )
        query |= rng.choice([{}, {}, {"exclude": ["d"]}, {"max_patterns": query["top"]}])
        before = {}
        for tick in Ticker(Mining(window_length=8, window_count=3, **query)).replay(columns(events)):
            inside = [event for event in events if tick.start.timestamp() <= event[1] < tick.end.timestamp()]
            took = [
                oracle.supported(h, 3, query.get("max_gap", 99)) for h in oracle.histories(inside).values()
            ]
            now = {}
            for pattern in tick.patterns:
                steps = tuple(map(tuple, pattern.steps))
                funnel = [sum(steps[:n] in own for own in took) for n in range(1, len(steps) + 1)]
                confidence = funnel[-1] / [len(took), *funnel][-2]
                lift = confidence / (sum(steps[-1:] in own for own in took) / len(took))
                lift = None if "max_gap" in query else lift
                rank = 1 + sum(other.support > pattern.support for other in tick.patterns)
                assert (pattern.funnel, pattern.rank) == (funnel, rank)
                measured = pattern.share, pattern.confidence, pattern.lift
                assert measured == pytest.approx((funnel[-1] / len(took), confidence, lift), abs=1e-6)
                assert pattern.new == (steps not in before)
                assert (pattern.previous_rank, pattern.previous_support) == before.get(steps, (None, None))
                now[steps] = rank, pattern.support
                checked, moved = checked + 1, moved + (not pattern.new)
            left = {
                tuple(map(tuple, gone.steps)): (gone.previous_rank, gone.previous_support)
                for gone in tick.left
            }
            assert left == {steps: was for steps, was in before.items() if steps not in now}
            before, departed = now, departed + len(left)
    assert min(checked, moved, departed) > 300


def test_the_id_is_a_hash_of_the_steps():
    events = [(customer, time, items) for customer in "xy" for time, items in enumerate([["tè", "b"], ["c"]])]
    (tick,) = Ticker(Mining()).replay(columns(events))
    assert tick.patterns[0].id == blake2b('[["b","tè"],["c"]]'.encode(), digest_size=8).hexdigest()
