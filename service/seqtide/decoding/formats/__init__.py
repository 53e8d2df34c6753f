"""From the bytes of messages to the fields of records. Each format is a class in a module of its own."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from seqtide.decoding.paths import Column, pluck
from seqtide.decoding.rejections import BadEvent, Reason, quote


class Records(NamedTuple):
    """Some fields of a batch of records. Values are those of JSON, or a `Timestamp`."""

    height: int
    columns: dict[str, Column]
    """By path."""
    failures: dict[int, BadEvent]
    """The rows that could not be read. Their fields are None."""
    document: Callable[[int], object]
    """A whole record as dicts and lists. Slow. Raises BadEvent."""


class Format(Protocol):
    def read(self, messages: Sequence[Any]) -> Records:
        """Never raises, and reads each message as it would be read alone."""
        ...


def from_documents(documents: Sequence[object], paths: Sequence[str]) -> Records:
    """The fields of records that are dicts already. A BadEvent stands for one that could not be read."""
    objects, failures = list(documents), {}
    if not set(map(type, objects)) <= {dict}:
        for row, document in enumerate(documents):
            if not isinstance(document, dict):
                objects[row], failures[row] = {}, not_an_object(document)

    def whole(row: int) -> object:
        if row in failures:
            raise failures[row].detached()
        return objects[row]

    return Records(len(objects), {path: pluck(objects, path) for path in paths}, failures, whole)


def not_an_object(document: object) -> BadEvent:
    if isinstance(document, BadEvent):
        return document
    return BadEvent(Reason.WRONG_TYPE, f"an event is an object, and {quote(document)} is not")
