"""Makes a tick fit one Kafka message, keeping the promise of an incomplete tick."""

from bisect import bisect_right

from seqtide.patterns import Tick

_RECORD_ROOM = 2_048


def fit(tick: Tick, message_bytes: int) -> tuple[Tick, bytes]:
    """The tick, or as many of its patterns as fit, and its message."""
    room = message_bytes - _RECORD_ROOM
    message = tick.to_json().encode()
    if len(message) <= room:
        return tick, message
    note = "The tick was cut to fit a Kafka message; lower --top, or raise the topic's max.message.bytes."

    def cut(size: int) -> Tick:
        changes: dict[str, object] = {"patterns": tick.patterns[:size], "left": None, "note": note}
        if size < len(tick.patterns):
            changes |= {"complete": False, "exact_above": tick.patterns[size].support}
        return tick.model_copy(update=changes)

    fitting = bisect_right(range(len(tick.patterns) + 1), room, key=lambda n: len(cut(n).to_json().encode()))
    tick = cut(max(0, fitting - 1))
    return tick, tick.to_json().encode()
