"""Avro's types as the values that fields have: JSON's, and `Timestamp`."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from typing import Any, NamedTuple
from uuid import UUID

from fastavro.read import LOGICAL_READERS

from seqtide.decoding.formats.values import decimal_text
from seqtide.decoding.times import Timestamp

Restore = Callable[[Any], object]
_NAIVE_EPOCH = datetime(1970, 1, 1)
_MAX_TYPES = 5_000
"""In a schema with each named type written out wherever it is used."""
_MAX_DEPTH = 32


def _wall_clock(microseconds: int) -> str:
    try:
        return (_NAIVE_EPOCH + timedelta(microseconds=microseconds)).isoformat(timespec="microseconds")
    except OverflowError:
        return "out of range"


_CONVERSIONS: dict[tuple[str, str | None], Callable[[Any, dict[str, Any]], object]] = {
    ("long", "timestamp-millis"): lambda value, _: Timestamp(value * 1_000),
    ("long", "timestamp-micros"): lambda value, _: Timestamp(value),
    ("long", "timestamp-nanos"): lambda value, _: Timestamp(value // 1_000),
    ("long", "local-timestamp-millis"): lambda value, _: _wall_clock(value * 1_000),
    ("long", "local-timestamp-micros"): lambda value, _: _wall_clock(value),
    ("long", "local-timestamp-nanos"): lambda value, _: _wall_clock(value // 1_000),
    ("int", "date"): lambda value, _: _wall_clock(value * 86_400_000_000).partition("T")[0],
    ("bytes", "decimal"): lambda value, schema: decimal_text(value, schema["scale"]),
    ("fixed", "decimal"): lambda value, schema: decimal_text(value, schema["scale"]),
    ("fixed", "uuid"): lambda value, _: str(UUID(bytes=value)) if len(value) == 16 else value.hex(),
    ("bytes", None): lambda value, _: value.hex(),
    ("fixed", None): lambda value, _: value.hex(),
}
"""By type and logical type. Any other logical type is read as the type under it, as the specification asks."""
_DEBEZIUM = {
    "io.debezium.time.Date": "date",
    "io.debezium.time.Timestamp": "local-timestamp-millis",
    "io.debezium.time.MicroTimestamp": "local-timestamp-micros",
    "io.debezium.time.NanoTimestamp": "local-timestamp-nanos",
}
"""Debezium marks a database's times by `connect.name` alone."""
_OWN = {key: f"seqtide-{key[1]}" for key in _CONVERSIONS}
"""Logical types of our own, so that other users of fastavro in this process keep theirs."""
_BY_OWN_NAME = {(key[0], _OWN[key]): convert for key, convert in _CONVERSIONS.items()}


def _register(key: tuple[str, str], convert: Callable[[Any, dict[str, Any]], object]) -> None:
    LOGICAL_READERS["-".join(key)] = lambda value, schema, _: convert(value, schema or {})


for _key, _convert in _BY_OWN_NAME.items():
    _register(_key, _convert)


def with_own_types(schema: Any) -> Any:
    """`schema` as its JSON has it, with each logical type replaced by ours or dropped."""
    if isinstance(schema, list):
        return list(map(with_own_types, schema))
    if not isinstance(schema, dict):
        return with_own_types({"type": "bytes"}) if schema == "bytes" else schema
    kind = schema["type"]
    if not isinstance(kind, str):
        return with_own_types(kind)
    own = {key: value for key, value in schema.items() if key != "logicalType"}
    own |= {key: with_own_types(schema[key]) for key in ("items", "values") if key in schema}
    if "fields" in schema:
        own["fields"] = [{"name": f["name"], "type": with_own_types(f["type"])} for f in schema["fields"]]
    logical = schema.get("logicalType") or _DEBEZIUM.get(schema.get("connect.name", ""))
    if name := _OWN.get((kind, logical)) or _OWN.get((kind, None)):
        own |= {"logicalType": name, "scale": int(schema.get("scale", 0))}
    return own


def _restore_each(restore: Restore, values: list[Any]) -> object:
    return list(map(restore, values))


def _restore_map(restore: Restore, entries: list[dict[str, Any]]) -> object:
    return {entry["key"]: restore(entry["value"]) for entry in entries}


def _same(value: Any) -> object:
    return value


class Unsupported(Exception):
    """polars cannot read this schema."""


class PlainField(NamedTuple):
    name: str
    plain: Any
    """A type that polars knows, and that has the same bytes."""
    restore: Restore | None
    """From polars' value to fastavro's; None if they are the same."""


def for_polars(parsed: Any, named: dict[str, Any]) -> list[PlainField]:
    """The fields of a record. Raises Unsupported if it holds itself, or a union of more than null and one type."""
    if not isinstance(parsed, dict) or parsed["type"] != "record":
        raise Unsupported
    return _Simplifier(named).fields(parsed, 0)


class _Simplifier:
    def __init__(self, named: dict[str, Any]) -> None:
        self._named, self._types, self._names = named, count(), (f"t{number}" for number in count())

    def fields(self, record: dict[str, Any], depth: int) -> list[PlainField]:
        if not record["fields"]:
            raise Unsupported
        return [PlainField(f["name"], *self._simplify(f["type"], depth + 1)) for f in record["fields"]]

    def _simplify(self, schema: Any, depth: int) -> tuple[Any, Restore | None]:
        if depth > _MAX_DEPTH or next(self._types) > _MAX_TYPES:
            raise Unsupported
        if isinstance(schema, list):
            return self._optional(schema, depth)
        schema = self._named.get(schema, {"type": schema}) if isinstance(schema, str) else schema
        kind = schema["type"]
        if kind == "record":
            return self._record(self.fields(schema, depth))
        if kind == "array":
            items, restore = self._simplify(schema["items"], depth + 1)
            return {"type": "array", "items": items}, partial(_restore_each, restore) if restore else None
        if kind == "map":
            value = PlainField("value", *self._simplify(schema["values"], depth + 1))
            entry, _ = self._record([PlainField("key", "string", None), value])
            keep = value.restore or _same
            return {"type": "array", "items": entry}, partial(_restore_map, keep)
        if kind == "enum":
            return "int", dict(enumerate(schema["symbols"])).get
        if kind == "fixed" and schema["size"] > 0:
            plain: Any = {"type": "fixed", "name": next(self._names), "size": schema["size"]}
        elif kind in ("boolean", "int", "long", "float", "double", "bytes", "string"):
            plain = kind
        else:
            raise Unsupported
        convert = _BY_OWN_NAME.get((kind, schema.get("logicalType")))
        return plain, (lambda value: convert(value, schema)) if convert else None

    def _optional(self, union: list[Any], depth: int) -> tuple[Any, Restore | None]:
        if len(union) != 2 or union.count("null") != 1:
            raise Unsupported
        inner, restore = self._simplify(union[1 - union.index("null")], depth + 1)
        plain = [branch if branch == "null" else inner for branch in union]
        return plain, (lambda value: None if value is None else restore(value)) if restore else None

    def _record(self, fields: list[PlainField]) -> tuple[Any, Restore | None]:
        plain = [{"name": field.name, "type": field.plain} for field in fields]
        changed = [(field.name, field.restore) for field in fields if field.restore]

        def restore(record: dict[str, Any]) -> object:
            return record | {name: restore_field(record[name]) for name, restore_field in changed}

        return {"type": "record", "name": next(self._names), "fields": plain}, restore if changed else None
