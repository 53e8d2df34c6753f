"""How time moves in Python's Stream."""

import random
import time

import pytest

import seqtide
from workloads import START, shoppers

WINDOWS = {"window_length": "1m", "window_count": 4}


def answers(ticks):
    return [(tick.end, tick.transactions, tick.patterns, tick.late or 0) for tick in ticks]


@pytest.mark.parametrize("size", [1, 20, 100])
@pytest.mark.parametrize("ahead", [45, 86_400])
def test_a_few_wrong_clocks_make_no_event_late(size, ahead):
    events, rng = shoppers(1, 400, 600), random.Random(size)
    for first in range(20, len(events), 150):
        for event in rng.sample(events[first : first + 30], 5):
            event["time"] += ahead
    stream, ticks = seqtide.Stream(**WINDOWS), []
    for first in range(0, len(events), size):
        ticks += stream.add(events[first : first + size])
    assert len(ticks) >= 9
    assert answers(ticks + stream.flush()) == answers(seqtide.mine(events, **WINDOWS))


def test_a_live_event_moves_time_at_once(monkeypatch):
    stream, closed_by = seqtide.Stream(**WINDOWS, grace=0), []
    for second in range(0, 250, 10):
        monkeypatch.setattr(time, "time", lambda second=second: START + second + 0.5)
        closed_by += [second for _ in stream.add([("ann", START + second, "tea")])]
    assert closed_by == [60, 120, 180, 240]


def test_events_that_no_tick_can_count_give_a_warning():
    stream = seqtide.Stream(window_length=10, window_count=2)
    stream.advance(100)
    with pytest.warns(UserWarning, match="2 of these events, up to 1970-01-01T00:01:20Z"):
        stream.add([("ann", 5, "a"), ("bob", 80, "a"), ("eve", 95, "a")])
    assert [(tick.customers, tick.late, tick.expired) for tick in stream.advance(110)] == [(1, 1, 2)]


def test_an_event_from_the_future_is_refused_and_the_stream_goes_on():
    stream = seqtide.Stream(window_length=10, grace=0)
    stream.add([("ann", 1, "a")])
    with pytest.raises(seqtide.InputError, match="future"):
        stream.add([("bob", 2, "a"), ("bob", "2999-01-01", "a")])
    assert [tick.customers for tick in stream.advance(10)] == [1]
