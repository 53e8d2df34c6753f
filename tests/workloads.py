import random

START = 1_700_000_040


def shoppers(seed, count, seconds, customers=40, items=12, segments=0):
    """Events in time order, from START."""
    rng = random.Random(seed)
    return [
        {
            "customer": f"c{rng.randrange(customers)}",
            "time": START + time,
            "items": [f"i{int(items * rng.random() ** 2)}" for _ in range(rng.randint(1, 2))],
        }
        | ({"shop": f"s{rng.randrange(segments)}"} if segments else {})
        for time in sorted(rng.randrange(seconds) for _ in range(count))
    ]
