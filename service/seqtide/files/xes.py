"""XES event logs (IEEE 1849). A record is an event's attributes, with its trace's under `case:`."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from seqtide.errors import InputError
from seqtide.files.headers import Wanted
from seqtide.files.pieces import Documents, Format, in_pieces
from seqtide.files.streams import MAX_LINE_CHARACTERS, Stream

_PARTS = {"customer": "case:concept:name", "time": "time:timestamp", "items": "concept:name"}
"""The standard attributes, which also stand under the default names of an event's parts."""
_TRANSITION = "lifecycle:transition"
_FEED_BYTES = 2**18


def looks_like_xes(text: str) -> bool:
    return re.match(r"(?s)(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)*+<(?:\w+:)?log[\s>]", text) is not None


class Xes(Format):
    name = "XES"

    def __init__(self, stream: Stream) -> None:
        super().__init__()
        # XML names its own encoding, unless a byte-order mark or the user does.
        self._source = stream.data if stream.encoding == "utf-8" else stream.text
        self._transitions: set[str] = set()

    def pieces(self, wanted: Wanted) -> Iterator[Documents]:
        yield from in_pieces(self._records(), "event")
        if {"start", "complete"} <= self._transitions and _TRANSITION not in wanted.optional:
            self.notices.append(
                "an activity counts both when it starts and when it completes; to count it once, set "
                f"""--where "lower(\\"{_TRANSITION}\\") = 'complete'\""""
            )

    def _records(self) -> Iterator[dict[str, Any]]:
        for number, trace in enumerate(self._traces(), 1):
            case = {f"case:{key}": value for key, value in _attributes(trace).items()}
            case.setdefault(_PARTS["customer"], f"trace {number}")
            for event in trace.iterfind("{*}event"):
                own = {f"event:{key}" if key in _PARTS else key: v for key, v in _attributes(event).items()}
                self._transitions.add(own.get(_TRANSITION, "").lower())
                record = case | own
                yield {part: record.get(key) for part, key in _PARTS.items()} | record

    def _traces(self) -> Iterator[Element]:
        parser: Any = XMLPullParser(["end"])
        unfinished = 0
        try:
            while data := self._source.read(_FEED_BYTES):
                parser.feed(data)
                unfinished += len(data)
                for _, element in parser.read_events():
                    unfinished = 0
                    if element.tag.rpartition("}")[2] == "trace":
                        yield element
                        element.clear()
                if unfinished > MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"an XML element has over {MAX_LINE_CHARACTERS:,} characters; shorten it"
                    )
            parser.close()
            yield from (element for _, element in parser.read_events() if element.tag.endswith("trace"))
        except (ParseError, LookupError) as error:
            raise InputError(f"this is not well-formed XML: {error}; export the log again") from None


def _attributes(element: Element) -> dict[str, str]:
    pairs = (child.attrib for child in element)
    return {pair["key"]: pair["value"] for pair in pairs if "key" in pair and "value" in pair}
