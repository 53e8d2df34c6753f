"""The definitions of docs/ranks.md by brute force. Events are (customer, seconds, items) triples."""

import math
from collections import Counter, defaultdict
from functools import cache

import pytest

from seqtide.units import SECOND


class Group:
    """Some customers' histories under one query's limits. Patterns are tuples of frozensets."""

    def __init__(self, events, window_of, query, exclude=()):
        by_time = defaultdict(lambda: defaultdict(set))
        for customer, time, items in events:
            by_time[customer][time] |= set(items) - {*query.get("exclude", ()), *exclude}
        self.histories = []
        for baskets in by_time.values():
            history = []
            for time, basket in sorted(baskets.items()):
                repeat = query.get("collapse_repeats") and history and history[-1][1] == basket
                if basket and not repeat:
                    history.append((time, basket))
            self.histories.append(history)
        self.window_of, self.consecutive = window_of, query.get("consecutive", False)
        self.gap, self.span = query.get("max_gap", math.inf), query.get("max_span", math.inf)
        self.limited = self.consecutive or min(self.gap, self.span) < math.inf
        self.matches, self.exposure = cache(self.matches), cache(self.exposure)

    def matches(self, steps):
        """For each history, the first and last transaction of every match."""
        if len(steps) == 1:
            return [
                {(t, t) for t, (_, basket) in enumerate(own) if steps[0] <= basket} for own in self.histories
            ]
        return [
            {
                (first, t)
                for first, last in earlier
                for t in range(last + 1, len(own))
                if steps[-1] <= own[t][1]
                and (t == last + 1 or not self.consecutive)
                and own[t][0] - own[last][0] <= self.gap
                and own[t][0] - own[first][0] <= self.span
            }
            for own, earlier in zip(self.histories, self.matches(steps[:-1]), strict=True)
        ]

    def support(self, steps):
        return sum(map(bool, self.matches(steps)))

    def funnel(self, steps):
        return [self.support(steps[: length + 1]) for length in range(len(steps))]

    def exposure(self, lead_in, last):
        taken, exposed = Counter(), Counter()
        repeats = sum(last <= step for step in lead_in)
        for history, matches in zip(self.histories, self.matches((*lead_in, frozenset())), strict=True):
            takes = [t for t, (_, basket) in enumerate(history) if last <= basket]
            closing = takes[repeats] if repeats < len(takes) else math.inf
            for t in {t for _, t in matches if t <= closing}:
                time, basket = history[t]
                taken[self.window_of(time)] += t == closing
                exposed[self.window_of(time)] += len(basket)
        return taken, exposed

    def chance(self, steps):
        """The score, `expected` and `observed`."""
        *lead_in, last = steps
        taken, exposed = self.exposure(tuple(lead_in), last)
        verdicts = []
        for rival in [lead_in[1:]] if self.limited else [lead_in[1:], lead_in[:-1]]:
            rival_taken, rival_exposed = self.exposure(tuple(rival), last)
            observed = sum(taken[w] for w in rival_exposed)
            expected = sum(exposed[w] * rival_taken[w] / rival_exposed[w] for w in sorted(rival_exposed))
            verdicts.append((deviance(observed, expected), expected, observed))
        score, expected, observed = min(verdicts)
        agreed = len({seen > due for _, due, seen in verdicts}) == 1
        return (score, expected, observed) if agreed else (0, observed, observed)


def deviance(observed, expected):
    if not expected:
        return 0
    return 2 * (expected - observed + (observed and observed * math.log(observed / expected)))


def as_steps(steps):
    return tuple(frozenset([step] if isinstance(step, str) else step) for step in steps)


def everyone(events, tick, query, window_count, exclude=()):
    """The customers of the tick's horizon."""
    start, end = (round(time.timestamp() * SECOND) for time in (tick.start, tick.end))

    def window_of(time):
        return (time * SECOND - start) * window_count // (end - start)

    inside = [event for event in events if 0 <= window_of(event[1]) < window_count]
    return Group(inside, window_of, query, exclude), inside


def two_sides(events, window_of, query, window_count):
    if query["rank"] == "contrast":
        members = {customer for customer, _, items in events if query["cohort"] in items}
        parts = [[e for e in events if (e[0] in members) == inside] for inside in (True, False)]
    else:
        half = window_count // 2
        newer = range(window_count - half, window_count)
        parts = [[e for e in events if window_of(e[1]) + shift in newer] for shift in (0, half)]
    return [Group(part, window_of, query, [query.get("cohort")]) for part in parts]


def difference(sides, chain):
    (a, n), (b, m) = ((side.support(as_steps(chain)), len(side.histories)) for side in sides)
    table = [(a, n, a + b), (b, m, a + b), (n - a, n, n + m - a - b), (m - b, m, n + m - a - b)]
    return sum(deviance(cell, row * column / (n + m)) for cell, row, column in table), b * n / m, a


def standing_out(events, tick, query, window_count, bar):
    """What the tick should list, as (steps, funnel, observed, expected, score)."""
    group, events = everyone(events, tick, query, window_count, [query.get("cohort")])
    least, surprise = query.get("min_support", 2), query["rank"] == "surprise"
    names = {item for _, _, items in events for item in items}
    items = [item for item in names if group.support(as_steps([item])) >= least]
    sides = [] if surprise else two_sides(events, group.window_of, query, window_count)
    if not items or not all(side.histories for side in sides):
        return []
    found, tried = [], {(item,) for item in items}
    while tried:
        growing = [chain for chain in tried if len(chain) == 1]
        for chain in tried:
            if surprise and len(chain) == 1:
                continue
            score, expected, observed = (
                group.chance(as_steps(chain)) if surprise else difference(sides, chain)
            )
            if score < bar(len(items)):
                continue
            if surprise:
                stands_out = observed > expected and observed >= least
            else:
                parts = [difference(sides, part) for part in (chain[1:], chain[:-1]) if part]
                alike = [own for own, due, seen in parts if (seen - due) * (observed - expected) > 0]
                above = all(round(score, 6) > round(own, 6) for own in alike)
                stands_out = above and group.support(as_steps(chain)) >= least
            if stands_out:
                growing.append(chain)
            rarer = surprise and observed < expected and "ends_with" in query
            if (stands_out or rarer) and admits(query, chain):
                found.append((-round(score, 6), chain, observed, expected))
        growing = [chain for chain in growing if len(chain) < query.get("max_length", 5)]
        tried = {new for old in growing for x in items if x not in old for new in ((x, *old), (*old, x))}
    found.sort()
    return [
        ([[item] for item in chain], group.funnel(as_steps(chain)), observed, near(expected), near(-negated))
        for negated, chain, observed, expected in found
        if negated <= found[: query.get("top", 20)][-1][0]
    ]


def admits(query, chain):
    held = {"starts_with": chain[:1], "ends_with": chain[-1:], "containing": chain}
    return len(chain) >= query.get("min_length", 1) and all(query[f] in held[f] for f in held if f in query)


def near(number):
    return pytest.approx(number, abs=2e-6)


def rows(tick):
    return [(p.steps, p.funnel, p.observed, p.expected, p.score) for p in tick.patterns]
