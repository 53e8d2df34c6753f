"""Which topics are created, with what, and what is said when one goes."""

import asyncio

import pytest
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from faults.wire import GZIP, LZ4, SNAPPY, ZSTD
from rig import until
from seqtide.errors import SeqtideError
from seqtide.kafka import client, topics
from seqtide.settings import Cluster

QUERY = {"window_length": "1m", "window_count": 2}
UNCLEAN = {"unclean.leader.election.enable": "true"}


def test_a_named_input_must_exist_and_no_command_creates_it(rig):
    rig.create("web")
    inputs = "--input-topic", f"{rig.name}.wbe"
    code, line = rig.worker(input_topic=f"{rig.name}.web,{rig.name}.wbe").last_words()
    assert (code, f"there is no topic {rig.name}.wbe" in line) == (2, True), line
    file = rig.file([{"customer": "ann", "time": 1_700_000_000, "items": ["tea"]}])
    assert "there is no topic" in rig.run("send", file, *inputs, code=2).stderr
    assert "there is no topic" in rig.run("simulate", *inputs, code=2).stderr
    assert rig.topics() == {"web"}


@pytest.mark.parametrize(
    ("topic", "settings"), [("transactions", UNCLEAN), ("dead-letters", {"cleanup.policy": "compact"})]
)
def test_a_refused_start_leaves_no_topics_behind(rig, topic, settings):
    rig.create(topic, 1, settings)
    code, line = rig.worker(**QUERY).last_words()
    assert (code, "can lose data" in line) == (2, True), line
    assert rig.topics() == {topic}


def test_unclean_election_on_someone_elses_topic_is_said(rig):
    rig.create("web", 1, UNCLEAN)
    assert "unclean.leader" in rig.worker(**QUERY, input_topic=f"{rig.name}.web").ready().log.read_text()


@pytest.mark.parametrize("topic", ["patterns", "journal"])
def test_a_topic_deleted_under_a_worker_stops_it_and_stays_deleted(rig, topic):
    rig.constants["stream.app._FINISH_SECONDS"] = 1
    worker = rig.worker(**QUERY).ready()
    rig.delete(topic)
    code, line = worker.last_words()
    assert (code, f"{rig.name}.{topic} was deleted" in line) == (1, True), line
    assert topic not in rig.topics()


def test_a_topic_that_is_created_again_has_another_identity(rig):
    name = f"{rig.name}.web"
    assert rig.admin(lambda admin: topics.identities(admin, [name])) == {}
    rig.create("web")
    first = rig.admin(lambda admin: topics.identities(admin, [name]))[name]
    stored = rig.kafka.data / "topics" / f"{name}-0" / "partition.metadata"
    until(
        lambda: stored.exists() and f"topic_id: {first}" in stored.read_text(),
        "the broker's own record of it",
    )
    rig.delete("web")
    rig.create("web")
    assert rig.admin(lambda admin: topics.identities(admin, [name]))[name] != first


def test_an_optional_setting_that_is_refused_is_left_out(rig):
    topic = topics.Topic(f"{rig.name}.a", 2, {"retention.ms": "-1"}, {}, optional=(("segment.bytes", "1"),))
    assert rig.admin(lambda admin: topics.ensure(admin, [topic])) == {topic.name: 2}
    (response,) = rig.admin(
        lambda a: a.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic.name)])
    )
    assert ("retention.ms", "-1") in [entry[:2] for entry in response.resources[0][-1]]


def test_one_refused_topic_gives_the_brokers_reason_and_none_is_created(rig):
    wanted = [
        topics.Topic(f"{rig.name}.a", 1, {}, {}),
        topics.Topic(f"{rig.name}.b", 1, {"flavour": "mint"}, {}),
    ]
    with pytest.raises(SeqtideError, match="Unknown topic config name: flavour"):
        rig.admin(lambda admin: topics.ensure(admin, wanted))
    assert not rig.topics()


@pytest.mark.parametrize(
    ("compression", "number"), [("none", 0), ("gzip", GZIP), ("snappy", SNAPPY), ("lz4", LZ4), ("zstd", ZSTD)]
)
def test_what_is_written_is_compressed_as_asked(rig, compression, number):
    async def send():
        async with client.producer(Cluster(broker=rig.broker, compression=compression)) as producer:
            await producer.send_and_wait(f"{rig.name}.a", b"tea " * 100)

    rig.create("a")
    asyncio.run(send())
    (segment,) = (rig.kafka.data / "topics" / f"{rig.name}.a-0").glob("*.log")
    codec_byte = 22
    assert segment.read_bytes()[codec_byte] & 0b111 == number
