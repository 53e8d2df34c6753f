"""A rig whose commands are forks of the launcher, and which can tamper with its topics."""

import asyncio
import json
import uuid
from types import SimpleNamespace

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import NewPartitions, NewTopic, RecordsToDelete
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from faults.launcher import Process
from rig import Rig, answer, flags, until
from seqtide.kafka import client, topics
from seqtide.settings import Cluster


def ask(brokers, request):
    """The result of `await request(admin_client)`, whichever brokers are down."""

    async def call():
        async with client.admin(Cluster(broker=brokers)) as admin:
            return await request(admin)

    return asyncio.run(call())


class Forks(Rig):
    def __init__(self, kafka, folder, name=None):
        super().__init__(kafka.address, name or f"t{uuid.uuid4().hex[:8]}", folder)
        self.kafka, self.constants = kafka, {}
        self.spawn = lambda arguments, log, env: Process(arguments, log, env, self.constants)

    def command(self, *arguments, code=0, env=None):
        log = self.folder / f"{uuid.uuid4().hex}.log"
        process = self.spawn(arguments, log, env)
        try:
            assert process.wait(120) == code, log.read_text()
        finally:
            process.kill()
        return SimpleNamespace(stdout=log.with_suffix(".out").read_text(), stderr=log.read_text())

    def run(self, *arguments, **options):
        return self.command(*arguments, *self.flags, **options)

    def mined(self, events, **settings):
        lines = self.command("mine", self.file(events, "all.jsonl"), "--json", *flags(**settings)).stdout
        return [answer(json.loads(line)) for line in lines.splitlines()]

    def admin(self, request):
        return ask(self.broker, request)

    def records(self, topic):
        """All that a topic holds now, whichever brokers are down."""
        name = f"{self.name}.{topic}"

        async def read(admin):
            found = (await topics.describe(admin, [name])).get(name)
            places = [TopicPartition(name, number) for number in range(found.partitions if found else 0)]
            records, options = [], {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 20}
            async with client.consumer(Cluster(broker=self.broker), **options) as consumer:
                consumer.assign(places)
                for place, end in (await consumer.end_offsets(places)).items():
                    while await consumer.position(place) < end:
                        records += (await consumer.getmany(place, timeout_ms=100)).get(place, [])
            return records

        return self.admin(read)

    def arm(self, point, action):
        (self.folder / f"{point}.{action}").touch()

    def sprung(self):
        """The worker that has sprung a trap, if any."""
        return next((w for w in self.workers if (self.folder / f"sprung.{w.process.pid}").exists()), None)

    def disarm(self, worker):
        (self.folder / f"sprung.{worker.process.pid}").unlink()

    def topics(self):
        """The names, without their prefix, of this rig's topics."""
        prefix = f"{self.name}."
        return {
            name.removeprefix(prefix)
            for name in self.admin(lambda a: a.list_topics())
            if name.startswith(prefix)
        }

    def create(self, topic, partitions=1, settings=None):
        """With a replica on each broker."""
        new = NewTopic(f"{self.name}.{topic}", partitions, len(self.broker.split(",")), None, settings)
        self.admin(lambda admin: admin.create_topics([new]))
        until(lambda: topic in self.topics(), "a new topic")

    def delete(self, topic):
        self.admin(lambda admin: admin.delete_topics([f"{self.name}.{topic}"]))

    def configure(self, topic, changes):
        """Change a topic's settings. Returns its former values of them."""
        name = f"{self.name}.{topic}"

        def entries():
            asked = [ConfigResource(ConfigResourceType.TOPIC, name)]
            return self.admin(lambda admin: admin.describe_configs(asked))[0].resources[0][-1]

        before = entries()
        own = {key: value for key, value, _, source, *_ in before if source == 1}
        self.admin(lambda a: a.alter_configs([ConfigResource(ConfigResourceType.TOPIC, name, own | changes)]))
        until(lambda: changes.items() <= {entry[:2] for entry in entries()}, "the new settings")
        return {key: value for key, value, *_ in before if key in changes}

    def grow(self, topic, partitions):
        name = f"{self.name}.{topic}"
        self.admin(lambda admin: admin.create_partitions({name: NewPartitions(partitions)}))
        until(
            lambda: len(self.admin(lambda a: a.describe_topics([name]))[0]["partitions"]) == partitions,
            "the new partitions",
        )

    def drop(self, topic, before=-1):
        """Delete records from partition 0, as retention would; by default all."""
        place = TopicPartition(f"{self.name}.{topic}", 0)
        self.admin(lambda admin: admin.delete_records({place: RecordsToDelete(before)}))

    def checkpoints(self):
        """The offset of the checkpoint that counts, by journal partition."""
        found = self.admin(lambda admin: admin.list_consumer_group_offsets(f"{self.name}.miner"))
        return {place.partition: json.loads(at.metadata)["checkpoint"] for place, at in found.items()}

    def commit(self, group, place, offset, note):
        """Move an idle group's offset from outside."""

        async def move(_):
            async with AIOKafkaConsumer(
                bootstrap_servers=self.broker, group_id=f"{self.name}.{group}", enable_auto_commit=False
            ) as consumer:
                consumer.assign([place])
                await consumer.commit({place: (offset, note)})

        self.admin(move)
