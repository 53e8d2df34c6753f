"""seqtide's topics: which there are, which settings would lose data, and whether they are still the same."""

import asyncio
import logging
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any, NamedTuple, NoReturn

from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import KafkaError, UnknownTopicOrPartitionError, for_code
from aiokafka.protocol.admin import DeleteRecordsRequest

from seqtide.errors import InputError, SeqtideError
from seqtide.kafka.creation import UNCLEAN, create
from seqtide.kafka.creation import Topic as Topic
from seqtide.kafka.fetching import LARGEST_MESSAGE
from seqtide.kafka.metadata import Described
from seqtide.kafka.metadata import describe as describe
from seqtide.settings import Cluster
from seqtide.units import MILLISECOND, micros

KAFKA_MESSAGE_BYTES = 1_000_000
"""What fits a topic with Kafka's default settings, and the least that seqtide's topics must take."""
_KEEP = {"cleanup.policy": "delete"}
_SPREAD_SECONDS = 10
"""How long a new topic may take to reach every broker."""
_WATCH_SECONDS = 1
_TRIM_MS = 5_000
log = logging.getLogger("seqtide")


class Found(NamedTuple):
    partitions: int
    message_bytes: int
    identity: str = ""


class Changed(SeqtideError):
    """A topic was deleted, and perhaps created again, while it was in use."""

    def __init__(self, topic: str, exists: bool) -> None:
        super().__init__(f"topic {topic} was deleted{' and created again' if exists else ''} while in use")
        self.topic = topic


def input_topics(cluster: Cluster, horizon: timedelta = timedelta(0)) -> list[Topic]:
    if cluster.input_topic:
        return [_foreign(name) for name in cluster.inputs]
    return [Topic(cluster.input, cluster.partitions, {}, _KEEP | _retention(horizon))]


def input_topic(cluster: Cluster, horizon: timedelta = timedelta(0)) -> Topic:
    """The input, for a command that writes to it."""
    first, *others = input_topics(cluster, horizon)
    if others:
        raise InputError(f"events are sent to one topic; name one of {cluster.input} with --input-topic")
    return first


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
    small_segments = (("segment.bytes", str(128 * 2**20)),)  # Trimming frees whole segments only.
    return [
        *input_topics(cluster, horizon),
        Topic(cluster.journal, journal_partitions, journal, roomy, small_segments),
        pattern_topic(cluster),
        Topic(cluster.dead_letters, 1, _KEEP, roomy | _retention(horizon)),
        reconciliation_topic(cluster),
    ]


async def identities(admin: Any, names: Iterable[str]) -> dict[str, str]:
    """The id of each of the topics that exists."""
    return {name: topic.identity for name, topic in (await describe(admin, names)).items()}


async def compacted(admin: Any, name: str) -> bool:
    """Whether Kafka may have removed records from the midst of a topic. True if its settings are hidden."""
    settings = await _settings(admin, [_foreign(name)])
    return "compact" in settings.get(name, {}).get("cleanup.policy", "compact")


async def ensure(admin: Any, topics: list[Topic]) -> dict[str, int]:
    """Create those of seqtide's topics that are missing. Returns each one's number of partitions."""
    existing = await _existing(admin, topics)
    if missing := [topic for topic in topics if topic.name not in existing]:
        await create(admin, missing)
        existing = await _once_shown(admin, [topic.name for topic in topics])
    return {name: topic.partitions for name, topic in existing.items()}


async def survey(admin: Any, topics: list[Topic], written: set[str]) -> dict[str, Found]:
    """Those of the topics that exist. Raises InputError if one could lose data. `written` are a worker's output."""
    existing, settings = await _existing(admin, topics), await _settings(admin, topics)
    found = {}
    for topic in topics:
        if described := existing.get(topic.name):
            actual = settings.get(topic.name, {})
            message_bytes = min(int(actual.get("max.message.bytes") or KAFKA_MESSAGE_BYTES), LARGEST_MESSAGE)
            _refuse_unsafe(topic, actual, message_bytes if topic.name in written else None)
            found[topic.name] = Found(described.partitions, message_bytes, described.identity)
    return found


