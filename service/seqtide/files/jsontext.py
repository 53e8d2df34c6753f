"""JSON files. Each record goes through the reader of Kafka messages, so it means what it would on a topic."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from seqtide.decoding.limits import MAX_MESSAGE_BYTES
from seqtide.decoding.paths import leaves
from seqtide.decoding.rejections import quote
from seqtide.errors import InputError
from seqtide.files.headers import Wanted
from seqtide.files.pieces import Documents, Format, Places, in_pieces
from seqtide.files.streams import BLOCK_CHARACTERS, Lines, Stream

_decode_from = json.JSONDecoder().raw_decode
_split_list = msgspec.json.Decoder(list[msgspec.Raw]).decode
_skip_space = re.compile(r"[ \t\n\ufeff]*").match
_opening = re.compile(r'\{\s*"[^"]*"').match
"""A brace and the first key, by which a record is told from the objects inside it."""
_QUOTED_CHARACTERS = 24
_AS_RECORDS = "write one event a line, or one list of events"


def looks_like_json(text: str) -> bool:
    return re.match(r'\s*(?:(?:\[\s*)?\{\s*"|\[\s*\]|\[\s*\[)', text) is not None


class Json(Format):
    """Events one a line, one after another, in a list, or in the one list that an object holds."""

    name = "JSON"

    def __init__(self, stream: Stream) -> None:
        super().__init__()
        self._stream = stream

    def pieces(self, wanted: Wanted) -> Iterator[Documents]:
        opening = self._stream.opening.lstrip()
        first, length = _first_value(opening)
        alone = not opening[length:].strip()
        if alone:
            _refuse_columns(first)
        wrapped = first is None or _is_wrapper(first, alone, wanted)
        is_one_line = opening.startswith("{") and "\n" not in opening[:length]
        if is_one_line and not wrapped:
            return self._by_line()
        return in_pieces(_Scanner(self._stream).records(wrapped), "event", encoded=True)

    def _by_line(self) -> Iterator[Documents]:
        lines = Lines(self._stream)
        while True:
            first = lines.number
            if not (block := lines.block()):
                return
            records = block.encode().split(b"\n")[:-1]
            places = Places("line", range(first, lines.number))
            if not all(map(bytes.strip, records)):
                places = places.where(np.fromiter(map(bytes.strip, records), bool, len(records)))
                records = list(filter(bytes.strip, records))
            if "NaN" in block or "Infinity" in block:
                records = list(map(_standard, records))
            yield Documents(records, places, encoded=True)


class _Scanner:
    """Walks the brackets around the records, and leaves each record to the json module."""

    def __init__(self, stream: Stream) -> None:
        self._source = stream.text
        self._text, self._at = "", 0
        self._lines_before = 0
        self._ended = False
        self._is_tried = False

    def records(self, wrapped: bool) -> Iterator[bytes]:
        while mark := self._peek():
            if mark == "[":
                yield from self._list()
            elif mark == "{" and wrapped:
                keys: list[str] = []
                yield from self._wrapper(keys)
                if not keys:
                    raise InputError(f"this is a JSON object with no list of events in it; {_AS_RECORDS}")
            else:
                yield self._value()

    def _wrapper(self, keys: list[str]) -> Iterator[bytes]:
        """The objects in the lists of an object, at any depth. Adds the key of each such list to `keys`."""
        for _ in self._members("}"):
            if self._peek() != '"':
                raise self._not_json(self._at)
            key = json.loads(self._value())
            self._take(":")
            if self._peek() == "{":
                yield from self._wrapper(keys)
            elif self._peek() == "[":
                objects = (record for record in self._list() if record.startswith(b"{"))
                if first := next(objects, None):
                    keys.append(key)
                    if len(keys) > 1:
                        raise InputError(
                            f"this is a JSON object with several lists, {quote(keys[0])} and {quote(key)}, "
                            "which is not read; take out the events, as in jq -c '.orders[]'"
                        )
                    yield first
                    yield from objects
            else:
                self._value()

    def _list(self) -> Iterator[bytes]:
        for _ in self._members("]"):
            yield from self._many_values()
            yield self._value()

    def _many_values(self) -> Iterable[bytes]:
        """The quick way, tried once for each block: the elements up to the last that starts as the next does."""
        self._peek()
        if self._is_tried:
            return ()
        self._is_tried = True
        opening = _opening(self._text, self._at)
        end = self._text.rfind(opening[0], self._at) if opening else self._at
        try:
            # This parses only if `end` is where an element of this very list starts.
            *values, _ = _split_list(f"[{self._text[self._at : end]} 0]")
        except (msgspec.DecodeError, RecursionError):
            return ()
        self._at = end
        return map(bytes, values)

    def _members(self, closing: str) -> Iterator[None]:
        """Stops at each member of the list or object that opens here, for the caller to take it."""
        self._at += 1
        if self._peek() == closing:
            self._at += 1
            return
        yield
        while self._take("," + closing) == ",":
            yield

    def _take(self, marks: str) -> str:
        mark = self._peek()
        if not mark or mark not in marks:
            raise self._not_json(self._at)
        self._at += 1
        return mark

    def _value(self) -> bytes:
        self._peek()
        start = self._at
        try:
            _, self._at = _decode_from(self._text, start)
        except json.JSONDecodeError as error:
            in_open_text = error.msg.startswith("Unterminated")
            at_the_edge = len(self._text) - error.pos < len("-Infinity")
            if (in_open_text or at_the_edge) and not self._ended:
                raise self._error(start, f"a record has over {MAX_MESSAGE_BYTES:,} bytes") from None
            raise self._not_json(len(self._text) if in_open_text else error.pos) from None
        except (RecursionError, ValueError):
            raise self._error(start, "a record is nested too deep, or has too long a number") from None
        return _standard(self._text[start : self._at].encode())

    def _peek(self) -> str:
        """The next character that is not white space, with the largest record's worth of text after it."""
        while True:
            self._at = _skip_space(self._text, self._at).end()  # type: ignore[union-attr]
            if self._ended or len(self._text) - self._at > MAX_MESSAGE_BYTES:
                return self._text[self._at : self._at + 1]
            more, self._is_tried = self._source.read(BLOCK_CHARACTERS), False
            self._lines_before += self._text.count("\n", 0, self._at)
            self._text, self._at, self._ended = self._text[self._at :] + more, 0, not more

    def _not_json(self, at: int) -> InputError:
        rest = self._text[at : at + _QUOTED_CHARACTERS].strip()
        before = self._text[max(0, at - _QUOTED_CHARACTERS) : at].rstrip()
        if not rest:
            return self._error(at, "not JSON: the file is cut short")
        has_trailing_comma = before.endswith(",") and rest[0] in "]}"
        return self._error(
            at, f"not JSON: {'a trailing comma' if has_trailing_comma else 'bad syntax'} at {quote(rest)}"
        )

    def _error(self, at: int, problem: str) -> InputError:
        line = self._lines_before + self._text.count("\n", 0, at) + 1
        return InputError(f"line {line}: {problem}; {_AS_RECORDS}")


