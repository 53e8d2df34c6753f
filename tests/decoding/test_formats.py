"""Avro, Protobuf and JSON Schema, written by confluent-kafka's serializers and read through a real registry."""

import asyncio
import base64
import json
import random
import socket
import ssl
import sys
import urllib.request
import uuid
from datetime import date, datetime
from decimal import Decimal

import pytest
import trustme

import serializers
from messages import NOON, TIME, outcomes, record
from registry import SchemaRegistry, gateway
from seqtide.decoding import MAX_MESSAGE_BYTES, Decoder, Reason, RegistryUnavailable, framing
from seqtide.decoding.formats.avro import Avro, ColumnarAvro
from seqtide.decoding.paths import find
from seqtide.errors import InputError
from seqtide.settings.fields import Fields, Registry
from serializers import Schema, SchemaReference, SchemaRegistryClient

AT = datetime.fromisoformat(TIME)
TEA = ("ann", NOON, ["tea", "milk"])
STRINGS = {"type": "array", "items": "string"}
MILLIS = {"type": "long", "logicalType": "timestamp-millis"}
PLAIN = {"customer": "ann", "time": TIME, "items": ["tea", "milk"]}
PROTOS = {
    "formats_line.proto": """
        syntax = "proto3"; package formats;
        message Line { string sku = 1; repeated int32 tags = 2; }
    """,
    "formats_order.proto": """
        syntax = "proto3"; package formats;
        import "formats_line.proto"; import "google/type/date.proto"; import "google/type/datetime.proto";
        import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
        import "google/protobuf/struct.proto";
        message Event { string customer = 1; google.protobuf.Timestamp time = 2; repeated string items = 3; }
        message Order {
            enum Kind { VIEW = 0; BUY = 1; }
            message Refund { repeated string items = 1; int64 time = 2; string customer = 3; }
            oneof who { int64 user_id = 1; bytes device = 2; }
            Kind kind = 3; repeated Line lines = 4; Line gift = 5; map<string, Line> by_name = 6;
            google.protobuf.StringValue coupon = 7; google.protobuf.Struct extra = 8; optional int32 count = 9;
            google.type.Date day = 10; google.type.DateTime local = 11; repeated Kind kinds = 12; Order parent = 13;
        }
    """,
}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with SchemaRegistry(tmp_path_factory.mktemp("registry")) as registry:
        yield registry.url


@pytest.fixture(scope="module")
def client(url):
    return SchemaRegistryClient({"url": url})


@pytest.fixture(scope="module")
def protos(tmp_path_factory):
    return serializers.compile_protos(tmp_path_factory.mktemp("protos"), PROTOS)


@pytest.fixture(autouse=True)
def no_wait_for_replicas(monkeypatch):
    monkeypatch.setattr(framing, "_REPLICA_LAG_SECONDS", 0)


def topic():
    return uuid.uuid4().hex


def avro_record(name="Event", **types):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": key, "type": kind} for key, kind in types.items()],
    }


@pytest.fixture(scope="module")
def avro_tea(client):
    write = serializers.avro(client, topic(), avro_record(customer="string", time=MILLIS, items=STRINGS))
    return write(PLAIN | {"time": AT})


def ready(url, records, registry=None, **settings):
    decoder = Decoder(Fields(**settings), Registry(schema_registry=url, **(registry or {})))
    asyncio.run(decoder.prepare(records))
    return decoder


def read(url, *values, **settings):
    records = list(map(record, values))
    return outcomes(ready(url, records, **settings).decode_records(records)[0])


def frame(schema_id):
    return b"\0" + schema_id.to_bytes(4)


def test_formats_and_versions_mix_on_one_topic(url, client, protos, avro_tea):
    newer = avro_record(note=["null", "string"], items=STRINGS, time="string", customer=["string", "long"])
    values = [
        avro_tea,
        serializers.avro(client, topic(), newer)(PLAIN | {"note": None}),
        serializers.protobuf(client, topic(), protos.Event)(protos.Event(**PLAIN | {"time": AT})),
        serializers.protobuf(client, topic(), protos.Order.Refund)(
            protos.Order.Refund(**PLAIN | {"time": NOON})
        ),
        serializers.json_schema(client, topic(), {"type": "object"})(PLAIN),
        PLAIN,
    ]
    odd = {
        None: Reason.TOMBSTONE,
        b"\0\0": Reason.AVRO,
        frame(999_999) + b"x": Reason.UNKNOWN_SCHEMA,
        b"\1" + bytes(20): Reason.UNKNOWN_SCHEMA,
        avro_tea[:-1]: Reason.BAD_PAYLOAD,
        avro_tea + avro_tea[5:]: Reason.BAD_PAYLOAD,
        avro_tea + bytes(MAX_MESSAGE_BYTES): Reason.TOO_LARGE,
        values[2][:-1]: Reason.BAD_PAYLOAD,
        values[2][:5] + b"\2\x7e": Reason.BAD_PAYLOAD,
        values[3][:5] + b"\4\2\2": Reason.BAD_PAYLOAD,  # the type of the entries of Order.by_name
        values[4][:-1]: Reason.NOT_JSON,
    }
    found = read(url, *values, *odd, *values)
    assert found[:6] == found[-6:] == [TEA] * 6
    assert [reason for reason, _ in found[6:-6]] == list(odd.values())