async def check(admin: Any, topics: list[Topic], written: set[str]) -> dict[str, Found]:
    """`survey` the topics, and only then create those that are missing."""
    found = await survey(admin, topics, written)
    if missing := [topic for topic in topics if topic.name not in found]:
        await ensure(admin, missing)
        found |= await survey(admin, missing, written)
    for name, settings in (await _settings(admin, [topic for topic in topics if topic.foreign])).items():
        if settings.get(UNCLEAN) == "true":
            log.warning("%s has %s=true, so a broker's failure can lose events unseen", name, UNCLEAN)
    return found


async def watch(admin: Any, found: Mapping[str, Found]) -> NoReturn:
    """Raises Changed soon after one of the topics is deleted. Waits out a Kafka that does not answer."""
    suspects: set[str] = set()
    while True:
        await asyncio.sleep(_WATCH_SECONDS)
        try:
            now = await identities(admin, found)
        except KafkaError:
            continue
        differing = {name for name, topic in found.items() if now.get(name) != topic.identity}
        # A broker that has just come back may be behind for a moment, so one look is not enough.
        if confirmed := differing & suspects:
            name = min(confirmed)
            raise Changed(name, exists=name in now)
        suspects = differing


async def trim(admin: Any, topic: str, partition: int, offset: int) -> None:
    """Delete the records before `offset`. Raises a KafkaError, which is retriable if the leader has moved."""
    described = (await describe(admin, [topic])).get(topic)
    if not described:
        raise UnknownTopicOrPartitionError(topic)
    request = DeleteRecordsRequest([(topic, [(partition, offset)])], _TRIM_MS)
    response = await admin.tell(described.leaders[partition], request)
    (answer,) = response.to_object()["topics"][0]["partitions"]
    if code := answer["error_code"]:
        raise for_code(code)(topic)


async def _existing(admin: Any, topics: list[Topic]) -> dict[str, Described]:
    existing = await describe(admin, [topic.name for topic in topics])
    for topic in topics:
        if topic.foreign and topic.name not in existing:
            raise InputError(
                f"there is no topic {topic.name}; check --input-topic and --broker, or create it"
            )
    return existing


async def _once_shown(admin: Any, names: list[str]) -> dict[str, Described]:
    deadline = asyncio.get_running_loop().time() + _SPREAD_SECONDS
    while len(existing := await describe(admin, names)) < len(names):
        if asyncio.get_running_loop().time() > deadline:
            absent = ", ".join(name for name in names if name not in existing)
            raise SeqtideError(f"Kafka created {absent} but does not show it; start again")
        await asyncio.sleep(0.05)
    return existing


async def _settings(admin: Any, topics: list[Topic]) -> dict[str, dict[str, str]]:
    """The settings of those that exist. Only a foreign topic's may be hidden from this user."""
    if not topics:
        return {}
    foreign = {topic.name for topic in topics if topic.foreign}
    (response,) = await admin.describe_configs(
        [ConfigResource(ConfigResourceType.TOPIC, t.name) for t in topics]
    )
    settings = {}
    for code, _, _, name, entries in response.resources:
        if not code:
            settings[name] = {key: value for key, value, *_ in entries}
        elif name not in foreign and code != UnknownTopicOrPartitionError.errno:
            raise for_code(code)(f"cannot read the settings of {name}")
    return settings


def _refuse_unsafe(topic: Topic, actual: dict[str, str], message_bytes: int | None) -> None:
    """A managed service reports only the settings that it has."""
    required = topic.required if topic.foreign else topic.required | {UNCLEAN: "false"}
    wrong = {key: value for key, value in required.items() if actual.get(key, value) != value}
    if message_bytes is not None and message_bytes < KAFKA_MESSAGE_BYTES:
        wrong["max.message.bytes"] = str(KAFKA_MESSAGE_BYTES)
    if wrong:
        has = ", ".join(f"{key}={actual[key]}" for key in wrong)
        needs = ", ".join(f"{key}={value}" for key, value in wrong.items())
        raise InputError(f"topic {topic.name} has {has}, which can lose data; set {needs}")


def _foreign(name: str) -> Topic:
    return Topic(name, partitions=0, required={}, preferred={}, foreign=True)


def _retention(horizon: timedelta) -> dict[str, str]:
    """Long enough for `reconcile` to read a horizon again."""
    return {"retention.ms": str(_milliseconds(max(timedelta(days=7), 2 * horizon)))}


def _milliseconds(duration: timedelta) -> int:
    return micros(duration) // MILLISECOND