def _first_value(text: str) -> tuple[Any, int]:
    """The value that `text` starts with, and its length; None if it is broken or too long to tell."""
    try:
        return _decode_from(text)
    except (ValueError, RecursionError):
        return None, 0


def _is_wrapper(first: object, alone: bool, wanted: Wanted) -> bool:
    """Whether `first` holds the events, and is not one itself that has a list of products."""
    if not isinstance(first, dict) or not (inner := _inner_record(first)):
        return False
    outside, inside = ([path for path, _ in leaves(record)] for record in (first, inner))
    if wanted.count_in(inside) == wanted.count_in(outside) == 0:
        return alone
    return wanted.count_in(inside) > wanted.count_in(outside)


def _inner_record(value: object) -> dict[str, Any] | None:
    """The first object that stands in a list."""
    if isinstance(value, list):
        return next((element for element in value if isinstance(element, dict)), None)
    return next(filter(None, map(_inner_record, value.values())), None) if isinstance(value, dict) else None


def _refuse_columns(document: object) -> None:
    """Raise InputError for a table that is not saved as records, as pandas and some APIs save it."""
    parts = list(document.values()) if isinstance(document, dict) else []
    by_label = len(parts) > 1 and all(
        isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts
    )
    by_position = len(parts) > 1 and all(
        isinstance(part, list) and len(part) == len(parts[0]) for part in parts
    )
    if by_label or (by_position and not _inner_record(document)):
        layout = "a JSON object with a key for each column or row"
    elif any(isinstance(part, list) and part and isinstance(part[0], list) for part in [document, *parts]):
        layout = "JSON with a list for each row"
    else:
        return
    raise InputError(
        f"this is {layout}, which is not read; {_AS_RECORDS}, as pandas does with orient='records'"
    )


def _standard(record: bytes) -> bytes:
    """`record` with null for NaN and Infinity, which Python writes and JSON lacks."""
    if b"NaN" in record or b"Infinity" in record:
        with suppress(ValueError, RecursionError):
            return msgspec.json.encode(json.loads(record))
    return record
