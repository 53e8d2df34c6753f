"""Named queries on a sliding horizon, with late events, restarts and several shards."""

from random import Random

import pytest

from oracle import columns
from ranks import brute
from ranks.inputs import LIMITS, RANKS, low_bar, name, visits
from seqtide.settings import Mining
from seqtide.stream import journal
from seqtide.ticker.segment import answer
from seqtide.ticker.ticker import Ticker
from seqtide.units import SECOND
from timeline import NOW, Timeline

WINDOWS = {"window_length": 8, "window_count": 4}


def deliver(queries, arrivals, restarts):
    """A worker's ticks. It is restarted from an earlier checkpoint at the seconds `restarts`."""
    line, stored = Timeline(1, queries=queries, threads=2, **WINDOWS), None
    for line.now in range(arrivals[-1][0] + 20):
        due = [{"customer": c, "time": t, "items": x} for at, (c, t, x) in arrivals if at == line.now]
        line.send(0, *due) if due else line.heartbeat(0)
        if line.now + 9 in restarts:
            stored, published = journal.encode(line.replay.checkpoint()), len(line.ticks)
        if line.now in restarts:
            del line.ticks[published:]
            line.restart(stored)
    return line.ticks


@pytest.mark.parametrize("limits", [LIMITS[at] for at in (3, 4, 6)], ids=name)
def test_every_tick_equals_brute_force(limits, lenient, monkeypatch):
    rng = Random(str(limits))
    events = [(c, NOW + t, items) for c, t, items in visits(rng, customers=70, seconds=60)]
    arrivals = sorted((event[1] - NOW + rng.choice([0] * 8 + [12, 20]), event) for event in events)
    common = {"top": 6, "max_length": 3, "track": ["b -> c + d", "c -> d -> f"]} | limits
    queries = {rank["rank"]: rank | common for rank in [*RANKS, {"rank": "support"}]}
    steady = deliver(queries, arrivals, restarts=())
    monkeypatch.setattr("seqtide.mining.shards.ONE_SHARD", 0)
    monkeypatch.setattr("seqtide.mining.shards.SHARD", 40)
    assert deliver(queries, arrivals, restarts=(33, 50, 71)) == steady

    assert [tick.name for tick in steady] == [None, *sorted(queries)] * (len(steady) // 5)
    assert sum(tick.late for tick in steady if tick.name == "trend") > 10
    assert {tick.name for tick in steady if tick.patterns} == {None, *queries}
    for tick in (tick for tick in steady if tick.name):
        seen = [event for _, event in arrivals[: tick.offsets[0].next]]
        group, _ = brute.everyone(seen, tick, limits, 4)
        assert [own.funnel for own in tick.tracked] == [
            group.funnel(brute.as_steps(own.steps)) for own in tick.tracked
        ]
        if tick.name != "support":
            assert brute.rows(tick) == brute.standing_out(seen, tick, queries[tick.name], 4, low_bar)


def test_a_named_query_gets_the_ticks_that_it_would_get_alone(lenient):
    events = columns(visits(Random(1)))
    queries = {"odd": {"rank": "surprise"}, "near": {"max_gap": 2, "top": 4}}
    together = list(Ticker(Mining(queries=queries, exclude="a", **WINDOWS)).replay(events))
    for own, query in (queries | {None: {"exclude": "a"}}).items():
        alone = Ticker(Mining(**query, **WINDOWS)).replay(events)
        assert [tick for tick in together if tick.name == own] == [
            tick.model_copy(update={"name": own}) for tick in alone
        ]


def test_a_frozen_horizon_answers_as_the_tick_did(lenient):
    ticker = Ticker(Mining(rank="trend", **WINDOWS))
    ticker.add(columns(visits(Random(2))))
    *_, tick = ticker.advance(40 * SECOND)
    snapshot = ticker.segments[None].snapshot()
    list(ticker.flush())
    assert brute.rows(answer(snapshot, tick.query)) == brute.rows(tick) != []


def test_a_tick_is_compared_with_what_was_published():
    ticker = Ticker(Mining(**WINDOWS))
    ticker.add(columns(visits(Random(3))))
    *_, whole = ticker.advance(32 * SECOND)
    cut = whole.model_copy(update={"patterns": whole.patterns[:2]})
    ticker.segments[None].published(cut)
    (tick,) = ticker.advance(40 * SECOND)
    known = [pattern.id for pattern in (*tick.patterns, *tick.left) if pattern.previous_support]
    assert sorted(known) == sorted(pattern.id for pattern in cut.patterns)
    assert any(pattern.new and pattern.id in {was.id for was in whole.patterns} for pattern in tick.patterns)


@pytest.mark.parametrize(("ratios", "compared"), [(None, 0), (3, 3)])
def test_a_large_sliding_horizon_has_ratios_on_request(ratios, compared, monkeypatch):
    monkeypatch.setattr("seqtide.ticker.answers.SMALL_HORIZON", 20)
    ticker = Ticker(Mining(ratios=ratios, **WINDOWS))
    ticker.add(columns(visits(Random(4))))
    *_, tick = ticker.advance(32 * SECOND)
    assert sum(pattern.expected is not None for pattern in tick.patterns) == compared
    assert all(
        pattern.expected for pattern in answer(ticker.segments[None].snapshot(), tick.query).patterns[:3]
    )


def test_much_that_expired_is_noted_once():
    ticker = Ticker(Mining(**WINDOWS))
    ticker.add(columns([(c, t + 100, items) for c, t, items in visits(Random(5))]))
    list(ticker.advance(128 * SECOND))
    notes = []
    for count, end in (50, 136), (0, 144), (2, 152):
        ticker.add(columns([(f"old{n}", n, ["a"]) for n in range(count)]))
        notes += [tick.note for tick in ticker.advance(end * SECOND)]
    assert notes[0].startswith("50 events since the previous tick came too late")
    assert notes[1:] == [None, None]
