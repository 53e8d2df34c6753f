"""The contract in topics/ against the official parser and real messages, and the examples against a worker."""

import json
import shutil
import sys

from jsonschema import Draft7Validator

from rig import until
from system.programs import ROOT, Background, output, program
from workloads import shoppers

CLIENTS = {"aiokafka.py": ("tea", "honey"), "confluent.py": ("bread", "jam"), "kcat.sh": ("rice", "beans")}


def parsed(document):
    return json.loads(output("node", ROOT / "tests/system/asyncapi.mjs", document))


def test_the_official_parser_accepts_the_document(tmp_path):
    result = parsed(ROOT / "topics/asyncapi.yaml")
    assert result["problems"] == []
    fields = {
        "transactions": "customer",
        "patterns": "end",
        "dead-letters": "reason",
        "reconciliations": "outcome",
    }
    assert all(field in result["topics"][f"seqtide.{topic}"] for topic, field in fields.items())
    broken = shutil.copytree(ROOT / "topics", tmp_path / "topics") / "asyncapi.yaml"
    broken.write_text(broken.read_text().replace("action: send", "action: shout"))
    assert parsed(broken)["problems"]


def closed(schema):
    """`schema`, refusing the fields that it does not describe."""
    for part in (schema, *schema.get("definitions", {}).values()):
        part["additionalProperties"] = False
    return schema


def test_real_messages_fit_the_schemas(rig):
    rig.worker(window_length="1m", window_count=3, top=5, max_patterns=5, max_gap="50s").ready()
    rig.produce([b"\x00\x00\x00\x00\x01\x06tea", b"{"])
    rig.run("send", rig.file(shoppers(1, 600, 600)), "--flush")
    ticks = rig.ticks(10)
    assert {tick["complete"] for tick in ticks} == {True, False} and any(tick["left"] for tick in ticks)
    first, *rest = ticks[-1]["patterns"]
    forged = [first | {"support": 99}, first, *rest[1:]]
    rig.produce([ticks[-1] | {"patterns": forged}, ticks[-1] | {"version": 2}], "patterns")
    rig.run("reconcile", code=1)
    reports = [json.loads(record.value) for record in rig.records("reconciliations")]
    assert [report["outcome"] for report in reports] == ["match", "mismatch", "unchecked"]
    letters = [headers for headers, _ in rig.letters(2)]
    (avro,) = (headers["message"] for headers in letters if headers["reason"] == "avro")
    assert "--schema-registry" in avro
    events = [json.loads(r.value) for r in rig.records("transactions") if b"customer" in r.value]
    assert len(events) > 500
    for name, messages in {
        "tick": ticks,
        "report": reports,
        "dead-letter-headers": letters,
        "event": events,
    }.items():
        schema = json.loads((ROOT / f"topics/schemas/{name}.json").read_text())
        validator = Draft7Validator(schema if name == "event" else closed(schema))
        for message in messages:
            validator.validate(message)


def test_every_example_subscriber_sees_every_example_producer(rig):
    def command(role, client, topic):
        runner = sys.executable if client.endswith(".py") else "sh"
        return [runner, ROOT / f"examples/{role}_{client}", rig.broker, f"{rig.name}.{topic}"]

    program("kcat")
    rig.worker(window_length="1s", window_count=600, grace="200ms").ready()
    for client in CLIENTS:
        output(*command("produce", client, "transactions"))
    wanted = [f'[["{first}"],["{second}"]]' for first, second in CLIENTS.values()]
    with Background(rig.folder) as running:

        def sees_all(client):
            return running.all_running() and all(
                steps in running.log(client).replace(" ", "") for steps in wanted
            )

        for client in CLIENTS:
            running.start(client, command("subscribe", client, "patterns"))
        until(lambda: all(map(sees_all, CLIENTS)), "three patterns at three subscribers", 120)
    assert rig.letters() == []
