"""The definitions by brute force, and small inputs to try them on. A row is (customer, second, items)."""

from collections import defaultdict
from itertools import combinations
from math import inf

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


def supporters(
    rows, max_length=None, max_gap=inf, max_span=inf, consecutive=False, collapse_repeats=False, exclude=()
):
    """Every pattern that anyone supports, and who."""
    by_customer, found = defaultdict(list), defaultdict(set)
    for (customer, second), basket in transactions(rows, exclude).items():
        history = by_customer[customer]
        if not (collapse_repeats and history and history[-1][1] == basket):
            history.append((second, basket))
    for customer, history in by_customer.items():
        ending = []
        for second, basket in history:
            prefixes = {(second, ())}
            for earlier, matches in ending[-1:] if consecutive else ending:
                if second - earlier <= max_gap:
                    prefixes |= {
                        (t, p) for t, p in matches if len(p) != max_length and second - t <= max_span
                    }
            steps = [step for size in range(len(basket)) for step in combinations(basket, size + 1)]
            ending.append(
                (second, {(start, (*prefix, step)) for start, prefix in prefixes for step in steps})
            )
            for _, pattern in ending[-1][1]:
                found[pattern].add(customer)
    return found


def supporters_under(rows, query):
    gap, span = (inf if limit is None else limit.total_seconds() for limit in (query.max_gap, query.max_span))
    return supporters(
        rows, query.max_length, gap, span, query.consecutive, query.collapse_repeats, query.exclude
    )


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
    groups = defaultdict(list)
    for pattern, who in supporters_under(rows, query).items():
        items = [item for step in pattern for item in step]
        if (
            len(who) >= query.min_support
            and len(pattern) >= query.min_length
            and not (query.distinct and len(set(items)) < len(items))
            and (query.starts_with is None or query.starts_with in pattern[0])
            and (query.ends_with is None or query.ends_with in pattern[-1])
            and (query.containing is None or any(query.containing in step for step in pattern))
        ):
            groups[frozenset(who)].append(pattern)
    admitted = {pattern: len(who) for who, group in groups.items() for pattern in group}
    closed = {pattern: len(who) for who, group in groups.items() for pattern in outermost(group)}
    return ranked(admitted), ranked(closed)
