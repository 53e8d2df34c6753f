"""The clock's four promises, over seeded timelines. `make chaos` runs thousands: TIMELINES says how many of each."""

import os
import random

from seqtide.stream import journal
from stream.simulator import (
    COUNT,
    DAY,
    GRACE,
    HOUR,
    IDLE,
    READ_AHEAD_RECORDS,
    WINDOW,
    Simulation,
    history,
    live,
    quorum_time,
    with_wrong_clocks,
)
from timeline import Timeline

SEEDS = range(int(os.environ.get("TIMELINES", "15")))


def assert_kept(run, seed):
    """No right record was late; each tick counts what its offsets hold; no window closed before it began."""
    line = run.line
    assert not run.harmed, (seed, run.harmed[:3])
    lettered = {(letter.partition, letter.offset) for letter in line.letters}
    assert all(run.logs[partition][offset].odd for partition, offset in lettered), seed
    for tick, end, closed_at in zip(line.ticks, line.ends, run.closed_at, strict=True):
        assert end - WINDOW <= closed_at, seed
        seen = [(o.partition, r) for o in tick.offsets for r in run.logs[o.partition][: o.next]]
        inside = [
            r for p, r in seen if end - COUNT * WINDOW <= r.time < end and (p, r.offset) not in lettered
        ]
        assert tick.transactions == len(inside), seed
    windows = {(r.time // WINDOW + 1) * WINDOW for log in run.logs for r in log if not r.odd}
    assert windows <= set(line.ends), seed


def test_wrong_clocks_and_stalls_harm_no_record_of_a_live_stream():
    for seed in SEEDS:
        rng = random.Random(seed)
        rates = [rng.choice([0.3, 3]), *rng.choices([0, 0.02, 0.3, 3], k=rng.randrange(4))]
        logs = live(rng, 120, rng.choice([0.01, 0.01, 3, 120]), rng.choice([0, 0.5, 3.5]), rates)
        logs = with_wrong_clocks(rng, logs, after=quorum_time(logs))
        run = Simulation(logs, rng, 1, rng.choice([2, 8, 1000]), stalls=[3, 30, HOUR]).run(until=130)
        run.order_flush()
        assert_kept(run, seed)


def test_wrong_clocks_and_stalls_harm_no_record_of_history_as_it_is_produced():
    for seed in SEEDS:
        rng = random.Random(seed)
        pauses = [(rng.random(), rng.choice([1, 5, 25])) for _ in range(2)]

        def produced(share, pauses=pauses):
            return 100 * share + sum(seconds for begins, seconds in pauses if share > begins)

        logs = history(rng, 30, 6, rng.randint(1, 4), produced, age=rng.choice([HOUR, 30 * DAY]))
        logs = with_wrong_clocks(rng, logs, after=quorum_time(logs))
        run = Simulation(logs, rng, 2, rng.choice([3, 40]), stalls=[3, 30, HOUR]).run(until=160)
        run.order_flush()
        assert_kept(run, seed)


def test_a_backlog_gives_every_tick_in_the_memory_of_a_few_horizons():
    for seed in SEEDS:
        rng, per_window, fetch = random.Random(seed), 6, 6
        partitions = rng.randint(1, 5)
        logs = history(rng, 75, per_window, partitions, lambda _: 0, age=rng.choice([0, HOUR, 30 * DAY]))
        run = Simulation(with_wrong_clocks(rng, logs, after=-1), rng, 2, fetch).run(until=0)
        run.order_flush()
        assert_kept(run, seed)
        odd = sum(record.odd for log in logs for record in log)
        # Half a horizon of lead, the vote's five records and a fetch come on top of the horizon itself.
        few_horizons = partitions * (2 * COUNT * per_window + 5 + 2 * fetch)
        assert run.most_held <= few_horizons + READ_AHEAD_RECORDS + odd, seed


def test_a_flush_in_the_midst_of_wrong_clocks_closes_no_window_that_has_not_begun():
    for seed in SEEDS:
        rng = random.Random(seed)
        run = Simulation(with_wrong_clocks(rng, live(rng, 60, 0.01, 0, [2, 0.1]), after=-1), rng, 1)
        for moment in sorted(rng.uniform(0, 60) for _ in range(3)):
            run.run(until=moment).order_flush()
        run.run(until=70)
        assert run.line.ends, seed
        assert all(end - WINDOW <= at for end, at in zip(run.line.ends, run.closed_at, strict=True)), seed
        assert all(run.logs[letter.partition][letter.offset].odd for letter in run.line.letters), seed


def test_a_healthy_live_stream_ticks_on_time_and_a_replay_of_its_journal_agrees():
    for seed in SEEDS:
        rng, step = random.Random(seed), 0.5
        rates = [rng.choice([0.05, 0.5, 10]) for _ in range(rng.randint(1, 3))] + [0] * rng.randrange(2)
        run = Simulation(live(rng, 60, 0.01, 0.2, rates), rng, step).run(until=70)
        assert_kept(run, seed)
        for end, closed_at in zip(run.line.ends, run.closed_at, strict=True):
            # A partition with an event just after the grace needs no wait. Otherwise it follows after `idle`.
            nexts = [min((r.produced for r in log if r.time >= end + GRACE), default=DAY) for log in run.logs]
            assert closed_at <= min(max(nexts) + step, end + GRACE + 2 * IDLE + 2 * step + 0.25), seed
        again = Timeline(len(rates), **run.line.settings.model_dump(exclude_unset=True))
        again.journal = run.line.journal
        again.restart(journal.encode(journal.beginning(again.terms)))
        assert again.ticks == run.line.ticks, seed
