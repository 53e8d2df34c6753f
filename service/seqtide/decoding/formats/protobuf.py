"""Protobuf messages. After the frame come the indexes that pick a type from the schema, and then the message."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import chain, compress
from operator import attrgetter, itemgetter, methodcaller
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.wrappers_pb2 import BytesValue

from seqtide.decoding.formats import Records
from seqtide.decoding.formats.protoc import compile_file, list_type
from seqtide.decoding.formats.values import decimal_text
from seqtide.decoding.paths import LISTS, Column, Reached, find, match, reached, regroup
from seqtide.decoding.registry import Schema
from seqtide.decoding.rejections import BadEvent, Reason
from seqtide.decoding.times import Timestamp

_LONGEST_VARINT = 5
_TIMESTAMP = "google.protobuf.Timestamp"


class Protobuf:
    def __init__(self, schema: Schema, paths: Sequence[str], frame_bytes: int) -> None:
        """Raises ValueError for a schema that is not valid."""
        self._file, self._paths, self._frame_bytes = compile_file(schema), paths, frame_bytes
        self._list_type = cache(list_type)

    def read(self, messages: Sequence[bytes]) -> Records:
        parsed: list[Any] = [None] * len(messages)
        columns: dict[str, Column] = {path: [None] * len(messages) for path in self._paths}
        failures: dict[int, BadEvent] = {}
        for (descriptor, start), rows in self._by_type(messages, failures).items():
            own = messages if len(rows) == len(messages) else [messages[row] for row in rows]
            objects, misfits = _parse_all(descriptor, self._list_type(descriptor), own, start)
            failures |= {rows[at]: _misfit() for at in misfits}
            _scatter(objects, rows, parsed)
            for path, column in columns.items():
                _scatter(_column(objects, descriptor, path), rows, column)
        for row in failures:
            for column in columns.values():
                column[row] = None

        def whole(row: int) -> object:
            if row in failures:
                raise failures[row].detached()
            return _document(parsed[row])

        return Records(len(messages), columns, failures, whole)

    def _by_type(
        self, messages: Sequence[bytes], failures: dict[int, BadEvent]
    ) -> dict[tuple[Any, int], Sequence[int]]:
        """The rows of each type and start of the payload. Those that name no type go to `failures`."""
        shares: dict[tuple[Any, int], list[int]] = defaultdict(list)
        indexes, found = None, (None, 0)
        for row, message in enumerate(messages):
            if indexes is None or not message.startswith(indexes):
                try:
                    found = self._type_of(message)
                except (StopIteration, IndexError):
                    failures[row] = BadEvent(
                        Reason.BAD_PAYLOAD, "the message's indexes name no type of its schema"
                    )
                    continue
                indexes = message[: found[1]]
                if not row and set(map(itemgetter(slice(len(indexes))), messages)) == {indexes}:
                    return {found: range(len(messages))}
            shares[found].append(row)
        return dict(shares)

    def _type_of(self, message: bytes) -> tuple[Any, int]:
        numbers = _varints(message, self._frame_bytes)
        depth, end = next(numbers)
        types = list(self._file.message_types_by_name.values())
        descriptor = types[0]
        for _ in range(depth):
            index, end = next(numbers)
            descriptor = types[index]
            types = descriptor.nested_types
        if descriptor.GetOptions().map_entry:
            raise IndexError  # The compiler makes such a type for each map, and no producer sends one.
        return descriptor, end


def _varints(message: bytes, start: int) -> Iterator[tuple[int, int]]:
    """Zigzag numbers from `start` on, each with where it ends, up to one that is negative or too long."""
    number = length = 0
    for position in range(start, len(message)):
        number |= (message[position] & 0x7F) << 7 * length
        length += 1
        if length > _LONGEST_VARINT or number & 1:
            return
        if message[position] < 0x80:
            yield number >> 1, position + 1
            number = length = 0


def _parse_all(
    descriptor: Any, many: Any, messages: Sequence[bytes], start: int
) -> tuple[list[Any], list[int]]:
    """An object for each message, and the positions of those that did not parse and have an empty one."""
    payloads = list(map(itemgetter(slice(start, None)), messages))
    with suppress(DecodeError, ValueError):
        # Each payload behind its length is an element of `many`, and one call parses them all.
        pieces = payloads * 2
        pieces[::2], pieces[1::2] = map(_element_start, map(len, payloads)), payloads
        return _elements(many.FromString(b"".join(pieces)).elements), []
    kind, objects, misfits = GetMessageClass(descriptor), list[Any](), []
    parsed = map(kind.FromString, payloads)
    while len(objects) < len(messages):
        try:
            objects.extend(parsed)
        except (DecodeError, ValueError):
            misfits.append(len(objects))
            objects.append(kind())
    return objects, misfits


@lru_cache(4_096)
def _element_start(length: int) -> bytes:
    """The tag of field 1, and `length`."""
    return bytes(BytesValue(value=bytes(length)).SerializeToString()[:-length] if length else b"\n\0")


def _misfit() -> BadEvent:
    return BadEvent(Reason.BAD_PAYLOAD, "the message is not Protobuf of the schema that it names")


def _scatter(values: Column, rows: Sequence[int], column: Column) -> None:
    if len(rows) == len(column):
        column[:] = values
    else:
        for row, value in zip(rows, values, strict=True):
            column[row] = value


def _column(objects: list[Any], descriptor: Any, path: str) -> Column:
    """What `find` would give on each object's `_document`. A field also goes by its JSON name."""
    head, _, rest = path.partition(".")
    fields = {field.json_name: field for field in descriptor.fields} | dict(descriptor.fields_by_name)
    if not (names := match(fields, head)):
        return [None] * len(objects)
    field = fields[names[0]]
    is_timestamp = field.message_type and field.message_type.full_name == _TIMESTAMP
    if is_timestamp and not (rest or field.is_repeated):
        return _timestamps(objects, field.name)
    if field.has_presence:
        present = list(map(methodcaller("HasField", field.name), objects))
        if not all(present):
            found = iter(_values(list(compress(objects, present)), field, rest))
            return [next(found) if is_set else None for is_set in present]
    return _values(objects, field, rest)


