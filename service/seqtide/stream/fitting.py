"""Makes a tick fit one Kafka message, keeping the promise of an incomplete tick."""

from bisect import bisect_right

from seqtide.patterns import Tick

_RECORD_ROOM = 2_048
_NOTE = "The tick was cut to fit a Kafka message; lower --top, or raise the topic's max.message.bytes."
_SPARED = ("offsets", "fields", "query", "tracked")
"""What goes, in this order, if even a tick with no pattern is too large."""


def fit(tick: Tick, message_bytes: int) -> tuple[Tick, bytes]:
    """The tick, or as much of it as fits, and its message."""
    room = message_bytes - _RECORD_ROOM
    if len(message := _encoded(tick)) <= room:
        return tick, message
    by_support = tick.query is None or tick.query.rank == "support"
    spared: dict[str, object] = {"left": None, "note": _NOTE}

    def cut(size: int) -> Tick:
        changes = spared | {"patterns": tick.patterns[:size]}
        if size < len(tick.patterns):
            changes |= {"complete": False, "exact_above": tick.patterns[size].support if by_support else None}
        return tick.model_copy(update=changes)

    for name in _SPARED:
        if len(_encoded(cut(0))) > room:
            spared[name] = None
    fitting = bisect_right(range(len(tick.patterns) + 1), room, key=lambda size: len(_encoded(cut(size))))
    shorter = cut(fitting - 1)
    return shorter, _encoded(shorter)


def _encoded(tick: Tick) -> bytes:
    return tick.to_json().encode()
