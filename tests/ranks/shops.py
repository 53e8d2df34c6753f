"""Seeded shops in which nothing that a customer takes depends on what they took before, unless it is planted."""

import numpy as np

from seqtide.events import Events
from seqtide.units import DAY

YEAR = 360 * DAY


def shop(seed, habits=(), customers=(300, 3_000), season_days=(15, 45)):
    """A year with heavy users, three seasons of several items each, and launches. None follows the windows.

    Shops differ in size, in how full a basket is, and in how long a customer stays. Each of `habits` is a chain of
    item numbers: whoever takes all but the last in order is then likely to take the last at the next visit.
    """
    rng = np.random.default_rng(seed)
    customers, items = rng.integers(*customers), rng.integers(30, 300)
    appetite = rng.lognormal(0, 0.9, customers)
    visits = 1 + rng.poisson(rng.uniform(2, 6) * appetite)
    customer = np.repeat(np.arange(customers, dtype=np.int32), visits)
    stay = rng.choice([0.001, 0.1, 0.5, 1])
    when = rng.uniform(0, 1 - stay, customers)[customer] + rng.uniform(0, stay, len(customer))
    when = when[np.lexsort((when, customer))]
    size = 1 + rng.poisson(rng.choice([0, 1, 3]) * np.sqrt(appetite[customer]))

    days = np.linspace(0, 1, 360)[:, None]
    demand = np.tile(1 / np.arange(2, items + 2) ** rng.uniform(0.5, 1.1), (360, 1))
    for _ in range(3):
        peak, width = rng.random(), rng.uniform(*season_days) / 360
        season = 0.1 + 4 * np.exp(-0.5 * ((days - peak) / width) ** 2)
        demand[:, rng.choice(items, 4, replace=False)] *= season
    demand[:, rng.choice(items, 2, replace=False)] *= days > rng.random(2)
    for habit in habits:
        demand[:, habit] = demand.sum(axis=1, keepdims=True) / 40 / size.mean() * [*[3] * len(habit[1:]), 0.3]

    day = np.repeat((when * 360).astype(int), size)
    shares = demand.cumsum(axis=1) / demand.sum(axis=1, keepdims=True)
    item = np.searchsorted((shares + np.arange(360)[:, None]).ravel(), day + rng.random(len(day))) % items
    for habit in habits:
        _plant(rng, habit, customer, np.cumsum(size) - size, size, item)
    names = [f"c{n}" for n in range(customers)], [f"i{n}" for n in range(items)]
    return Events(
        *names, customer, (when * YEAR).astype(np.int64), size.astype(np.int32), item.astype(np.int32)
    )


def _plant(rng, habit, customer, start, size, item):
    done = dict.fromkeys(customer.tolist(), 0)
    for who, at, count in zip(customer.tolist(), start.tolist(), size.tolist(), strict=True):
        if done[who] == len(habit) - 1:
            done[who] += 1
            if rng.random() < 0.7:
                item[at] = habit[-1]
        elif done[who] < len(habit) and habit[done[who]] in item[at : at + count]:
            done[who] += 1
