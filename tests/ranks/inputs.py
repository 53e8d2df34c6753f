"""Small random inputs, and the queries to ask of them."""

import math

RANKS = [{"rank": "surprise"}, {"rank": "trend"}, {"rank": "contrast", "cohort": "f"}]
LIMITS = [
    {},
    {"max_gap": 3},
    {"max_span": 6},
    {"consecutive": True},
    {"distinct": True},
    {"collapse_repeats": True},
    {"max_gap": 4, "max_span": 7, "collapse_repeats": True, "exclude": ["e"]},
    {"consecutive": True, "max_span": 5, "exclude": ["a"]},
]


def low_bar(items):
    """So that small inputs have long patterns that stand out."""
    return 0.1 + math.log(items) / 7


def visits(rng, customers=50, seconds=40):
    """Each item tends to be decided by the two before it."""
    events = []
    for customer in range(customers):
        time, before, item = rng.randrange(seconds), rng.randrange(2), rng.randrange(6)
        for _ in range(rng.randint(1, 8)):
            basket = {item, *rng.sample(range(6), rng.choice([0, 0, 0, 1, 2]))}
            events.append((f"c{customer}", time, ["abcdef"[x] for x in sorted(basket)]))
            time += rng.choice([0, 1, 1, 2, 3, 5, 9])
            habit = (item + 1 + before % 2) % 6
            before, item = item, rng.choice([item, habit, habit, habit, rng.randrange(6)])
    return events


def name(value):
    return "-".join(map(str, [value["rank"]] if "rank" in value else value))
