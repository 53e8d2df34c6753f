"""A simulated shop. Its customers browse at random, and some follow habits that go in and out of fashion."""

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
STAPLES = [
    "apples",
    "batteries",
    "candles",
    "chocolate",
    "dish soap",
    "eggs",
    "green tea",
    "honey",
    "light bulbs",
    "milk",
    "notebook",
    "olive oil",
    "pasta",
    "postcards",
    "rice",
    "shampoo",
    "toothpaste",
    "umbrella",
]
SEASON_SECONDS = 25
"""The leading habit changes this often."""


def purchases(start: float, customers_per_second: float, seed: int) -> Iterator[dict[str, Any]]:
    """Events without end, in time order. Times are epoch seconds from `start`."""
    rng, now = random.Random(seed), start
    due: list[tuple[float, str, list[str]]] = []
    for number in count(1):
        now += rng.expovariate(customers_per_second)
        time = now
        for basket in _visit(rng, (now - start) / SEASON_SECONDS):
            heapq.heappush(due, (time, f"shopper-{seed}-{number}", basket))
            time += rng.uniform(0.1, 0.9)
        while due and due[0][0] <= now:
            time, customer, basket = heapq.heappop(due)
            yield {"customer": customer, "time": round(time, 3), "items": basket}


def _visit(rng: random.Random, season: float) -> list[list[str]]:
    baskets = [rng.sample(STAPLES, rng.randint(1, 2)) for _ in range(rng.randint(1, 3))]
    if rng.random() < 0.5:
        fashion = [
            math.exp(1.8 * math.cos((season - n) * math.tau / len(HABITS))) for n in range(len(HABITS))
        ]
        (habit,) = rng.choices(HABITS, fashion)
        steps = [list(step) for step in habit[: rng.choice([1, 2, 3, 3, 3])]]
        steps.insert(rng.randint(0, len(steps)), baskets[0])
        return steps
    return baskets
