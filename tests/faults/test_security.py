"""Every command that talks to Kafka, on the real broker's secured listeners."""

import json
import time

import pytest
from aiokafka.admin import NewTopic
from aiokafka.protocol.admin import CreateAclsRequest

from faults.cluster import PASSWORD
from rig import answer, flags, until
from seqtide.settings import Cluster
from workloads import shoppers

QUERY = {"window_length": "1m", "window_count": 3, "top": 5, "max_length": 3}
EVENTS = shoppers(6, 400, 600)
FILES = {"tls_ca", "tls_cert", "tls_key"}
TOPIC, GROUP = 2, 3
READ, WRITE, CREATE, DELETE, DESCRIBE_CONFIGS = 3, 4, 5, 6, 10
RIGHTS = [
    (TOPIC, "events", READ),
    (TOPIC, "journal", READ, WRITE, DELETE, DESCRIBE_CONFIGS),
    (TOPIC, "patterns", READ, WRITE, DESCRIBE_CONFIGS),
    (TOPIC, "dead-letters", READ, WRITE, DESCRIBE_CONFIGS),
    (TOPIC, "reconciliations", READ, DESCRIBE_CONFIGS),
    (GROUP, "ingest", READ),
    (GROUP, "miner", READ),
]
"""A worker's, as docs/clusters.md gives them."""


def environment(rig, listener, **settings):
    settings = {"tls_ca": "ca.pem", "broker": rig.kafka.listeners[listener]} | settings
    files = {name: rig.kafka.data / value for name, value in settings.items() if name in FILES and value}
    rig.flags = flags(name=rig.name)
    return {f"SEQTIDE_{name.upper()}": str(value) for name, value in (settings | files).items()}


def grant(rig, kind, name, *operations, user="guest"):
    literal, allow = 3, 3
    for operation in operations:
        request = CreateAclsRequest(
            kind, f"{rig.name}.{name}", literal, f"User:{user}", "*", operation, allow
        )
        rig.admin(lambda admin, request=request: admin.ask(request))


def sasl(mechanism, user, password=PASSWORD):
    return {"sasl_mechanism": mechanism, "sasl_username": user, "sasl_password": password}


