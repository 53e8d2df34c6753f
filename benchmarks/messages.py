"""CPU for each event, from Kafka records to events, by format and shaping. Needs the `dev` extra.

All rows of a table are timed in turn, many times over, and each keeps its least time.
"""

import asyncio
import gc
import importlib
import json
import random
import sys
import warnings
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import click
from common import cpu, row, table

from seqtide.decoding import Decoder
from seqtide.settings.fields import Fields, Registry

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import serializers
from registry import SchemaRegistry

with warnings.catch_warnings(action="ignore"):
    from confluent_kafka.schema_registry.avro import AvroDeserializer
    from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
    from confluent_kafka.serialization import MessageField, SerializationContext

EVENTS = 16_000
BATCHES = (16_000, 1_000, 50)
SHAPING = {
    "where": "event = 'Order Completed'",
    "define": ["customer=coalesce(userId, anonymousId)", "item=event || ':' || sku"],
}
PROTO = """syntax = "proto3"; import "google/protobuf/timestamp.proto";
message Event { string customer = 1; google.protobuf.Timestamp time = 2; repeated string items = 3; }"""


def avro_schema(customer: object) -> dict[str, object]:
    types = {
        "customer": customer,
        "time": {"type": "long", "logicalType": "timestamp-millis"},
        "items": {"type": "array", "items": "string"},
    }
    return {"type": "record", "name": "Event", "fields": [{"name": k, "type": v} for k, v in types.items()]}


def purchases() -> list[dict[str, object]]:
    rng, start = random.Random(1), datetime(2026, 3, 1, tzinfo=UTC)
    return [
        {
            "customer": f"c{rng.randrange(50_000)}",
            "time": start + timedelta(milliseconds=37 * number),
            "items": [f"sku{rng.randrange(2_000)}" for _ in range(rng.randint(1, 3))],
        }
        for number in range(EVENTS)
    ]


def tracked(events: list[dict[str, object]], kept: float) -> list[dict[str, object]]:
    """The same visits as an analytics library sends them: some anonymous, and some not orders."""
    rng = random.Random(2)
    return [
        {
            "event": "Order Completed" if rng.random() < kept else "Page Viewed",
            "userId": event["customer"] if rng.random() < 0.7 else None,
            "anonymousId": f"a{event['customer']}",
            "time": event["time"],
            "sku": event["items"][0],
        }
        for event in events
    ]


def as_json(event: object) -> bytes:
    def spell(time: datetime) -> str:
        return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    return json.dumps(event, default=spell, separators=(",", ":")).encode()


def other_decoder(source: Path) -> object:
    """A Decoder of the seqtide in the folder `source`, beside ours in one process."""

    def set_aside() -> dict[str, object]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith("seqtide")}

    ours = set_aside()
    sys.path.insert(0, str(source))
    decoder = importlib.import_module("seqtide.decoding").Decoder(
        importlib.import_module("seqtide.settings").Fields()
    )
    sys.path.remove(str(source))
    set_aside()
    sys.modules.update(ours)
    return decoder


def decoding(decoder: object, values: list[bytes], size: int) -> Callable[[], None]:
    records = [
        SimpleNamespace(offset=at, timestamp=0, key=None, value=v, headers=[]) for at, v in enumerate(values)
    ]
    batches = [records[at : at + size] for at in range(0, len(records), size)]
    prepare = getattr(decoder, "prepare", None)

    async def decode_all() -> None:
        for batch in batches:
            if prepare:
                await prepare(batch)
            assert not decoder.decode_records(batch)[0].rejections

    asyncio.run(decode_all())
    return lambda: asyncio.run(decode_all())


def deserializing(
    deserializer: Callable[..., object], values: list[bytes], _size: int
) -> Callable[[], object]:
    context = SerializationContext("events", MessageField.VALUE)
    return lambda: [deserializer(value, context) for value in values]


def measure(cases: dict[str, Callable[[int], Callable[[], object]]], rounds: int) -> None:
    table("Messages, CPU µs for each event, by batch size", "case", *(f"{size:,}" for size in BATCHES))
    work = {(name, size): case(size) for name, case in cases.items() for size in BATCHES}
    least = dict.fromkeys(work, float("inf"))
    for _ in range(rounds):
        for key, run in work.items():
            least[key] = min(least[key], cpu(run, 1))
    for name in cases:
        row(name, *(f"{least[name, size] / EVENTS * 1e6:.2f}" for size in BATCHES))


@click.command(help=__doc__)
@click.option("--against", type=click.Path(exists=True, path_type=Path), help="service/ of another checkout.")
@click.option("--rounds", default=9)
def main(against: Path | None, rounds: int) -> None:
    gc.set_threshold(200_000)  # as the commands do
    events = purchases()
    plain, visits = list(map(as_json, events)), list(map(as_json, tracked(events, 1)))
    mixed = list(map(as_json, tracked(events, 0.5)))
    with TemporaryDirectory() as folder, SchemaRegistry(Path(folder)) as server:
        client = serializers.SchemaRegistryClient({"url": server.url})
        kind = serializers.compile_protos(Path(folder), {"event.proto": PROTO}).Event
        avro = list(map(serializers.avro(client, "events", avro_schema("string")), events))
        union = list(map(serializers.avro(client, "unions", avro_schema(["string", "long"])), events))
        protobuf = list(
            map(serializers.protobuf(client, "protos", kind), (kind(**event) for event in events))
        )
        framed = list(
            map(serializers.json_schema(client, "json", {"type": "object"}), map(json.loads, plain))
        )
        registered = Decoder(Fields(), Registry(schema_registry=server.url))
        unshaped = Decoder(Fields(customer_field="anonymousId", items_field="sku"))
        cases = {"JSON": partial(decoding, Decoder(Fields()), plain)}
        if against:
            cases["JSON, the other checkout"] = partial(decoding, other_decoder(against), plain)
        cases |= {
            "JSON Schema": partial(decoding, registered, framed),
            "Avro": partial(decoding, registered, avro),
            "Avro with a union of two types": partial(decoding, registered, union),
            "confluent-kafka's AvroDeserializer alone": partial(
                deserializing, AvroDeserializer(client), avro
            ),
            "Protobuf": partial(decoding, registered, protobuf),
            "confluent-kafka's ProtobufDeserializer alone": partial(
                deserializing, ProtobufDeserializer(kind), protobuf
            ),
            "JSON of five fields": partial(decoding, unshaped, visits),
            "the same with --where and two --define": partial(decoding, Decoder(Fields(**SHAPING)), visits),
            "the same, half of it filtered": partial(decoding, Decoder(Fields(**SHAPING)), mixed),
        }
        measure(cases, rounds)


if __name__ == "__main__":
    main()
