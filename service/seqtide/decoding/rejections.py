"""Why a message is not an event."""

import reprlib
from enum import StrEnum
from typing import NamedTuple


class Reason(StrEnum):
    """The codes that dead letters carry."""

    TOMBSTONE = "tombstone"
    NOT_UTF8 = "not_utf8"
    NOT_JSON = "not_json"
    AVRO = "avro"
    UNKNOWN_SCHEMA = "unknown_schema"
    BAD_PAYLOAD = "bad_payload"
    BAD_EXPRESSION = "bad_expression"
    MISSING_FIELD = "missing_field"
    WRONG_TYPE = "wrong_type"
    BAD_TIME = "bad_time"
    TOO_LARGE = "too_large"


class Rejection(NamedTuple):
    row: int
    reason: Reason
    message: str
    """One short line, whatever the size of the input."""


class BadEvent(Exception):
    """Raised where one event is examined, and turned into a `Rejection` where its row is known."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason

    def detached(self) -> "BadEvent":
        """A copy. One that is both raised and kept has a traceback, which holds the whole batch in a cycle."""
        return BadEvent(self.reason, str(self))

    def at(self, row: int) -> Rejection:
        return Rejection(row, self.reason, str(self))


def quote(value: object) -> str:
    """A user's value for a message: at most 60 characters, with control characters spelled out."""
    text = repr(value[:60]) if isinstance(value, str) else reprlib.repr(value)
    return text if len(text) <= 60 else text[:57] + "..."