def _timestamps(objects: list[Any], name: str) -> Column:
    """Nearly every event has one, so it is read with fewer calls than `_values` would make."""
    parts = map(attrgetter("seconds", "nanos"), map(attrgetter(name), objects))
    times: Column = list(map(Timestamp, [seconds * 1_000_000 + nanos // 1_000 for seconds, nanos in parts]))
    if all(times):
        return times
    return [time if message.HasField(name) else None for time, message in zip(times, objects, strict=True)]


def _values(objects: list[Any], field: Any, rest: str) -> Column:
    """What is at the path `rest` in a field that all of `objects` have."""
    values, inner = map(attrgetter(field.name), objects), field.message_type
    if rest and inner and not _is_map(field) and inner.full_name not in _WELL_KNOWN:
        if not field.is_repeated:
            return _column(list(values), inner, rest)
        lists = list(map(_elements, values))
        flat = _column(list(chain.from_iterable(lists)), inner, rest)
        return list(
            map(Reached if LISTS.isdisjoint(map(type, flat)) else reached, regroup(flat, map(len, lists)))
        )
    convert = _conversion(field)
    plain = list(map(convert, values) if convert else values)
    return [find(value, rest) for value in plain] if rest else plain


_elements = itemgetter(slice(None))
"""A repeated field as a list."""


def _is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _conversion(field: Any) -> Callable[[Any], object] | None:
    """From a field's value to that of a document; None if they are the same."""
    if _is_map(field):
        convert = _conversion(field.message_type.fields_by_name["value"]) or (lambda same: same)
        return lambda entries: {str(key): convert(entries[key]) for key in sorted(entries)}
    single = _single_conversion(field)
    if field.is_repeated:
        return (lambda values: list(map(single, values))) if single else _elements
    return single


def _single_conversion(field: Any) -> Callable[[Any], object] | None:
    if field.message_type:
        return _WELL_KNOWN.get(field.message_type.full_name, _document)
    if field.enum_type:
        symbols = field.enum_type.values_by_number
        return lambda number: symbols[number].name if number in symbols else number
    return bytes.hex if field.type == FieldDescriptor.TYPE_BYTES else None


@lru_cache(4_096)
def _plan(descriptor: Any) -> list[tuple[str, bool, Callable[[Any], object] | None]]:
    return [(field.name, field.has_presence, _conversion(field)) for field in descriptor.fields]


def _document(message: Any) -> dict[str, object]:
    document: dict[str, object] = {}
    for name, has_presence, convert in _plan(message.DESCRIPTOR):
        if has_presence and not message.HasField(name):
            document[name] = None
        else:
            document[name] = convert(getattr(message, name)) if convert else getattr(message, name)
    return document


def _date(date: Any) -> str:
    return f"{date.year:04}-{date.month:02}-{date.day:02}"


def _date_time(time: Any) -> str:
    text = f"{_date(time)}T{time.hours:02}:{time.minutes:02}:{time.seconds:02}.{time.nanos // 1_000:06}"
    if time.HasField("utc_offset"):
        hours, minutes = divmod(abs(time.utc_offset.seconds) // 60, 60)
        return f"{text}{'-' if time.utc_offset.seconds < 0 else '+'}{hours:02}:{minutes:02}"
    return f"{text}[{time.time_zone.id}]" if time.time_zone.id else text


def _json_value(value: Any) -> object:
    kind = value.WhichOneof("kind")
    return None if kind in (None, "null_value") else _document(value)[kind]


_WRAPPED = ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String")
_WELL_KNOWN: dict[str, Callable[[Any], object]] = {
    _TIMESTAMP: lambda time: Timestamp(time.seconds * 1_000_000 + time.nanos // 1_000),
    "google.protobuf.Duration": lambda duration: duration.seconds + duration.nanos / 1e9,
    "google.protobuf.Struct": lambda struct: _document(struct)["fields"],
    "google.protobuf.ListValue": lambda values: _document(values)["values"],
    "google.protobuf.Value": _json_value,
    "google.protobuf.BytesValue": lambda wrapper: wrapper.value.hex(),
    **{f"google.protobuf.{kind}Value": attrgetter("value") for kind in _WRAPPED},
    "google.type.Date": _date,
    "google.type.DateTime": _date_time,
    "google.type.Decimal": attrgetter("value"),
    "confluent.type.Decimal": lambda decimal: decimal_text(decimal.value, decimal.scale),
}
"""The types that stand for one value."""
