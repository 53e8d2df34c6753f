"""JSON messages.

One msgspec call parses a message into a Struct that has only the wanted fields. A message that does not fit it, or
that may spell a key in another way, is parsed whole and searched. Only the message itself decides which way it goes.
"""

from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, compress, count, repeat
from operator import and_, attrgetter, is_
from typing import Any

import msgspec

from seqtide.decoding import limits
from seqtide.decoding.formats import Records, not_an_object
from seqtide.decoding.limits import MAX_MESSAGE_BYTES, SMALL_BYTES
from seqtide.decoding.paths import Column, Reached, descend, find, steps
from seqtide.decoding.rejections import BadEvent, Reason

_LOWER_CASE = bytes(range(256)).lower()
_OTHER_AVRO = (b"\xc3\x01", b"Obj\x01")  # a single object, a container


class Json:
    def __init__(self, lookups: Sequence[Sequence[str]]) -> None:
        """`lookups` are the wanted paths, in groups. A later one of a group is read only if the first is absent."""
        self._lookups = {tuple(group): _Spellings(group) for group in lookups}
        struct, self._routes = _struct(list(dict.fromkeys(chain.from_iterable(lookups))))
        self._parse, self._nothing = msgspec.json.Decoder(struct).decode, struct()

    def read(self, messages: Sequence[Any]) -> Records:
        structs, odd = self._parse_all(messages)
        columns: dict[str, Column] = {}
        for (first, *others), spellings in self._lookups.items():
            columns[first] = _follow(structs, self._routes[first])
            gaps = _gaps(columns[first], is_nested="." in first)
            for other in others:
                if gaps:
                    columns[other] = _follow(structs, self._routes[other])
                    gaps = _gaps(columns[other], is_nested=False) and list(
                        map(and_, gaps, _nulls(columns[other]))
                    )
                elif other not in columns:
                    columns[other] = [None] * len(messages)
            odd.update(spellings.suspects(messages, gaps) if gaps else ())
        failures = {}
        for row in odd:
            try:
                if not isinstance(whole := document(messages[row]), dict):
                    raise not_an_object(whole)
            except BadEvent as bad:
                whole, failures[row] = {}, bad.detached()
            for path, column in columns.items():
                column[row] = find(whole, path)
        return Records(len(messages), columns, failures, lambda row: document(messages[row]))

    def _parse_all(self, messages: Sequence[Any]) -> tuple[list[Any], set[int]]:
        """A Struct for each message, and the rows that did not fit and have an empty one."""
        try:
            small = max(map(len, messages), default=0) <= SMALL_BYTES
        except TypeError:
            small = False
        structs: list[Any] = []
        odd: set[int] = set()
        parsed = map(self._parse, messages if small else map(_within_limits, messages))
        while len(structs) < len(messages):
            try:
                # After a failure the list keeps what it has, and the map goes on with the next message.
                structs.extend(parsed)
            except ValueError:
                odd.add(len(structs))
                structs.append(self._nothing)
        return structs, odd


class _Spellings:
    """Finds, without parsing them, the messages that may hold a key of some paths in another case or with spaces."""

    def __init__(self, paths: Sequence[str]) -> None:
        tails = {rest for path in paths for _, rest in steps(path) if rest} | set(paths)
        keys = {key for tail in tails for key, _ in steps(tail)}
        self._is_blind = not all(key.isascii() for key in keys)
        self._quoted = [(quoted, _squeeze(quoted)) for quoted in map(msgspec.json.encode, keys)]

    def suspects(self, messages: Sequence[Any], gaps: list[bool]) -> list[int]:
        """Their rows, among those that `gaps` marks."""
        if not self._is_suspect(b"".join(filter(None, compress(messages, gaps)))):
            return []
        return [row for row in compress(count(), gaps) if self._is_suspect(messages[row] or b"")]

    def _is_suspect(self, text: bytes) -> bool:
        squeezed = _squeeze(text)
        counts = ((squeezed.count(loose), exact) for exact, loose in self._quoted)
        return self._is_blind or any(found and found != text.count(exact) for found, exact in counts)


def _squeeze(text: bytes) -> bytes:
    return text.translate(_LOWER_CASE, b" ")


def _gaps(column: Column, is_nested: bool) -> list[bool]:
    """Whether each record lacks a value, or an element of its list does. Empty if none does."""
    if is_nested and Reached in map(type, column):
        return [value is None or (type(value) is Reached and None in value) for value in column]
    return [] if all(column) else list(_nulls(column))


def _nulls(column: Column) -> Iterator[bool]:
    return map(is_, column, repeat(None))


def _struct(paths: Sequence[str]) -> tuple[type[msgspec.Struct], dict[str, tuple[list[str], str]]]:
    """A Struct that holds `paths`, and for each the attributes to follow and the path that is left after them."""
    fields: list[Any] = []
    keys: dict[str, str] = {}
    routes: dict[str, tuple[list[str], str]] = {}
    for head in dict.fromkeys(path.partition(".")[0] for path in paths):
        attribute = f"f{len(keys)}"
        keys[attribute] = head
        rests = {path: path.partition(".")[2] for path in paths if path.partition(".")[0] == head}
        if head in paths:
            fields.append((attribute, Any, None))
            routes |= {path: ([attribute], rest) for path, rest in rests.items()}
        else:
            inner, inner_routes = _struct(list(rests.values()))
            fields.append((attribute, inner | list[inner] | None, None))  # type: ignore[valid-type]
            for path, rest in rests.items():
                routes[path] = [attribute, *inner_routes[rest][0]], inner_routes[rest][1]
    # A key that holds dots itself wins, so a message that has one must not fit.
    for dotted in {key for path in paths for key, _ in steps(path) if "." in key}:
        fields.append((f"f{len(keys)}", None, None))
        keys[f"f{len(keys)}"] = dotted
    return msgspec.defstruct("Record", fields, rename=keys, gc=False), routes


def _follow(structs: Column, route: tuple[list[str], str]) -> Column:
    attributes, rest = route
    try:
        values = list(map(attrgetter(".".join(attributes)), structs))
    except AttributeError:  # A null or a list is in the way.
        parents = list(map(attrgetter(attributes[0]), structs))
        return descend(parents, partial(_follow, route=(attributes[1:], rest)))
    return [find(value, rest) for value in values] if rest else values


def document(message: bytes | None) -> object:
    """Raises BadEvent."""
    if message is None:
        raise BadEvent(Reason.TOMBSTONE, "the record has no value")
    limits.admit(message)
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
    if message.startswith(b"\x00"):
        return BadEvent(Reason.AVRO, "the message starts like Confluent's framing; set --schema-registry")
    if message.startswith(_OTHER_AVRO):
        return BadEvent(Reason.AVRO, "Avro is read only in Confluent's framing")
    try:
        message.decode()
    except UnicodeDecodeError as failure:
        return BadEvent(Reason.NOT_UTF8, f"byte {failure.start} is not UTF-8")
    return BadEvent(Reason.NOT_JSON, f"not JSON: {str(error).removeprefix('JSON is malformed: ')[:100]}")
