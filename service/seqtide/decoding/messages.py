"""From JSON messages to columns of Python values.

A message of the usual shape is parsed and checked by one msgspec call. Any other is examined alone,
which either finds its parts or says what is wrong. Only the message itself decides which way it goes.
"""

from codecs import BOM_UTF8
from collections.abc import Sequence
from operator import attrgetter
from typing import Annotated, Any, NamedTuple

import msgspec

from seqtide.decoding import limits
from seqtide.decoding.limits import MAX_ITEMS, MAX_MESSAGE_BYTES, SMALL_BYTES
from seqtide.decoding.names import Name, SegmentName
from seqtide.decoding.rejections import BadEvent, Reason, Rejection
from seqtide.decoding.schema import Schema, fold
from seqtide.settings import Fields

_Items = Annotated[list[Name], msgspec.Meta(max_length=MAX_ITEMS)] | Name | None
_Time = str | int | float | None
_AVRO_MARKS = (b"\x00", b"\xc3\x01", b"Obj\x01")  # Confluent's frame, a single object, a container


class Parts(NamedTuple):
    """One entry for each message. Names are valid, times unread. A rejected message holds filler."""

    customers: list[Any]
    times: list[Any]
    items: list[Sequence[Any]]
    segments: list[Any] | None
    rejections: list[Rejection]

    def fill(self, row: int, document: object, schema: Schema) -> None:
        """Put the parts of `document` at `row`. Raises BadEvent, and then changes nothing."""
        self.customers[row], self.times[row], self.items[row], segment = schema.parts(document)
        if self.segments is not None:
            self.segments[row] = segment


class MessageReader:
    def __init__(self, fields: Fields) -> None:
        self.schema = schema = Schema(fields)
        shape = {schema.customer: Name, schema.time: _Time} | dict.fromkeys(schema.items, _Items)
        if schema.segment is not None:
            shape[schema.segment] = SegmentName
        struct, attributes = _struct(shape)
        self._parse = msgspec.json.Decoder(struct).decode
        self._customer = attrgetter(attributes[schema.customer])
        self._time = attrgetter(attributes[schema.time])
        self._items = [attrgetter(attributes[path]) for path in schema.items]
        self._segment = None if schema.segment is None else attrgetter(attributes[schema.segment])
        self._filler = self._parse(msgspec.json.encode(_example(struct)))
        word = fold(schema.time).rpartition(".")[2].rpartition(" ")[2]
        self._time_word = word.encode() if word.isascii() else b""

    def read(self, messages: Sequence[Any]) -> Parts:
        """The parts of each message, which is bytes or None. Never raises."""
        records, odd = self._parse_all(messages)
        parts = Parts(
            list(map(self._customer, records)),
            list(map(self._time, records)),
            self._item_lists(records, odd),
            None if self._segment is None else list(map(self._segment, records)),
            [],
        )
        if not all(parts.times):
            # The time may stand under a key of another case, which the Struct passed over.
            absent = {row for row, time in enumerate(parts.times) if time is None} - odd
            odd.update(row for row in absent if self._time_word in messages[row].lower())
        for row in sorted(odd):
            try:
                parts.fill(row, _document(messages[row]), self.schema)
            except BadEvent as bad:
                parts.rejections.append(bad.at(row))
        return parts

    def _parse_all(self, messages: Sequence[Any]) -> tuple[list[Any], set[int]]:
        """A record for each message, and the rows whose record is filler."""
        try:
            small = max(map(len, messages), default=0) <= SMALL_BYTES
        except TypeError:
            small = False
        records: list[Any] = []
        odd: set[int] = set()
        parsed = map(self._parse, messages if small else map(_within_limits, messages))
        while len(records) < len(messages):
            try:
                # After a failure the list keeps what it has, and the map goes on with the next message.
                records.extend(parsed)
            except ValueError:
                odd.add(len(records))
                records.append(self._filler)
        return records, odd

    def _item_lists(self, records: list[Any], odd: set[int]) -> list[Any]:
        """The items of each record as a list. Adds the rows that have none to `odd`."""
        lists = list(map(self._items[0], records))
        if set(map(type, lists)) <= {list}:
            return lists
        others = map(self._items[-1], records)
        lists = [other if items is None else items for items, other in zip(lists, others, strict=True)]
        odd.update(row for row, items in enumerate(lists) if items is None)
        return [items if type(items) is list else () if items is None else (items,) for items in lists]


def _document(message: bytes | None) -> object:
    if message is None:
        raise BadEvent(Reason.TOMBSTONE, "the record has no value")
    if len(message) > MAX_MESSAGE_BYTES:
        raise BadEvent(
            Reason.TOO_LARGE,
            f"the message has {len(message):,} bytes; the limit is {MAX_MESSAGE_BYTES:,}",
        )
    try:
        return limits.parse(message.removeprefix(BOM_UTF8))
    except ValueError as error:
        raise _unreadable(message, error) from None


def _within_limits(message: bytes | None) -> bytes:
    """`message`, or one that fails to parse if it needs a closer look."""
    if message is None or len(message) > MAX_MESSAGE_BYTES:
        return b""
    return b"" if len(message) > SMALL_BYTES and limits.may_be_too_deep(message) else message


def _unreadable(message: bytes, error: ValueError) -> BadEvent:
    if message.startswith(_AVRO_MARKS):
        return BadEvent(Reason.AVRO, "Avro and Confluent-framed messages are not read yet")
    try:
        message.decode()
    except UnicodeDecodeError as failure:
        return BadEvent(Reason.NOT_UTF8, f"byte {failure.start} is not UTF-8")
    return BadEvent(Reason.NOT_JSON, f"not JSON: {str(error).removeprefix('JSON is malformed: ')[:100]}")


def _struct(shape: dict[str, Any]) -> tuple[type[msgspec.Struct], dict[str, str]]:
    """A Struct with the given type at each dotted path, and the dotted attribute that each path becomes."""
    heads = dict.fromkeys(path.partition(".")[0] for path in shape)
    keys = {f"f{number}": head for number, head in enumerate(heads)}
    fields: list[Any] = []
    attributes: dict[str, str] = {}
    for attribute, key in keys.items():
        if key in shape:
            required = shape[key] in (Name, SegmentName)
            fields.append((attribute, shape[key]) if required else (attribute, shape[key], None))
            attributes[key] = attribute
        else:
            prefix = key + "."
            inner, inner_attributes = _struct(
                {path.removeprefix(prefix): kind for path, kind in shape.items() if path.startswith(prefix)}
            )
            fields.append((attribute, inner))
            attributes |= {prefix + path: f"{attribute}.{rest}" for path, rest in inner_attributes.items()}
    return msgspec.defstruct("Event", fields, rename=keys, kw_only=True, gc=False), attributes


def _example(struct: type[msgspec.Struct]) -> dict[str, object]:
    """A document that fits `struct`."""
    leaves: dict[object, object] = {Name: "?", SegmentName: "?", _Items: [], _Time: None}
    return {
        field.encode_name: leaves[field.type] if field.type in leaves else _example(field.type)
        for field in msgspec.structs.fields(struct)
    }
