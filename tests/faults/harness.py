"""Streams a seeded workload while faults are injected, then compares every tick with `seqtide mine`."""

import asyncio
import itertools
import json
import random
from contextlib import ExitStack
from datetime import datetime

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from rig import answer, until
from workloads import START, shoppers

CODECS = [None, "gzip", "snappy", "lz4", "zstd"]
ROUND_SECONDS = 20


class Run:
    """Every wait sends more input: rounds of events, each with a bad message and one that has expired."""

    def __init__(self, rig, seed, workers, segments=0, miners=1):
        self.rig, self.rng, self.size = rig, random.Random(seed), workers
        self.query = {"window_length": "1m", "window_count": 4, "top": 8, "max_length": 3}
        self.query |= {"segment_field": "shop"} if segments else {}
        self.segments, self.miners, self.partitions = segments, miners, 4
        self.workers, self.events, self.landed = [], [], []
        self._rounds, self._letters, self._ends, self._checkpoints = 0, {}, {}, {}
        self._loop, self._clients = asyncio.Runner(), []
        rig.constants["stream.member.SESSION_SECONDS"] = 2

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.push(self)
            self.staff()
            for worker in self.workers:
                worker.ready()
            self.connect()
            self.catch_up()
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        self.disconnect()
        self._loop.close()

    def connect(self):
        self.disconnect()
        self._producers = itertools.cycle([self.producer(compression_type=codec) for codec in CODECS])
        self._ticks = self._client(AIOKafkaConsumer, auto_offset_reset="earliest")
        self.do(
            lambda: asyncio.sleep(0, self._ticks.assign([TopicPartition(f"{self.rig.name}.patterns", 0)]))
        )

    def producer(self, **options):
        return self._client(AIOKafkaProducer, enable_idempotence=True, **options)

    def do(self, work):
        """The result of `await work()`, in the clients' loop."""

        async def call():
            return await work()

        return self._loop.run(call())

    def hire(self):
        self.workers.append(
            self.rig.worker(**self.query, partitions=self.partitions, journal_partitions=self.miners)
        )
        return self.workers[-1]

    def staff(self):
        while len(self.workers) < self.size:
            self.hire()

    def release(self, worker):
        """`worker` may end from now on."""
        self.workers.remove(worker)
        return worker

    def round(self):
        """The next events in time order."""
        events = shoppers(
            self.rng.random(), 30 * max(4, self.segments), ROUND_SECONDS, segments=self.segments
        )
        return [event | {"time": event["time"] + self._rounds * ROUND_SECONDS} for event in events]

    def send(self, producer, messages):
        async def deliver():
            topic = f"{self.rig.name}.transactions"
            sends = [
                await producer.send(topic, json.dumps(message).encode(), partition=row % self.partitions)
                for row, message in enumerate(messages)
            ]
            return await asyncio.gather(*sends)

        return self.do(deliver)

    def feed(self, producer=None):
        events = self.round()
        refused = {"missing_field": {"items": ["a"]}}
        if self.landed:
            refused["expired"] = events[0] | {"time": START - 3600}
        acks = self.send(producer or next(self._producers), [*refused.values(), *events])
        self._letters |= {
            (ack.partition, ack.offset): reason for ack, reason in zip(acks, refused, strict=False)
        }
        self.events += events
        self._rounds += 1

    def until(self, probe, what):
        def step():
            self.feed()
            self._observe()
            found = probe()
            for worker in self.workers:
                assert found or worker.process.poll() is None or self.rig.sprung(), worker.log.read_text()
            return found

        return until(step, what, 90)

    def catch_up(self):
        """Wait until every miner has checkpointed, and each segment has a tick of events not yet sent."""
        now, before = START + self._rounds * ROUND_SECONDS, self.rig.checkpoints()
        self.until(
            lambda: (
                sum(end > now for end in self._ends.values()) == (self.segments or 1)
                and all(self._checkpoints.get(n, -1) > before.get(n, -1) for n in range(self.miners))
            ),
            "ticks to go on",
        )

    def inject(self, fault, *arguments):
        """`fault` returns once it has seen itself land."""
        fault(self, *arguments)
        self.landed.append(
            (" ".join([fault.__name__, *map(str, arguments)]), START + self._rounds * ROUND_SECONDS)
        )
        self.staff()
        self.catch_up()

    def verify(self):
        rig = self.rig
        rig.run("send", "--flush")
        expected = rig.mined(self.events, **self.query)
        ticks = rig.ticks(len(expected))
        assert list(map(answer, ticks)) == expected
        assert all(tick["complete"] and not tick["late"] for tick in ticks)
        assert sum(tick["expired"] for tick in ticks) == list(self._letters.values()).count("expired")
        letters = {(int(h["partition"]), int(h["offset"])): h["reason"] for h, _ in rig.letters()}
        assert letters == self._letters
        assert all(_end(ticks[0]) < at < _end(ticks[-1]) for _, at in self.landed)
        assert min(record.offset for record in rig.records("journal") if record.partition == 0) > 0
        assert not any("Traceback" in worker.log.read_text() for worker in rig.workers)
        return ticks

    def _observe(self):
        for record in itertools.chain(*self.do(self._ticks.getmany).values()):
            tick = json.loads(record.value)
            known = self._ends.get(record.key, START)
            assert _end(tick) <= known + 60, "a tick came before the one that precedes it"
            self._ends[record.key] = max(known, _end(tick))
        checkpoints = self.rig.checkpoints()
        assert all(checkpoints[n] >= at for n, at in self._checkpoints.items()), "a checkpoint was undone"
        self._checkpoints = checkpoints

    def _client(self, kind, **options):
        async def start():
            self._clients.append(kind(bootstrap_servers=self.rig.broker, **options))
            await self._clients[-1].start()

        self.do(start)
        return self._clients[-1]

    def disconnect(self):
        while self._clients:
            self.do(self._clients.pop().stop)


def _end(tick):
    return datetime.fromisoformat(tick["end"]).timestamp()
