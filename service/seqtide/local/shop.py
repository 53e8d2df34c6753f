"""A simulated shop, in which the commonest patterns are not the ones worth knowing.

Everyone takes staples at random, and heavy users take many, which fills a list by support. Beneath that,
some follow habits that go in and out of fashion, umbrellas sell only in the rain, and payments fail for a while.
"""

import heapq
import math
import random
from collections.abc import Iterator
from itertools import count
from typing import Any

HABITS = [
    [["espresso machine"], ["coffee beans", "milk frother"], ["descaler"]],
    [["tent"], ["sleeping bag"], ["camping stove", "gas canister"]],
    [["flour", "yeast"], ["proofing basket"], ["bread knife"]],
    [["running shoes"], ["sports socks"], ["foam roller"]],
    [["tomato seeds", "potting soil"], ["watering can"], ["garden twine"]],
    [["sketchbook"], ["watercolours", "brush set"], ["picture frame"]],
]
STAPLES = ["milk", "bread", "eggs", "apples", "pasta", "chocolate", "rice", "green tea", "honey", "olive oil"]
"""The commonest first."""
SEASONAL, CHECKOUT, PURCHASE, FAULT = "umbrella", "checkout", "purchase", "payment error"

SEASON_SECONDS = 25
"""The leading habit changes this often."""
CYCLE_SECONDS = 60
RAIN, OUTAGE = range(10, 30), range(25, 45)
"""The seconds of each cycle in which umbrellas sell, and in which many payments fail."""

_POPULARITY = [1 / place for place in range(2, len(STAPLES) + 2)]
_HEAVY_SHARE, _HABIT_SHARE = 0.2, 0.25
_CHECKOUT_CHANCE = 0.07
"""Before each basket, until they have checked out."""


def purchases(start: float, customers_per_second: float, seed: int) -> Iterator[dict[str, Any]]:
    """Events without end, in time order. Times are epoch seconds from `start`."""
    rng, now = random.Random(seed), start
    due: list[tuple[float, str, list[str]]] = []
    for number in count(1):
        now += rng.expovariate(customers_per_second)
        time = now
        for basket in _visit(rng, now - start):
            heapq.heappush(due, (time, f"shopper-{seed}-{number}", basket))
            time += rng.uniform(0.1, 0.9)
        while due and due[0][0] <= now:
            time, customer, basket = heapq.heappop(due)
            yield {"customer": customer, "time": round(time, 3), "items": basket}


def _visit(rng: random.Random, elapsed: float) -> list[list[str]]:
    second = int(elapsed) % CYCLE_SECONDS
    is_heavy = rng.random() < _HEAVY_SHARE
    length = rng.randint(8, 14) if is_heavy else rng.randint(1, 3)
    baskets = [_staples(rng, second) for _ in range(length)]
    if rng.random() < _HABIT_SHARE:
        at = rng.randint(0, length)
        baskets[at:at] = _habit(rng, elapsed / SEASON_SECONDS)
    for at in range(len(baskets)):
        if rng.random() < _CHECKOUT_CHANCE:
            baskets[at:at] = _checkout(rng, second)
            break
    return baskets


def _staples(rng: random.Random, second: int) -> list[str]:
    items = set(rng.choices(STAPLES, _POPULARITY, k=rng.randint(1, 2)))
    if second in RAIN and rng.random() < 0.15:
        items.add(SEASONAL)
    return sorted(items)


def _habit(rng: random.Random, season: float) -> list[list[str]]:
    fashion = [math.exp(1.8 * math.cos((season - n) * math.tau / len(HABITS))) for n in range(len(HABITS))]
    (habit,) = rng.choices(HABITS, fashion)
    return [list(step) for step in habit[: rng.choice([1, 2, 3, 3, 3])]]


def _checkout(rng: random.Random, second: int) -> list[list[str]]:
    """After a failed payment they look around some more, and few come back to pay."""
    fails = rng.random() < (0.6 if second in OUTAGE else 0.1)
    if not fails:
        return [[CHECKOUT], [PURCHASE]]
    baskets = [[CHECKOUT], [FAULT], _staples(rng, second), _staples(rng, second)]
    return [*baskets, [PURCHASE]] if rng.random() < 0.05 else baskets
