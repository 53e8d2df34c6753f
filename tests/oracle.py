"""The definitions of docs/meaning.md by brute force. Events are (customer, seconds, items) triples."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from seqtide.events import Events
from seqtide.units import SECOND


def columns(events):
    customers = {name: i for i, name in enumerate(dict.fromkeys(c for c, _, _ in events))}
    items = {name: i for i, name in enumerate(dict.fromkeys(x for _, _, basket in events for x in basket))}
    return Events(
        list(customers),
        list(items),
        np.array([customers[c] for c, _, _ in events], np.int32),
        np.array([round(t * SECOND) for _, t, _ in events], np.int64),
        np.array([len(basket) for _, _, basket in events], np.int32),
        np.array([items[x] for _, _, basket in events for x in basket], np.int32),
    )


def triples(case):
    return [(event["customer"], event["time"], event["items"]) for event in case["events"]]


def listed(tick):
    return [{"steps": pattern.steps, "support": pattern.support} for pattern in tick.patterns]


def histories(events, exclude=()):
    baskets = defaultdict(lambda: defaultdict(set))
    for customer, time, items in events:
        for item in set(items) - set(exclude):
            baskets[customer][time].add(item)
    return {customer: sorted(by_time.items()) for customer, by_time in baskets.items()}


def supported(history, max_length, max_gap):
    latest_end = {}
    for time, basket in history:
        steps = [step for n in range(len(basket)) for step in combinations(sorted(basket), n + 1)]
        open_ = [p for p, end in latest_end.items() if len(p) < max_length and time - end <= max_gap]
        latest_end.update({(*prefix, step): time for prefix in [(), *open_] for step in steps})
    return latest_end


def inside(small, large):
    remaining = iter(large)
    return all(any(set(step) <= set(other) for other in remaining) for step in small)


def closed(events, max_length=5, min_length=2, min_support=2, max_gap=float("inf"), exclude=(), **filters):
    """Every closed pattern, in the order of a tick."""
    supporters = defaultdict(set)
    for customer, history in histories(events, exclude).items():
        for pattern in supported(history, max_length, max_gap):
            supporters[pattern].add(customer)
    groups = defaultdict(list)
    for pattern, customers in supporters.items():
        holds = {"starts_with": pattern[0], "ends_with": pattern[-1], "containing": sum(pattern, ())}
        passes = all(item in holds[name] for name, item in filters.items())
        if passes and len(pattern) >= min_length and len(customers) >= min_support:
            groups[frozenset(customers)].append(pattern)
    found = []
    for customers, group in groups.items():
        largest = []
        for pattern in sorted(group, key=lambda p: -sum(map(len, p))):
            if not any(inside(pattern, other) for other in largest):
                largest.append(pattern)
        found += [(-len(customers), pattern) for pattern in largest]
    return [{"steps": [list(step) for step in pattern], "support": -n} for n, pattern in sorted(found)]


def top_k(events, top=20, **query):
    found = closed(events, **query)
    return [pattern for pattern in found if pattern["support"] >= found[:top][-1]["support"]]
