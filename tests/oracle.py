"""The definitions of docs/meaning.md by brute force. Events are (customer, seconds, items) triples."""

from collections import defaultdict
from itertools import combinations
from math import inf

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


def histories(events, exclude=(), collapse_repeats=False):
    baskets = defaultdict(lambda: defaultdict(set))
    for customer, time, items in events:
        for item in set(items) - set(exclude):
            baskets[customer][time].add(item)
    found = {customer: sorted(by_time.items()) for customer, by_time in baskets.items()}
    return {
        customer: [
            own
            for n, own in enumerate(history)
            if not (collapse_repeats and n and own[1] == history[n - 1][1])
        ]
        for customer, history in found.items()
    }


def supported(history, max_length, max_gap=inf, max_span=inf, consecutive=False):
    """Every pattern that the history supports."""
    latest = {}  # For each pattern and time of its first step, if that matters: the place where it last ended.
    for place, (time, basket) in enumerate(history):
        steps = [step for n in range(len(basket)) for step in combinations(sorted(basket), n + 1)]
        open_ = [((), time if max_span < inf else 0)] + [
            (pattern, start)
            for (pattern, start), end in latest.items()
            if len(pattern) < max_length
            and time - history[end][0] <= max_gap
            and time - start <= max_span
            and (end == place - 1 or not consecutive)
        ]
        latest.update({((*prefix, step), start): place for prefix, start in open_ for step in steps})
    return {pattern for pattern, _ in latest}


def inside(small, large):
    remaining = iter(large)
    return all(any(set(step) <= set(other) for other in remaining) for step in small)


def closed(events, max_length=5, min_length=2, min_support=2, exclude=(), distinct=False, **query):
    """Every closed pattern, in the order of a tick."""
    filters = {name: query.pop(name) for name in ("starts_with", "ends_with", "containing") if name in query}
    supporters = defaultdict(set)
    for customer, history in histories(events, exclude, query.pop("collapse_repeats", False)).items():
        for pattern in supported(history, max_length, **query):
            supporters[pattern].add(customer)
    groups = defaultdict(list)
    for pattern, customers in supporters.items():
        holds = {"starts_with": pattern[0], "ends_with": pattern[-1], "containing": sum(pattern, ())}
        passes = all(item in holds[name] for name, item in filters.items())
        repeats = len(set(holds["containing"])) < len(holds["containing"])
        if (
            passes
            and not (distinct and repeats)
            and len(pattern) >= min_length
            and len(customers) >= min_support
        ):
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
