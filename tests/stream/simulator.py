"""Producers, partitions and a worker on a manual clock. All but Kafka and the JSON is the worker's own code.

Times are seconds after `NOW`. Every event has a customer of its own, so a tick's transactions count its events.
"""

import random
from bisect import bisect_right
from typing import NamedTuple
from unittest import mock

import numpy as np

from seqtide.decoding import Decoded, Filtered
from seqtide.events import Events
from seqtide.stream import journal, pacing
from seqtide.stream.blocks import BlockMaker, Fetched
from seqtide.stream.lookout import Lookout
from seqtide.stream.pacing import Pacer
from timeline import Timeline, at

WINDOW, COUNT, GRACE, IDLE = 20, 3, 5, 2
HOUR, DAY = 3600, 86_400
# Pacing's two numbers, scaled down with the timelines.
BACKLOG_RECORDS, READ_AHEAD_RECORDS = 4, 30


class Record(NamedTuple):
    produced: float
    time: float
    sent: float
    """Its Kafka timestamp."""
    odd: bool = False
    offset: int = 0
    key = value = timestamp = None


class Decoder:
    def decode_records(self, records, topics):
        count = len(records)
        time, sent = (np.array([at(r[column]) for r in records], np.int64) for column in (1, 2))
        names, codes = [str(id(record)) for record in records], np.arange(count, dtype=np.int32)
        events = Events(names, ["a"], codes, time, np.ones(count, np.int32), np.zeros(count, np.int32))
        decoded = Decoded(events, np.arange(count), [], Filtered(*[np.empty(0, np.intp)] * 3))
        return decoded, np.array([r.offset for r in records], np.int64), sent


def live(rng, seconds, delay, jitter, rates):
    """Each partition at its own rate, with lulls in which nobody does anything."""
    lull = rng.uniform(0, seconds)
    lull_end, logs = lull + rng.choice([0, 0, 10, 50]), []
    for rate in rates:
        times = [rng.uniform(0, seconds) for _ in range(round(rate * seconds))]
        sent = sorted((time + rng.uniform(0, jitter), time) for time in times if not lull < time < lull_end)
        logs.append([Record(produced, time - delay, produced) for produced, time in sent])
    return logs


def history(rng, windows, per_window, partitions, produced, age):
    """In order within each partition. Some partitions are empty, and some begin late or end early."""
    span, logs = windows * WINDOW, []
    for number in range(partitions):
        begin, end = rng.choice([(0, 1), (0, 1), (0, 0), (0, 0.3), (0.6, 1)]) if number else (0, 1)
        count = round(windows * per_window * (end - begin) * (rng.choice([1, 1, 0.02]) if number else 1))
        shares = sorted(rng.uniform(begin, end) for _ in range(count))
        logs.append([Record(produced(x), (x - 1) * span - age, produced(x)) for x in shares])
    return logs


def with_wrong_clocks(rng, logs, after):
    """Up to 5 of any 100 records in a row, of those produced after `after`, get any time."""
    for log in logs:
        odd = []
        for row, record in enumerate(log):
            is_allowed = record.produced > after and (len(odd) < 5 or row - odd[-5] >= 100)
            if is_allowed and rng.random() < (0.8 if odd and odd[-1] == row - 1 else 0.05):
                near = record.time + rng.choice([-DAY, -70, -8, 0.9, 3, 8, 70, 3540])
                time = rng.choice([near, near, record.produced + rng.choice([0, 0, 3540, 2 * HOUR])])
                log[row] = Record(record.produced, time, rng.choice([time, record.sent]), odd=True)
                odd.append(row)
    return logs


def quorum_time(logs):
    return min((log[10].produced for log in logs if len(log) > 10), default=float("inf"))


