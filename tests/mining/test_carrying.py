"""What a miner carries from tick to tick must never change an answer."""

import random

import pytest

import oracle
from oracle import columns, listed
from seqtide.mining import miner
from seqtide.settings import Mining, Query
from seqtide.ticker.segment import whole_ticks
from seqtide.ticker.ticker import Ticker

LENGTH = 20
FILTERS = [{}] * 4 + [{"starts_with": "a"}, {"ends_with": "b"}, {"containing": "c"}, {"exclude": ["a"]}]
LIMITS = [
    {},
    {"max_gap": 2},
    {"max_gap": 25},
    {"max_span": 4},
    {"consecutive": True},
    {"distinct": True},
    {"collapse_repeats": True},
    {"max_gap": 3, "max_span": 4, "consecutive": True, "distinct": True, "collapse_repeats": True},
]


@pytest.fixture
def carried(monkeypatch):
    """A list with an entry for each tick that carried its counts."""
    seen, carry = [], miner.carry
    monkeypatch.setattr(miner, "carry", lambda *args: seen.append(1) or carry(*args))
    return seen


def within(tick, events):
    return [event for event in events if tick.start.timestamp() <= event[1] < tick.end.timestamp()]


def window_of_visits(rng, number, scripts):
    """Many visitors follow one of a few scripts. Names come back, and items come into fashion and go."""
    events = []
    for _ in range(rng.choice([0, 6, 12, 12, 40])):
        customer = f"c{rng.randrange(3)}" if rng.random() < 0.1 else f"v{rng.randrange(60 + 30 * number)}"
        time, pace = LENGTH * number + rng.randrange(LENGTH), rng.choice([1, 1, 3])
        steps = rng.choice(scripts) + [[f"fad{number // 3}"]] * (rng.random() < 0.3)
        events += [(customer, time + pace * n, rng.sample(s, len(s))) for n, s in enumerate(steps)]
    return events


def slides(rng, scripts, query):
    """Each tick of 16 windows, some with late events, with its segment and the events that it covers."""
    ticker, seen = Ticker(Mining(window_length=LENGTH, window_count=9, **query)), []
    for number in range(16):
        events = window_of_visits(rng, number, scripts)
        if number and rng.random() < 0.4:
            events += window_of_visits(rng, rng.randrange(max(0, number - 4), number), scripts)[:5]
        seen += events
        if events:
            ticker.add(columns(events))
        for tick in ticker.advance(ticker.start(number + 1)):
            yield ticker.segments[None], tick, within(tick, seen)


@pytest.mark.parametrize("limits", LIMITS, ids=str)
def test_every_tick_equals_brute_force(limits, carried, divide, monkeypatch):
    monkeypatch.setattr(miner, "CARRIED_SHARE", 10)
    for seed in range(9):
        rng = random.Random(seed)
        scripts = [[rng.sample("abcde", rng.choice([1, 1, 2])) for _ in range(n)] for n in (1, 2, 2, 3, 3)]
        query = {"top": rng.choice([1, 4, 30]), "max_length": 2 + seed % 2}
        query |= rng.choice(FILTERS) | limits
        divide([1, 2, 7][seed % 3], 400)
        for _, tick, events in slides(rng, scripts, query):
            assert listed(tick) == oracle.top_k(events, **query), (seed, tick.end)
    assert len(carried) > 40


@pytest.mark.parametrize("query", [{}, {"max_gap": 3}, {"containing": "i9"}])
def test_items_that_rise_and_fall_past_the_floor_give_the_answer_from_scratch(query, carried):
    rng, events = random.Random(1), []
    for number in range(30):
        items = [f"i{n}" for n in range(12)] + [f"fad{number // 4}-{n}" for n in range(30)]
        weights = [1 / (n % 12 + 1 + n // 12) ** 1.5 for n in range(len(items))]
        for customer in range(200 if 12 < number < 21 else 1_000):
            time = LENGTH * number + rng.randrange(LENGTH)
            for item in rng.choices(items, weights, k=rng.randint(1, 6)):
                events.append((f"c{number}-{customer}", time := time + rng.choice([0, 1, 2]), [item]))
    ticker = Ticker(Mining(window_length=LENGTH, window_count=6, top=25, **query))
    ticks = list(ticker.replay(columns(events)))
    assert 5 < len(carried) < len(ticks) - 5
    for tick in ticks:
        (scratch,) = whole_ticks(columns(within(tick, events)), Query(top=25, **query))
        assert [(p.steps, p.funnel) for p in tick.patterns] == [(p.steps, p.funnel) for p in scratch.patterns]
