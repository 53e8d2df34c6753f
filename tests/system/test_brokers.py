"""Other clusters than the usual one: three brokers, some of them dead or frozen, and the oldest Kafka."""

import json
import time

import pytest
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from faults.forks import Forks
from faults.trio import Trio
from rig import answer, until
from seqtide.kafka import topics
from seqtide.local.broker import Broker
from seqtide.settings import Cluster, Worker
from workloads import shoppers

QUERY = {"window_length": "1m", "window_count": 3, "top": 5, "max_length": 3}
EVENTS = shoppers(1, 1200, 1800)
OLDEST_KAFKA = "3.3.2"
AIOKAFKA_TIMEOUT = 40
"""What waiting for a frozen broker takes. Going round it takes a second or two."""


@pytest.fixture(scope="module")
def trio(tmp_path_factory):
    with Trio(tmp_path_factory.mktemp("trio")) as trio:
        yield trio


@pytest.fixture
def rig(trio, tmp_path):
    with Forks(trio, tmp_path) as rig:
        yield rig
    trio.settle()


def test_commands_work_just_after_a_broker_dies_and_topics_get_three_replicas_with_two_down(trio, rig):
    rig.worker(**QUERY).ready()
    rig.run("send", rig.file(EVENTS[:200]))
    rig.ticks(1)
    trio.brokers[1].kill()
    for _ in range(10):
        assert rig.run("watch", "--json", "--from-start", "--count", 1).stdout

    trio.brokers[2].kill()
    until(lambda: trio.listed() == {3}, "one broker left")
    wanted = topics.worker_topics(Cluster(name=f"{rig.name}.new"), Worker().horizon, 1)
    trio.admin(lambda admin: topics.check(admin, wanted, set()))
    for topic in wanted:
        assert {len(partition["replicas"]) for partition in trio.partitions(topic.name)} == {3}
        asked = [ConfigResource(ConfigResourceType.TOPIC, topic.name, {"min.insync.replicas": None})]
        (response,) = trio.admin(lambda admin, asked=asked: admin.describe_configs(asked))
        assert response.resources[0][-1][0][:2] == ("min.insync.replicas", "2")
    trio.start(trio.brokers[1], trio.brokers[2])


def test_ticks_do_not_wait_for_a_frozen_broker(trio, rig):
    rig.worker(**QUERY).ready()
    for number, broker in trio.brokers.items():
        with broker.frozen():
            began = time.monotonic()
            rig.run("send", rig.file(EVENTS[400 * (number - 1) : 400 * number]))
            rig.ticks(10 * number - 3)
            assert time.monotonic() - began < AIOKAFKA_TIMEOUT
        trio.settle()
    rig.run("send", "--flush")
    assert list(map(answer, rig.ticks(30))) == rig.mined(EVENTS, **QUERY)


def test_the_oldest_kafka_that_the_docs_allow(tmp_path):
    broker = Broker(tmp_path / "kafka")
    broker.version = OLDEST_KAFKA
    with broker, Forks(broker, tmp_path) as rig:
        rig.worker(**QUERY).ready()
        rig.run("send", rig.file(EVENTS), "--flush")
        assert list(map(answer, rig.ticks(30))) == rig.mined(EVENTS, **QUERY)
        assert json.loads(rig.run("reconcile", "--json").stdout)["outcome"] == "match"
        until(lambda: rig.records("journal")[0].offset > 0, "a trimmed journal")
        assert all(rig.admin(lambda admin: topics.identities(admin, [f"{rig.name}.journal"])).values())
    assert f"Kafka version: {OLDEST_KAFKA}" in broker.log.read_text()