def test_a_frame_may_stand_in_a_header(url, avro_tea):
    records = [record(avro_tea[5:], headers=[(framing.SCHEMA_HEADER, avro_tea[:5])]), record(PLAIN)]
    assert outcomes(ready(url, records).decode_records(records)[0]) == [TEA, TEA]


def test_a_guid_in_a_header_is_looked_up(url, avro_tea):
    """The registry of these tests has no GUIDs, so the gateway answers for one."""
    guid = uuid.UUID(int=7)
    stored = urllib.request.urlopen(f"{url}/schemas/ids/{int.from_bytes(avro_tea[1:5])}").read()
    records = [record(avro_tea[5:], headers=[(framing.SCHEMA_HEADER, b"\1" + guid.bytes)])]
    with gateway(url, lambda request: request.path == f"/schemas/guids/{guid}" and (200, stored)) as front:
        assert outcomes(ready(front, records).decode_records(records)[0]) == [TEA]


@pytest.mark.parametrize("wide_union", [False, True], ids=["polars", "fastavro"])
def test_avro_types(url, client, wide_union):
    kind = {"type": "enum", "name": "Kind", "symbols": ["VIEW", "BUY"]}
    line = avro_record("Line", sku="string", kind="Kind")
    logical = {
        "millis": (MILLIS, AT, NOON),
        "micros": (["null", {"type": "long", "logicalType": "timestamp-micros"}], 5, 5),
        "local": (
            {"type": "long", "logicalType": "local-timestamp-millis"},
            AT.replace(tzinfo=None),
            "2026-03-01T10:15:00.000000",
        ),
        "day": ({"type": "int", "logicalType": "date"}, date(2026, 3, 1), "2026-03-01"),
        "debezium": ({"type": "int", "connect.name": "io.debezium.time.Date"}, 1, "1970-01-02"),
        "price": (
            {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
            Decimal("-20.50"),
            "-20.5",
        ),
        "id": ({"type": "string", "logicalType": "uuid"}, uuid.UUID(int=1), str(uuid.UUID(int=1))),
        "raw": ("bytes", b"\0\xff", "00ff"),
        "lines": ({"type": "array", "items": "Line"}, *[[{"sku": "tea", "kind": "BUY"}]] * 2),
        "gift": (["Line", "null"], None, None),
        "days": (
            {"type": "map", "values": {"type": "int", "logicalType": "date"}},
            {"a": 0},
            {"a": "1970-01-01"},
        ),
        "who": (["null", "long", "string"] if wide_union else "long", 7, 7),
    }
    schema = avro_record(**{name: case[0] for name, case in logical.items()})
    message = serializers.avro(client, topic(), schema, [kind, line])(
        {k: case[1] for k, case in logical.items()}
    )
    decoder = ready(url, [record(message)], where=" || ".join(logical) + " IS NULL")
    reader = decoder._own.formats.of(message)
    expected = {name: case[2] for name, case in logical.items()}
    assert type(reader) is (Avro if wide_union else ColumnarAvro)
    assert decoder.documents([record(message)]) == [expected]
    assert {name: reader.read([message]).columns[name][0] for name in logical} == expected
    settings = {
        "customer_field": "Who",
        "time_field": "micros",
        "define": "item=lines.kind || lines.sku || price",
    }
    assert read(url, message, **settings) == [("7", 5, ["BUYtea-20.5"])]


def test_avro_that_holds_itself(url, client):
    write = serializers.avro(
        client, topic(), avro_record(customer="string", time="long", item="int", parent=["null", "Event"])
    )
    event = {"customer": "a", "time": 1, "item": 2, "parent": None}
    message = write(event | {"parent": event | {"item": 3}})
    endless = message[:5] + b"\0\0\0\2" * 100_000
    found = read(url, message, endless, items_field="parent.item")
    assert [found[0], found[1][0]] == [("a", 1_000_000, ["3"]), Reason.BAD_PAYLOAD]


def test_protobuf_types(url, client, protos):
    order = protos.Order(
        user_id=0,
        kind="BUY",
        lines=[{"sku": "tea", "tags": [1, 2]}, {"sku": "milk"}],
        by_name={"a": {"sku": "jam"}},
        coupon={"value": "x"},
        extra={"deep": [{"n": 1}, {"n": None}]},
        day={"year": 2026, "month": 3, "day": 1},
        local={
            "year": 2026,
            "month": 3,
            "day": 1,
            "hours": 4,
            "minutes": 45,
            "utc_offset": {"seconds": -19_800},
        },
        kinds=[0, 1, 9],
        parent={"device": b"\xff"},
    )
    expected = {
        "user_id": 0,
        "device": None,
        "kind": "BUY",
        "lines.sku": ["tea", "milk"],
        "lines.tags": [1, 2, None],
        "gift.sku": None,
        "by_name.a.sku": "jam",
        "coupon": "x",
        "extra.deep.n": [1, None],
        "count": None,
        "day": "2026-03-01",
        "kinds": ["VIEW", "BUY", 9],
        "parent.device": "ff",
    }
    message = serializers.protobuf(client, topic(), protos.Order)(order)
    where = "userId = 0 OR " + " || ".join(f'"{path}"' for path in expected) + " IS NULL"
    decoder = ready(url, [record(message)], where=where)
    columns = decoder._own.formats.of(message).read([message]).columns
    (document,) = decoder.documents([record(message)])
    assert {path: columns[path][0] for path in expected} == expected
    assert {path: find(document, path) for path in expected} == expected
    settings = {"customer_field": "userId", "time_field": "local", "items_field": "lines.sku"}
    assert read(url, message, **settings) == [("0", *TEA[1:])]


def test_protobuf_as_text_with_confluents_imports(url, client, protos):
    """Confluent's own registry gives `.proto` text, whatever was registered."""
    client.register_schema(line := "a/b " + topic(), Schema(PROTOS["formats_line.proto"], "PROTOBUF"))
    text = """syntax = "proto3"; import "shop/line.proto"; import "google/protobuf/timestamp.proto";
        import "confluent/meta.proto"; import "confluent/type/decimal.proto";
        message Event {
            string customer = 1 [(confluent.field_meta) = {tags: "PII"}]; google.protobuf.Timestamp time = 2;
            repeated string items = 3; formats.Line line = 4; confluent.type.Decimal price = 5;
        }"""
    references = [SchemaReference("shop/line.proto", line, 1)]
    schema_id = client.register_schema(topic(), Schema(text, "PROTOBUF", references))
    price = b"\x2a\x05\x0a\x01\x19\x18\x01"
    message = frame(schema_id) + b"\0" + protos.Event(**PLAIN | {"time": AT}).SerializeToString() + price
    assert read(url, message, where="price = 2.5") == [TEA]


def test_damaged_messages_are_read_together_as_they_are_alone(url, client, protos, avro_tea):
    nested = avro_record(
        customer=["null", "string"], time="long", items=STRINGS, more={"type": "map", "values": "double"}
    )
    seeds = [
        avro_tea,
        serializers.avro(client, topic(), nested)(PLAIN | {"time": 5, "more": {"a": 1.5}}),
        serializers.protobuf(client, topic(), protos.Event)(protos.Event(**PLAIN | {"time": AT})),
        serializers.protobuf(client, topic(), protos.Order.Refund)(
            protos.Order.Refund(**PLAIN | {"time": 5})
        ),
    ]
    rng, decoder, kinds = random.Random(6), ready(url, list(map(record, seeds))), set()

    def damage(value):
        at = rng.randrange(5, len(value))
        return value[:at] + rng.choice([b"", rng.randbytes(1), b"\xfe" * 8 + b"\1", b"\2"]) + value[at + 1 :]

    for _ in range(40):
        values = [damage(seed) if rng.random() < 0.5 else seed for seed in rng.choices(seeds, k=8)]
        together = outcomes(decoder.decode(values))
        assert together == [outcomes(decoder.decode([value]))[0] for value in values]
        kinds |= {outcome[0] for outcome in together}
    assert {"ann", Reason.BAD_PAYLOAD} <= kinds


@pytest.mark.parametrize("wide_union", [False, True], ids=["polars", "fastavro"])
def test_a_bad_union_index_fares_alike_beside_any_neighbours(url, client, wide_union):
    note = ["string", "null", "long"] if wide_union else ["string", "null"]
    schema = avro_record(note=note, customer=["null", "string"], time=MILLIS, items=STRINGS)
    good = serializers.avro(client, topic(), schema)(PLAIN | {"time": AT, "note": None})
    odd = [good[:at] + bytes([index]) + good[at + 1 :] for at in (5, 6) for index in range(8)]
    decoder = ready(url, [record(good)])
    alone = [outcomes(decoder.decode([value]))[0] for value in odd]
    *together, cut, last = outcomes(decoder.decode([*odd, good[:-1], good]))
    assert (together, cut[0], last) == (alone, Reason.BAD_PAYLOAD, TEA)


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        ((503, b""), "status 503"),
        ((500, b'{"error_code": 50001}'), "status 500"),
        ((404, b'{"error_code": 404}'), "check --schema-registry"),
        ((200, b"<html>"), "check --schema-registry"),
        ((401, b'{"error_code": 401}'), "--schema-registry-username"),
    ],
)
def test_a_registry_in_trouble_makes_no_dead_letter(url, avro_tea, trouble, said):
    troubles, records = [trouble], [record(avro_tea)]
    with gateway(url, lambda _: troubles and troubles.pop()) as front:
        decoder = ready(front, [])
        with pytest.raises(RegistryUnavailable, match=said):
            asyncio.run(decoder.prepare(records))
        asyncio.run(decoder.prepare(records))
    asyncio.run(decoder.prepare(records))  # A schema is asked for once.
    assert outcomes(decoder.decode_records(records)[0]) == [TEA]