@pytest.mark.parametrize(
    ("listener", "settings"),
    [
        ("TLS", {}),
        ("MTLS", {"tls_cert": "client.pem", "tls_key": "client.key", "tls_key_password": PASSWORD}),
        ("SASL", sasl("PLAIN", "plain")),
        ("SASL", sasl("SCRAM-SHA-256", "scram")),
        ("SASL", sasl("SCRAM-SHA-512", "scram", "") | {"sasl_password_file": "password"}),
    ],
    ids=["TLS", "mutual TLS", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"],
)
def test_one_set_of_settings_serves_every_command(rig, listener, settings):
    (rig.folder / "password").write_text(PASSWORD + "\n")
    env = environment(rig, listener, **settings)
    worker = rig.worker(env, **QUERY).ready()
    rig.run("send", rig.file(EVENTS), "--flush", env=env)
    watched = rig.run("watch", "--json", "--from-start", "--count", 10, env=env).stdout
    assert [answer(json.loads(line)) for line in watched.splitlines()] == rig.mined(EVENTS, **QUERY)
    assert json.loads(rig.run("reconcile", "--json", env=env).stdout)["outcome"] == "match"
    shop = rig.spawn(["simulate", *rig.flags], rig.folder / "simulate.log", env)
    try:
        until(lambda: worker.metric("seqtide_input_records_total") > len(EVENTS) + 6, "simulated shoppers")
    finally:
        shop.kill()
    pages = [worker.get(path)[1] for path in ("/", "/metrics", "/healthz", "/api/status")]
    worker.stop()
    assert "--window-count 4" in rig.run("worker", "--port", 0, "--window-count", 4, env=env, code=2).stderr
    assert PASSWORD not in "".join([*pages, watched, *(log.read_text() for log in rig.folder.glob("*.log"))])


@pytest.mark.parametrize(
    ("listener", "settings", "words"),
    [
        ("TLS", {"tls_ca": "", "tls": "1"}, "is not trusted"),
        ("TLS", {"tls_ca": "other-ca.pem"}, "is not trusted"),
        ("TLS", {"tls_ca": ""}, "check --tls"),
        ("PLAINTEXT", {}, "check --tls"),
        ("MTLS", {}, "--tls-cert"),
        ("SASL", {}, "SASL user and password"),
        ("SASL", sasl("PLAIN", "plain", PASSWORD + "x"), "SASL user and password"),
        ("SASL", sasl("SCRAM-SHA-256", "scram", PASSWORD + "x"), "SASL user and password"),
    ],
)
def test_a_refused_connection_is_one_line_without_the_secret(rig, listener, settings, words):
    (line,) = rig.run(
        "watch", "--json", env=environment(rig, listener, **settings), code=1
    ).stderr.splitlines()
    assert words in line and PASSWORD not in line


def test_a_certificate_for_another_host_is_refused(rig):
    env = environment(rig, "TLS", broker=rig.kafka.listeners["TLS"].replace("127.0.0.1", "localhost"))
    assert "Hostname mismatch" in rig.run("watch", "--json", env=env, code=1).stderr


def test_a_worker_that_may_not_create_topics_prints_them_and_runs_once_they_exist(rig):
    """Its input is someone else's, and it may only read that."""
    rig.create("events", 2)
    env, visitor = (
        environment(rig, "SASL", input_topic=f"{rig.name}.events", **sasl("PLAIN", user))
        for user in ("guest", "visitor")
    )

    for right in RIGHTS:
        grant(rig, *right)
    code, line = rig.worker(env, **QUERY).last_words()
    assert code == 1
    needed = []
    for topic in line.partition("these must exist: ")[2].split("; "):
        name, _, words = topic.removesuffix(")").partition(" (")
        settings = dict(word.split("=") for word in words.split())
        needed.append(NewTopic(name, int(settings.pop("partitions")), 1, topic_configs=settings))
    assert Cluster(name=rig.name).journal in [topic.name for topic in needed]
    rig.admin(lambda admin: admin.create_topics(needed))
    grant(rig, TOPIC, "events", WRITE, user="visitor")
    worker = rig.worker(env, **QUERY).ready()
    for part, ticks in ((EVENTS[:200], 3), (EVENTS[200:], 8)):
        rig.run("send", rig.file(part), env=visitor)
        rig.ticks(ticks)
    rig.run("send", "--flush", env=visitor)
    grant(rig, TOPIC, "patterns", READ, user="visitor")
    assert list(map(answer, rig.ticks(10))) == rig.mined(EVENTS, **QUERY)
    until(lambda: rig.records("journal")[0].offset > 0, "a trimmed journal")
    assert "warning" not in worker.log.read_text()
    assert rig.run("watch", "--json", "--from-start", "--count", 1, env=visitor).stdout
    for right in [("events", READ), ("dead-letters", READ), ("reconciliations", READ, WRITE)]:
        grant(rig, TOPIC, *right, user="visitor")
    assert json.loads(rig.run("reconcile", "--json", env=visitor).stdout)["outcome"] == "match"


def test_several_topics_of_others_one_of_them_compacted_need_only_the_right_to_read(rig):
    """That holds for `flush` and `rebuild` too. A start without a group's right creates nothing."""
    eager = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    rig.create("events", 2)
    rig.create("orders", 1, eager)
    orders = [(event, {"key": b"%d" % n}) for n, event in enumerate(EVENTS[::2])]
    replaced = [(event | {"items": ["draft"]}, options) for event, options in orders[::3]]
    for part in (orders[:1] + replaced[1:], orders[1:-1], orders[-1:]):
        time.sleep(0.01)  # so that each part begins a segment
        rig.produce(part, "orders")
    until(lambda: len(rig.records("orders")) == len(orders), "compaction")
    rig.produce(EVENTS[1::2], "events")

    env = environment(
        rig, "SASL", input_topic=f"{rig.name}.events,{rig.name}.orders", **sasl("PLAIN", "guest")
    )
    for kind, name, *operations in [(TOPIC, "orders", READ), *RIGHTS[:-1]]:
        is_own = kind == TOPIC and name not in ("events", "orders")
        grant(rig, kind, name, *operations, *[CREATE] * is_own)
    code, line = rig.worker(env, **QUERY).last_words()
    assert (code, "grant the rights" in line, rig.topics()) == (1, True, {"events", "orders"}), line
    grant(rig, *RIGHTS[-1])
    for generation, query in enumerate([QUERY, QUERY | {"window_count": 2}]):
        if generation:
            rig.run("rebuild", "--yes", *flags(**query), env=env)
        worker, expected = rig.worker(env, **query).ready(), rig.mined(EVENTS, **query)
        rig.run("flush", env=env)
        assert list(map(answer, rig.ticks(len(expected), generation))) == expected
        worker.stop()