class Simulation:
    """One worker reads `logs`. It may stall between any two steps, and crash before it commits."""

    def __init__(self, logs, rng=None, step=0.5, fetch_records=1000, stalls=()):
        self.logs = [[record._replace(offset=offset) for offset, record in enumerate(log)] for log in logs]
        self.rng, self.step, self.fetch_records, self.stalls = (
            rng or random.Random(0),
            step,
            fetch_records,
            stalls,
        )
        self.line = line = Timeline(
            len(logs), window_length=WINDOW, window_count=COUNT, grace=GRACE, idle=IDLE
        )
        line.maker = BlockMaker(line.settings, Decoder(), line.terms.origin, 1)
        self.harmed, self.closed_at, self.most_held = [], [], 0
        """Right records that came late or expired; when each tick came; the most events held."""
        self._produced = [[record.produced for record in log] for log in self.logs]
        self._committed, self._fetched_at = dict.fromkeys(range(len(logs)), 0), 0
        self._start_ingest()

    def run(self, until):
        constants = {"BACKLOG_RECORDS": BACKLOG_RECORDS, "READ_AHEAD_RECORDS": READ_AHEAD_RECORDS}
        with mock.patch.multiple(pacing, **constants):
            while self.line.now < until or self._waits(self._ends(self.line.now)):
                assert self.line.now < until + 100 * HOUR, "ingest is stuck"
                self._cycle()
        return self

    def order_flush(self):
        order = journal.FlushOrder(self._ends(self.line.now))
        self.line.append(journal.FLUSH, journal.encode(order))
        self._observe()

    def _start_ingest(self):
        self._lookout, self._next, self._paused = Lookout(), dict(self._committed), set()
        self._pacer = Pacer(self.line.settings, self._lookout)

    def _ends(self, moment):
        return {number: bisect_right(produced, moment) for number, produced in enumerate(self._produced)}

    def _waits(self, ends):
        return any(self._committed[number] < end for number, end in ends.items())

    def _maybe_stall(self):
        if self.stalls and self.rng.random() < 0.01:
            self.line.now += self.rng.choice(self.stalls)

    def _cycle(self):
        line, lookout = self.line, self._lookout
        line.now += self.step
        self._maybe_stall()
        # A consumer fetches ahead, so what it returns may be as old as its last call.
        is_stale = self.stalls and self.rng.random() < 0.3
        ends, self._fetched_at = self._ends(self._fetched_at if is_stale else line.now), line.now
        stops = {
            p: first if p in self._paused else max(first, min(ends[p], first + self.fetch_records))
            for p, first in self._next.items()
        }
        heartbeats = lookout.looked(self._ends(line.now), line.now, stops, self._pacer.timeless)
        fetched = [
            Fetched(p, first, stops[p], self.logs[p][first : stops[p]], heartbeats.get(p), False, arrived)
            for p, first in self._next.items()
            if stops[p] > first or p in heartbeats
            for arrived in [lookout.arrival(p, stops[p])]
        ]
        self._maybe_stall()
        if fetched or lookout.needs_append:
            self._journal(fetched)
        self._next = stops
        if self.stalls and self.rng.random() < 0.005:
            self._start_ingest()
        else:
            self._committed = dict(stops)
            self._paused = self._pacer.to_pause(stops, {}, line.now)

    def _journal(self, fetched):
        line, replay = self.line, self.line.replay
        if replay.ticker.open is not None:
            closed = replay.ticker.start(replay.ticker.open)
            fresh = [
                r for part in fetched for r in part.records if r.offset >= replay.clock.seen(part.partition)
            ]
            self.harmed += [record for record in fresh if not record.odd and at(record.time) < closed]
        for (block,), letters, spans, *_ in line.maker.make(fetched, len(self.logs), at(line.now)):
            line.letters += letters
            line.append(journal.BLOCK, block)
            self._lookout.acknowledged([at(line.now)], line.now)
            self._pacer.journaled(spans)
        self._observe()

    def _observe(self):
        self.closed_at += [self.line.now] * (len(self.line.ticks) - len(self.closed_at))
        self.line.replay.ticker.settle()
        self.most_held = max(self.most_held, self.line.replay.ticker.occurrences)