def test_a_registry_that_is_down_is_needed_only_for_frames(avro_tea):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert read(down, PLAIN) == [TEA]
        with pytest.raises(RegistryUnavailable, match=f"{down} cannot be reached"):
            read(down, avro_tea)


@pytest.mark.parametrize(("misses", "first"), [(1, "ann"), (2, Reason.UNKNOWN_SCHEMA)])
def test_an_unknown_schema_is_asked_for_again(url, avro_tea, misses, first):
    answers, records = [(404, b'{"error_code": 40403}')] * misses, [record(avro_tea)]
    with gateway(url, lambda _: answers and answers.pop()) as front:
        decoder = ready(front, records)
        assert outcomes(decoder.decode_records(records)[0])[0][0] == first
        asyncio.run(decoder.prepare(records))
    assert outcomes(decoder.decode_records(records)[0]) == [TEA]


@pytest.mark.parametrize(
    "stored",
    [
        {"schema": "{"},
        {"schema": '{"type": "record", "name": "a", "fields": [{"name": "b", "type": "Nonesuch"}]}'},
        {"schema": "message {", "schemaType": "PROTOBUF"},
        {"schema": 'import "../up.proto";', "schemaType": "PROTOBUF"},
        {
            "schema": "",
            "schemaType": "PROTOBUF",
            "references": [{"name": "../up", "subject": "a", "version": 1}],
        },
        {"schema": "", "schemaType": "THRIFT"},
    ],
)
def test_a_schema_that_cannot_be_used_stops_nothing(url, stored):
    with gateway(url, lambda _: (200, json.dumps(stored).encode())) as front:
        (reason, said), good = read(front, frame(1) + b"\0", PLAIN)
    assert (reason, good) == (Reason.UNKNOWN_SCHEMA, TEA)
    assert said.startswith("schema 1 ")


