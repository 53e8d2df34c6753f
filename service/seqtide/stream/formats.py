"""Opens a journal record of any format that a release has written."""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import Struct, msgpack, structs

from seqtide.clock.spans import Count, Flush, Span, Time
from seqtide.clock.state import ClockState, Partition
from seqtide.clock.vote import RECENT
from seqtide.errors import SeqtideError
from seqtide.stream import journal
from seqtide.stream.journal import Block, Checkpoint, FlushOrder, Mark, Terms

Record = Block | Checkpoint | FlushOrder


class UnknownFormat(SeqtideError):
    """A journal record is from a later release."""


class Damaged(SeqtideError):
    def __init__(self, offset: int, why: object) -> None:
        super().__init__(f"journal record {offset:,} is damaged ({why})")


def decode(key: bytes | None, value: bytes | None, offset: int) -> Record:
    if key not in _DECODERS:
        name = (key or b"")[:40].decode(errors="replace")
        raise UnknownFormat(
            f"journal record {offset:,} has the unknown format {name!r}; run the newer release that wrote it"
        )
    try:
        return _DECODERS[key](value or b"")
    except (ValueError, RecursionError) as error:
        raise Damaged(offset, error) from None


class _Span1(Struct, array_like=True):
    partition: Count
    first: Count
    next: Count
    events: Count = 0
    newest: Time | None = None
    progress: Time | None = None
    heartbeat: Time | None = None
    flushes: tuple[Flush, ...] = ()
    opens: bool = False


class _Block1(Block):
    spans: list[_Span1]  # type: ignore[assignment]


def _block_1(value: bytes) -> Block:
    """Format 1 has no times for the vote, so the block's own events cast it."""
    block, spans, end = msgpack.decode(value, type=_Block1), [], 0
    time = block.events()[0].time if block.time else np.empty(0, np.int64)
    for old in block.spans:
        own, end = time[end : end + old.events], end + old.events
        times: list[int] = []
        if old.progress is not None:
            times = np.minimum(own[-RECENT:], old.progress).tolist() or [old.progress]
        kept = {name: value for name, value in structs.asdict(old).items() if name != "progress"}
        spans.append(Span(**kept, times=times))
    fields: dict[str, Any] = structs.asdict(block) | {"spans": spans}
    return Block(**fields)


class _Clock1(Struct):
    partitions: dict[int, tuple[int, int, int | None, int | None, int | None]]
    count: int
    now: int
    flushes: dict[str, dict[int, int | None]]
    flushed: int | None


class _Mark1(Mark):
    clock: _Clock1  # type: ignore[assignment]


class _Checkpoint1(Struct):
    settings: dict[str, Any]
    mark: _Mark1
    done: int
    open: int | None
    partitions: list[int]
    counts: list[tuple[str | None, int, int]]


def _checkpoint_1(value: bytes) -> Checkpoint:
    """Format 1 has progress that no vote stands behind. The replay from the mark finds it anew."""
    old = msgpack.decode(value, type=_Checkpoint1)
    was = old.mark.clock
    partitions = {
        number: Partition(first, stop, newest, heartbeat=heartbeat)
        for number, (first, stop, newest, _, heartbeat) in was.partitions.items()
    }
    clock = ClockState(partitions, was.count, was.now, flushes=was.flushes, flushed=was.flushed)
    mark = Mark(old.mark.offset, clock, old.mark.open, old.mark.newest)
    return Checkpoint(Terms(old.settings), mark, old.done, old.open, old.partitions, old.counts)


_DECODERS: dict[bytes | None, Callable[[bytes], Record]] = {
    journal.BLOCK: msgpack.Decoder(Block).decode,
    journal.CHECKPOINT: msgpack.Decoder(Checkpoint).decode,
    journal.FLUSH: msgpack.Decoder(FlushOrder).decode,
    b"block/1": _block_1,
    b"checkpoint/1": _checkpoint_1,
}
