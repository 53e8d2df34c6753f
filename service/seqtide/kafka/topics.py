"""Creates seqtide's topics, and refuses those whose settings would lose data."""

import asyncio
from datetime import timedelta
from typing import Any, NamedTuple

from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAlreadyExistsError, for_code

from seqtide.errors import InputError, SeqtideError
from seqtide.kafka.client import LARGEST_MESSAGE
from seqtide.settings import Cluster
from seqtide.units import MILLISECOND, micros

KAFKA_MESSAGE_BYTES = 1_000_000
"""What fits a topic with Kafka's default settings, and the least that seqtide's topics must take."""
_KEEP = {"cleanup.policy": "delete"}
_UNCLEAN = "unclean.leader.election.enable"


class Topic(NamedTuple):
    name: str
    partitions: int
    required: dict[str, str]
    """Settings without which data would be lost."""
    preferred: dict[str, str]

    def __str__(self) -> str:
        settings = " ".join(f"{key}={value}" for key, value in (self.required | self.preferred).items())
        return f"{self.name} (partitions={self.partitions} {settings})"


class Found(NamedTuple):
    partitions: int
    message_bytes: int


def input_topic(cluster: Cluster, horizon: timedelta = timedelta(0)) -> Topic:
    return Topic(cluster.input, cluster.partitions, _KEEP, _retention(horizon))


def pattern_topic(cluster: Cluster) -> Topic:
    return Topic(cluster.patterns, 1, _KEEP, {"retention.ms": str(_milliseconds(timedelta(days=30)))})


def reconciliation_topic(cluster: Cluster) -> Topic:
    return pattern_topic(cluster)._replace(name=cluster.reconciliations)


def worker_topics(cluster: Cluster, horizon: timedelta, journal_partitions: int) -> list[Topic]:
    # The miner trims the journal itself, and its append times are the only wall clock.
    journal = _KEEP | {
        "retention.ms": "-1",
        "retention.bytes": "-1",
        "message.timestamp.type": "LogAppendTime",
    }
    roomy = {"max.message.bytes": str(4 * 2**20)}
    return [
        input_topic(cluster, horizon),
        Topic(cluster.journal, journal_partitions, journal, roomy | {"segment.bytes": str(128 * 2**20)}),
        pattern_topic(cluster),
        Topic(cluster.dead_letters, 1, _KEEP, roomy | _retention(horizon)),
        reconciliation_topic(cluster),
    ]


async def ensure(admin: Any, topics: list[Topic]) -> dict[str, int]:
    """Create the topics that are missing. Returns each one's number of partitions."""
    # Asking for all topics, not for these, keeps the broker from creating them with its own settings.
    existing = set(await admin.list_topics())
    if missing := [topic for topic in topics if topic.name not in existing]:
        replicas = min(3, len((await admin.describe_cluster())["brokers"]))
        response = await admin.create_topics(
            [
                NewTopic(t.name, t.partitions, replicas, topic_configs=t.required | t.preferred)
                for t in missing
            ]
        )
        refused = {
            name: code
            for name, code, *_ in response.topic_errors
            if code not in (0, TopicAlreadyExistsError.errno)
        }
        if refused:
            needed = "; ".join(str(topic) for topic in missing if topic.name in refused)
            reason = for_code(max(refused.values())).message
            raise SeqtideError(f"Kafka would not create topics ({reason}); these must exist: {needed}")
    for _ in range(100):
        counts = {topic["topic"]: len(topic["partitions"]) for topic in await admin.describe_topics()}
        if all(counts.get(topic.name) for topic in topics):
            return {topic.name: counts[topic.name] for topic in topics}
        await asyncio.sleep(0.1)
    raise SeqtideError(
        f"Kafka does not show all of {', '.join(topic.name for topic in topics)}; check access to them"
    )


async def check(admin: Any, topics: list[Topic], written: set[str]) -> dict[str, Found]:
    """`ensure` the topics, and raise InputError if one could lose data. `written` are the worker's output."""
    partitions, found = await ensure(admin, topics), {}
    (response,) = await admin.describe_configs(
        [ConfigResource(ConfigResourceType.TOPIC, t.name) for t in topics]
    )
    described = {name: (code, entries) for code, _, _, name, entries in response.resources}
    for topic in topics:
        code, entries = described[topic.name]
        if code:
            raise for_code(code)(f"cannot read the settings of {topic.name}")
        actual = {key: value for key, value, *_ in entries}
        wrong = {key: value for key, value in topic.required.items() if actual.get(key) != value}
        found[topic.name] = Found(
            partitions[topic.name], min(int(actual["max.message.bytes"]), LARGEST_MESSAGE)
        )
        if topic.name in written and found[topic.name].message_bytes < KAFKA_MESSAGE_BYTES:
            wrong["max.message.bytes"] = str(KAFKA_MESSAGE_BYTES)
        if topic.name in written and actual.get(_UNCLEAN) == "true":
            wrong[_UNCLEAN] = "false"
        if wrong:
            has = ", ".join(f"{key}={actual.get(key)}" for key in wrong)
            needs = ", ".join(f"{key}={value}" for key, value in wrong.items())
            raise InputError(f"topic {topic.name} has {has}, which can lose data; set {needs}")
    return found


def _retention(horizon: timedelta) -> dict[str, str]:
    """Long enough for `reconcile` to read a horizon again."""
    return {"retention.ms": str(_milliseconds(max(timedelta(days=7), 2 * horizon)))}


def _milliseconds(duration: timedelta) -> int:
    return micros(duration) // MILLISECOND