def test_a_missing_extra_is_named(url, avro_tea, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastavro", None)
    monkeypatch.delitem(sys.modules, "seqtide.decoding.formats.avro")
    monkeypatch.delattr("seqtide.decoding.formats.avro")
    with pytest.raises(RegistryUnavailable, match=r"pip install '\.\[avro\]' in seqtide's clone"):
        read(url, avro_tea)


def test_basic_authentication_and_mutual_tls(url, avro_tea, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.configure_trust(tls)
    tls.verify_mode = ssl.CERT_REQUIRED
    authority.cert_pem.write_to_path(tmp_path / "ca")
    authority.issue_cert("worker").private_key_and_cert_chain_pem.write_to_path(tmp_path / "cert")
    (tmp_path / "password").write_text("sé:cret\n", "utf-8")
    settings = {f"schema_registry_{name}": tmp_path / name for name in ("ca", "cert")}
    settings |= {"schema_registry_username": "key", "schema_registry_password_file": tmp_path / "password"}
    expected = "Basic " + base64.b64encode("key:sé:cret".encode()).decode()
    with gateway(
        url, lambda request: request.headers["Authorization"] != expected and (401, b""), tls
    ) as front:
        assert read(front, avro_tea, registry=settings) == [TEA]
        for change, said in {"ca": "set --schema-registry-ca", "cert": "cannot be reached"}.items():
            with pytest.raises(RegistryUnavailable, match=said):
                read(front, avro_tea, registry=settings | {f"schema_registry_{change}": None})
        with pytest.raises(RegistryUnavailable, match="status 401") as refusal:
            read(front, avro_tea, registry=settings | {"schema_registry_password": "wrong"})
        assert "wrong" not in str(refusal.value)


def test_a_password_in_the_url_is_refused_and_not_shown():
    with pytest.raises(InputError, match="--schema-registry-username") as refusal:
        Registry.load({"schema_registry": "https://key:hunter2@127.0.0.1"})
    assert "hunter2" not in str(refusal.value)
