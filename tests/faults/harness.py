"""Streams a seeded workload while faults are injected, then compares every tick with `seqtide mine`."""

import asyncio
import itertools
import json
import random
import re
import time
from contextlib import ExitStack
from datetime import datetime

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError

from faults.clocks import WrongClocks
from rig import answer, until
from seqtide.kafka.failover import Admin, Connections
from workloads import START, shoppers

CODECS = [None, "gzip", "snappy", "lz4", "zstd"]
ROUND_SECONDS = 20
_LEAD_SECONDS, _TRICKLE_SECONDS = 240, 0.5
_FOREVER = str(2**62)
_ANY_TIMESTAMP = {"message.timestamp.after.max.ms": _FOREVER, "segment.ms": _FOREVER, "retention.ms": "-1"}


class Run:
    """Every wait sends more input: rounds of events, each with a bad message and some wrong clocks."""

    def __init__(self, rig, seed, workers, segments=0, miners=1):
        self.rig, self.rng, self.size = rig, random.Random(seed), workers
        self.query = {"window_length": "1m", "window_count": 4, "top": 8, "max_length": 3}
        self.query |= {"segment_field": "shop"} if segments else {}
        self.segments, self.miners, self.partitions = segments, miners, 4
        self.workers, self.events, self.landed = [], [], []
        self.clocks, self.odd, self._bad = WrongClocks(self.rng), {}, set()
        self._rounds, self._ends, self._checkpoints = 0, {}, {}
        self._loop, self._clients = asyncio.Runner(), []
        rig.constants["stream.member.SESSION_SECONDS"] = 1.5

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.push(self)
            self.rig.create("transactions", self.partitions, _ANY_TIMESTAMP)
            self.staff()
            for worker in self.workers:
                worker.ready()
            self.connect()
            self.catch_up()
            # A segment counts no expired event before its first tick.
            self._uncounted = set(self.odd if self.segments else ())
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        self.disconnect()
        self._loop.close()

    def connect(self):
        self.disconnect()
        self._producers = itertools.cycle([self.producer(compression_type=codec) for codec in CODECS])
        self._admin = self._client(Admin)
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
        """Each message is (partition, event, Kafka timestamp or None). Returns each one's partition and offset."""

        async def deliver():
            topic = f"{self.rig.name}.transactions"
            sends = [
                await producer.send(topic, json.dumps(event).encode(), None, partition, stamp)
                for partition, event, stamp in messages
            ]
            return [(ack.partition, ack.offset) for ack in await asyncio.gather(*sends)]

        return self.do(deliver)

    def feed(self, producer=None):
        messages, right = [(0, {"items": ["a"]}, None)], []
        for row, event in enumerate(self.round()):
            partition = row % self.partitions
            if self.clocks.strikes(partition):
                messages.append((partition, *self.clocks.distort(event, self.events)))
            else:
                messages.append((partition, event, None))
                right.append(event)
        places = self.send(producer or next(self._producers), messages)
        self._bad.add(places[0])
        for place, (_, event, stamp) in zip(places, messages, strict=True):
            if stamp is not None:
                self.odd[place] = event
        self.events += right
        self._rounds, self._fed_at = self._rounds + 1, time.monotonic()

    def until(self, probe, what):
        def step():
            if self._is_hungry():
                self.feed()
            self._observe()
            found = probe()
            for worker in self.workers:
                assert found or worker.process.poll() is None or self.rig.sprung(), worker.log.read_text()
            return found

        return until(step, what, 90)

    def catch_up(self):
        """Wait until every miner has checkpointed, and each segment has a tick of events not yet sent."""
        self._observe()
        now, before = START + self._rounds * ROUND_SECONDS, self._checkpoints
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
        self.landed.append(" ".join(getattr(part, "__name__", str(part)) for part in (fault, *arguments)))
        self.staff()
        self.catch_up()

    def verify(self):
        """Only bad and odd records are dead letters, and the ticks are those of `mine` on all the others."""
        rig, flushed_at = self.rig, time.time()
        rig.run("send", "--flush")
        self._await_letters()
        letters = self._letters()
        assert {place for place, reason in letters.items() if reason == "missing_field"} == self._bad
        assert {letters[place] for place in letters.keys() - self._bad} == {"expired", "future"}
        assert letters.keys() - self._bad < self.odd.keys()
        counted = self.events + [event for place, event in self.odd.items() if place not in letters]
        expected = [tick for tick in rig.mined(counted, **self.query) if _end(tick) - 60 <= flushed_at]
        ticks = rig.ticks(len(expected))
        for tick, mined in zip(ticks, expected, strict=False):
            assert _comparable(tick, flushed_at) == _comparable(mined, flushed_at)
        assert all(flushed_at < _end(tick) - 60 <= time.time() for tick in ticks[len(expected) :])
        assert all(tick["complete"] for tick in ticks)
        expired = {place for place, reason in letters.items() if reason == "expired"}
        assert len(expired - self._uncounted) <= sum(tick["expired"] for tick in ticks) <= len(expired)
        assert 0 < sum(tick["late"] for tick in ticks) < len(self.odd)
        assert min(record.offset for record in rig.records("journal") if record.partition == 0) > 0
        assert not any("Traceback" in worker.log.read_text() for worker in rig.workers)
        return ticks

    def _is_hungry(self):
        """While ticks lag, input only trickles. Else a slow machine would fall ever further behind."""
        lag = START + self._rounds * ROUND_SECONDS - min(self._ends.values(), default=START)
        return lag < _LEAD_SECONDS or time.monotonic() - self._fed_at > _TRICKLE_SECONDS

    def _await_letters(self):
        """A letter is written before any tick that covers its record, and the last records need the flush."""
        newest = max(event["time"] for event in self.events)
        until(lambda: self._observe(ordered=False) or min(self._ends.values()) > newest, "the last ticks")

    def _letters(self):
        return {(int(h["partition"]), int(h["offset"])): h["reason"] for h, _ in self.rig.letters()}

    def _observe(self, ordered=True):
        for record in itertools.chain(*self.do(self._ticks.getmany).values()):
            tick = json.loads(record.value)
            known = self._ends.get(record.key, START)
            assert not ordered or _end(tick) <= known + 60, "a tick came before the one that precedes it"
            self._ends[record.key] = max(known, _end(tick))
        try:
            found = self.do(lambda: self._admin.list_consumer_group_offsets(f"{self.rig.name}.miner"))
        except KafkaError:  # The group's coordinator is moving.
            return
        checkpoints = {place.partition: json.loads(at.metadata)["checkpoint"] for place, at in found.items()}
        assert all(at >= self._checkpoints.get(n, 0) for n, at in checkpoints.items()), (
            "a checkpoint was undone"
        )
        self._checkpoints = self._checkpoints | checkpoints

    def _client(self, kind, **options):
        async def start():
            client = kind(bootstrap_servers=self.rig.broker, metadata_max_age_ms=1000, **options)
            Connections.adopt(client.client if kind is AIOKafkaProducer else client._client)
            self._clients.append(client)
            await client.start()

        self.do(start)
        return self._clients[-1]

    def disconnect(self):
        while self._clients:
            client = self._clients.pop()
            self.do(client.close if isinstance(client, Admin) else client.stop)


def _end(tick):
    return datetime.fromisoformat(tick["end"]).timestamp()


def _comparable(tick, flushed_at):
    """Without two notes. `mine` is given no event that expired, and does not stop at the present."""
    tick = answer(tick)
    note = re.sub(r"[\d,]+ events since the previous tick came too late[^.]*\. ?", "", tick.pop("note", ""))
    if _end(tick) > flushed_at:
        note = note.partition("The data ends early")[0]
    return tick | {"note": note.strip()}
