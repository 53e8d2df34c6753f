"""The definitions by brute force, and small inputs to try them on. A row is (customer, second, items)."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from seqtide.events import Events
from seqtide.units import SECOND


def events_of(rows):
    customers = list(dict.fromkeys(customer for customer, _, _ in rows))
    items = list(dict.fromkeys(item for _, _, basket in rows for item in basket))
    return Events(
        customers,
        items,
        np.array([customers.index(customer) for customer, _, _ in rows], np.int32),
        np.array([second * SECOND for _, second, _ in rows], np.int64),
        np.array([len(basket) for _, _, basket in rows], np.int32),
        np.array([items.index(item) for _, _, basket in rows for item in basket], np.int32),
    )


def rows_of(case):
    return [(event["customer"], event["time"], event["items"]) for event in case["events"]]


def histories(*customers):
    """Rows from one string a customer: "ab c" is a and b together, then c."""
    return [
        (f"c{customer}", second, list(basket))
        for customer, history in enumerate(customers)
        for second, basket in enumerate(history.split())
    ]


def random_rows(random):
    """Unsorted, with repeats, shared instants and empty events."""
    items = random.sample(["a", "b", "B", "10", "é"], random.randint(1, 5))
    rows = [
        (f"c{customer}", random.randrange(9), random.choices(items, k=random.choice([0, 1, 1, 1, 2, 2, 3])))
        for customer in range(random.randint(1, 7))
        for _ in range(random.randint(1, 6))
    ]
    return random.sample(rows, len(rows))


def transactions(rows, exclude=()):
    found = defaultdict(set)
    for customer, second, basket in rows:
        found[customer, second] |= set(basket) - set(exclude)
    return {key: sorted(basket) for key, basket in sorted(found.items()) if basket}


def supporters(rows, max_length=None, max_gap=None, exclude=()):
    """Every pattern that anyone supports, and who."""
    ending, found = {}, defaultdict(set)
    for (customer, second), basket in transactions(rows, exclude).items():
        prefixes = {()}
        for (other, earlier), patterns in ending.items():
            if other == customer and (max_gap is None or second - earlier <= max_gap):
                prefixes |= {pattern for pattern in patterns if len(pattern) != max_length}
        steps = [step for size in range(len(basket)) for step in combinations(basket, size + 1)]
        ending[customer, second] = {(*prefix, step) for prefix in prefixes for step in steps}
        for pattern in ending[customer, second]:
            found[pattern].add(customer)
    return found


def inside(pattern, other):
    return pattern != other and any(
        all(set(step) <= set(host) for step, host in zip(pattern, hosts, strict=True))
        for hosts in combinations(other, len(pattern))
    )


def outermost(patterns):
    kept = []
    for pattern in sorted(patterns, key=lambda pattern: -sum(map(len, pattern))):
        if not any(inside(pattern, other) for other in kept):
            kept.append(pattern)
    return kept


def ranked(supports):
    return [
        {"steps": [list(step) for step in pattern], "support": supports[pattern]}
        for pattern in sorted(supports, key=lambda pattern: (-supports[pattern], pattern))
    ]


def large_and_maximal(rows, threshold, max_length):
    large = {p: len(who) for p, who in supporters(rows, max_length).items() if len(who) >= threshold}
    return ranked(large), ranked({pattern: large[pattern] for pattern in outermost(large)})


def admitted_and_closed(rows, query):
    gap = None if query.max_gap is None else query.max_gap.total_seconds()
    groups = defaultdict(list)
    for pattern, who in supporters(rows, query.max_length, gap, query.exclude).items():
        if (
            len(who) >= query.min_support
            and len(pattern) >= query.min_length
            and (query.starts_with is None or query.starts_with in pattern[0])
            and (query.ends_with is None or query.ends_with in pattern[-1])
            and (query.containing is None or any(query.containing in step for step in pattern))
        ):
            groups[frozenset(who)].append(pattern)
    admitted = {pattern: len(who) for who, group in groups.items() for pattern in group}
    closed = {pattern: len(who) for who, group in groups.items() for pattern in outermost(group)}
    return ranked(admitted), ranked(closed)
