"""For each format and recipe, a worker's ticks are those of `mine` on plain events, and `reconcile` agrees."""

import json
from itertools import cycle

import pytest

import recipes
import serializers
from recipes import WINDOWS
from registry import SchemaRegistry, gateway
from rig import answer, mined, until

PROTO = """syntax = "proto3"; package system; import "google/protobuf/timestamp.proto";
message Line { string sku = 1; }
message Order { int64 user = 1; google.protobuf.Timestamp at = 2; repeated Line lines = 3; }"""
FIELDS = {"customer_field": "user", "time_field": "at", "items_field": "lines.sku"}
PLAIN = [visit.plain(visit.user, visit.skus) for visit in recipes.visits()]


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with SchemaRegistry(tmp_path_factory.mktemp("registry")) as server:
        yield server.url


@pytest.fixture(scope="module")
def writers(registry, tmp_path_factory):
    """For each format, a function from an order to its message."""
    client = serializers.SchemaRegistryClient({"url": registry})
    kind = serializers.compile_protos(tmp_path_factory.mktemp("protos"), {"system_order.proto": PROTO}).Order
    line = {"type": "record", "name": "Line", "fields": [{"name": "sku", "type": "string"}]}

    def avro(topic, user):
        types = {"user": user, "at": {"type": "long", "logicalType": "timestamp-millis"}}
        types["lines"] = {"type": "array", "items": "Line"}
        fields = [{"name": name, "type": kind} for name, kind in types.items()]
        return serializers.avro(client, topic, {"type": "record", "name": "Order", "fields": fields}, [line])

    protobuf = serializers.protobuf(client, "protobuf", kind)
    framed = serializers.json_schema(client, "json", {"type": "object"})
    return {
        "Avro": avro("avro", "long"),
        "Avro with a union": avro("union", ["null", "string", "long"]),
        "Protobuf": lambda order: protobuf(kind(**order)),
        "JSON Schema": lambda order: framed(order | {"at": order["at"].isoformat()}),
        "JSON": lambda order: order | {"at": order["at"].isoformat()},
    }


def orders(writers):
    return [
        write({"user": visit.user, "at": visit.time, "lines": [{"sku": sku} for sku in visit.skus]})
        for write, visit in zip(cycle(writers), recipes.visits())
    ]


def produce(rig, messages):
    rig.produce((message, {"partition": number % 2}) for number, message in enumerate(messages))


def check(rig, plain, *reconcile_flags, letters=0):
    """The ticks, once they are seen to be right."""
    expected = mined(rig.file(plain, "plain.jsonl"), **WINDOWS)
    rig.run("flush")
    ticks = rig.ticks(len(expected))
    assert len(expected) == 10
    assert all(tick["patterns"] for tick in expected)
    assert list(map(answer, ticks)) == expected
    assert len(rig.letters()) == letters
    reports = rig.run("reconcile", "--since", "2026-01-01", "--json", *reconcile_flags).stdout.splitlines()
    assert [json.loads(report)["outcome"] for report in reports] == ["match"] * len(expected)
    return ticks


@pytest.mark.parametrize("name", ["Avro", "Protobuf", "JSON Schema", "all at once"])
def test_format(rig, registry, writers, name):
    rig.worker(partitions=2, schema_registry=registry, **FIELDS | WINDOWS).ready()
    produce(rig, orders([writers[name]] if name in writers else writers.values()))
    check(rig, PLAIN, "--schema-registry", registry)
    assert "lines.sku" in rig.run("inspect", "--schema-registry", registry).stdout


def test_ingest_waits_for_the_registry_and_says_so(rig, registry, writers):
    troubles = [(503, b"")]
    with gateway(registry, lambda _: troubles and troubles[0]) as front:
        worker = rig.worker(partitions=2, schema_registry=front, **FIELDS | WINDOWS).ready()
        produce(rig, [*orders([writers["Avro"]]), b"\0\0\x0f\0\0no such schema"])
        until(lambda: f"Registry at {front} answers" in worker.get("/api/status")[1], "the status to say why")
        assert "status 503" in worker.log.read_text()
        assert rig.letters() == []
        troubles.clear()
        check(rig, PLAIN, "--schema-registry", front, letters=1)
    assert rig.letters()[0][0]["reason"] == "unknown_schema"


@pytest.mark.parametrize("name", recipes.RECIPES)
def test_recipe(rig, name):
    """Only the worker and `send` get the recipe: `reconcile` takes it from the ticks."""
    (rig.folder / "seqtide.toml").write_text(recipes.documented()[name])
    records, plain = recipes.events(name)
    worker = rig.worker(partitions=2, **WINDOWS).ready()
    if name == "Shopify":
        rig.run("send", recipes.export(name, records, rig.folder), cwd=rig.folder)
    else:
        produce(rig, records)
    ticks = check(rig, plain)
    assert ticks[-1]["fields"]["define"]
    assert (worker.metric("seqtide_events_total", outcome="filtered") > 0) == (name != "Shopify")


def test_an_item_map_reaches_reconcile_by_its_digest(rig):
    table = rig.folder / "categories.csv"
    table.write_text("sku,category\nTENT,shelter\nROPE,shelter\n")
    rig.worker(partitions=2, item_map=table, **WINDOWS).ready()
    produce(rig, PLAIN)
    moved = table.rename(rig.folder / "moved.csv")
    shelter = {"TENT": "shelter", "ROPE": "shelter"}
    check(
        rig,
        [e | {"items": [shelter.get(sku, sku) for sku in e["items"]]} for e in PLAIN],
        "--item-map",
        moved,
    )
    unchecked = rig.run("reconcile", code=3)
    assert "--item-map" in unchecked.stdout + unchecked.stderr
