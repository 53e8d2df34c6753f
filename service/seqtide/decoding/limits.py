"""How large an event may be."""

import msgspec

from seqtide.decoding.rejections import BadEvent, Reason

MAX_MESSAGE_BYTES = 512 * 1024
MAX_ITEMS = 10_000
MAX_NAME_LENGTH = 4_096
MAX_SEGMENT_LENGTH = 200
MAX_DEPTH = 256

SMALL_BYTES = 2 * MAX_DEPTH
"""JSON of at most this size cannot break a limit: each level of nesting takes two brackets."""

_parse = msgspec.json.Decoder().decode


def admit(message: bytes) -> None:
    """Raise BadEvent if `message` is too large."""
    if len(message) > MAX_MESSAGE_BYTES:
        raise BadEvent(
            Reason.TOO_LARGE, f"the message has {len(message):,} bytes; the limit is {MAX_MESSAGE_BYTES:,}"
        )


def parse(message: bytes) -> object:
    """The JSON value of a message. Raises BadEvent past the limit on nesting, or msgspec.DecodeError."""
    too_deep = Reason.TOO_LARGE, f"the message is nested more than {MAX_DEPTH} deep"
    try:
        document = _parse(message)
    except RecursionError:
        raise BadEvent(*too_deep) from None
    if may_be_too_deep(message) and _depth(document) > MAX_DEPTH:
        raise BadEvent(*too_deep)
    return document


def may_be_too_deep(message: bytes) -> bool:
    return message.count(b"[") + message.count(b"{") > MAX_DEPTH


def _depth(document: object) -> int:
    depth, level = 0, [document]
    while nests := [part for part in level if isinstance(part, dict | list)]:
        level = [part for nest in nests for part in (nest.values() if isinstance(nest, dict) else nest)]
        depth += 1
    return depth
