"""Drives seqtide as its users do: commands as processes, and plain aiokafka clients."""

import asyncio
import json
import subprocess
import sys
import time
import urllib.error
import urllib.request

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from prometheus_client.parser import text_string_to_metric_families

from seqtide.local.broker import free_port

SEQTIDE = [sys.executable, "-m", "seqtide"]


def seqtide(*arguments, code=0, **options):
    """Run a command to its end, and check its exit code."""
    done = subprocess.run(
        [*SEQTIDE, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options
    )
    assert done.returncode == code, done.stderr
    return done


def flags(**settings):
    return [word for name, value in settings.items() for word in ("--" + name.replace("_", "-"), str(value))]


def until(probe, what, seconds=60):
    """The first true result of `probe`."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def answer(tick):
    """What a tick says of the events, without what it says of their delivery."""
    delivery = ("generation", "offsets", "fields", "late", "expired")
    return {key: value for key, value in tick.items() if key not in delivery}


def mined(*arguments, **settings):
    """The ticks of `seqtide mine`."""
    lines = seqtide("mine", *arguments, "--json", *flags(**settings)).stdout.splitlines()
    return [answer(json.loads(line)) for line in lines]


def spawn(arguments, log, env=None):
    with log.open("w") as stderr:
        return subprocess.Popen([*SEQTIDE, *arguments], stderr=stderr, cwd=log.parent, env=env)


class Worker:
    def __init__(self, arguments, log, env=None, spawn=spawn):
        self.port, self.log = free_port(), log
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = spawn(["worker", "--port", str(self.port), *arguments], log, env)

    def get(self, path, **headers):
        """The status and text of a response; status None if nothing answers."""
        try:
            with urllib.request.urlopen(
                urllib.request.Request(self.url + path, headers=headers), timeout=20
            ) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def ready(self):
        def probe():
            assert self.process.poll() is None, self.log.read_text()
            return self.get("/readyz")[0] == 200

        until(probe, "a ready worker")
        return self

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def last_words(self):
        """Wait for the worker to stop by itself. Returns its exit code and the last line of its log."""
        return self.process.wait(60), self.log.read_text().splitlines()[-1]

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Rig:
    def __init__(self, broker, name, folder):
        self.broker, self.name, self.folder, self.workers = broker, name, folder, []
        self.flags, self.spawn = flags(broker=broker, name=name), spawn

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
            print(worker.log.read_text())

    def worker(self, env=None, **settings):
        log = self.folder / f"worker{len(self.workers)}.log"
        self.workers.append(Worker(self.flags + flags(**settings), log, env, self.spawn))
        return self.workers[-1]

    def run(self, *arguments, **options):
        return seqtide(*arguments, *self.flags, **options)

    def file(self, events, name="events.jsonl"):
        (self.folder / name).write_text("".join(json.dumps(event) + "\n" for event in events))
        return self.folder / name

    def produce(self, messages, topic="transactions", **options):
        """Send events, raw values, or (value, options of AIOKafkaProducer.send) pairs."""

        async def send():
            async with AIOKafkaProducer(
                bootstrap_servers=self.broker, enable_idempotence=True, **options
            ) as producer:
                deliveries = []
                for message in messages:
                    value, extra = message if isinstance(message, tuple) else (message, {})
                    value = json.dumps(value).encode() if isinstance(value, dict) else value
                    deliveries.append(await producer.send(f"{self.name}.{topic}", value, **extra))
                return await asyncio.gather(*deliveries)

        return asyncio.run(send())

    def admin(self, request):
        """The result of `await request(admin_client)`."""

        async def ask():
            client = AIOKafkaAdminClient(bootstrap_servers=self.broker)
            await client.start()
            try:
                return await request(client)
            finally:
                await client.close()

        return asyncio.run(ask())

    def records(self, topic):
        """All that a topic holds now."""
        name = f"{self.name}.{topic}"
        count = sum(
            len(t["partitions"]) for t in self.admin(lambda a: a.describe_topics()) if t["topic"] == name
        )

        async def read():
            found, places = [], [TopicPartition(name, number) for number in range(count)]
            options = {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 20}
            async with AIOKafkaConsumer(bootstrap_servers=self.broker, **options) as consumer:
                consumer.assign(places)
                for place, end in (await consumer.end_offsets(places)).items():
                    while await consumer.position(place) < end:
                        found += (await consumer.getmany(place, timeout_ms=100)).get(place, [])
            return found

        return asyncio.run(read()) if count else []

    def ticks(self, count=0, generation=0, across_releases=False):
        """The first tick for each segment, name and end, once there are `count`. A repeated one must be the same."""

        def probe():
            first = {}
            for tick in (json.loads(record.value) for record in self.records("patterns")):
                if tick.get("generation", 0) != generation:
                    continue
                earlier = first.setdefault((tick["end"], tick.get("segment", ""), tick.get("name", "")), tick)
                is_exact = tick["complete"] and earlier["complete"]
                assert tick == earlier or not is_exact or across_releases
            return [[first[key] for key in sorted(first)]] if len(first) >= count else None

        return until(probe, f"{count} ticks")[0]

    def letters(self, count=0):
        """The dead letters as (headers, record), once there are `count`."""
        (records,) = until(
            lambda: len(found := self.records("dead-letters")) >= count and [found], "dead letters"
        )
        return [({name: value.decode() for name, value in record.headers}, record) for record in records]
