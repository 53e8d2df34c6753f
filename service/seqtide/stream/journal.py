"""The journal's records. docs/formats.md describes them; their key names their kind and format version."""

from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from seqtide.errors import SeqtideError
from seqtide.events import Events
from seqtide.window.clock import TIMES, ClockState, Count, Span

BLOCK = b"block/1"
CHECKPOINT = b"checkpoint/1"


class Block(Struct, omit_defaults=True):
    """Spans of input, and those of their events that belong to this journal partition, in the same order."""

    partitions: Count
    spans: list[Span]
    customer_names: list[str] = []
    item_names: list[str] = []
    segment_names: list[str] = []
    offset: bytes = b""
    time: bytes = b""
    customer: bytes = b""
    size: bytes = b""
    item: bytes = b""
    segment: bytes = b""

    def events(self) -> tuple[Events, NDArray[np.int64]]:
        """The events and their input offsets. Raises ValueError unless the columns fit together."""
        offset, time = np.frombuffer(self.offset, "<i8"), np.frombuffer(self.time, "<i8")
        customer, size = _codes(self.customer, len(self.customer_names)), _codes(self.size, 2**31)
        item = _codes(self.item, len(self.item_names))
        segment = _codes(self.segment, len(self.segment_names)) if self.segment_names else None
        lengths = set(map(len, (offset, time, customer, size, size if segment is None else segment)))
        if lengths != {sum(span.events for span in self.spans)} or size.sum() != len(item):
            raise ValueError("its columns differ in length")
        if len(time) and not (int(time.min()) in TIMES and int(time.max()) in TIMES):
            raise ValueError("a time is out of range")
        end = 0
        for span in self.spans:
            own, end = offset[end : end + span.events], end + span.events
            if len(own) and not span.first <= own.min() <= own.max() < span.next:
                raise ValueError("an offset lies outside its span")
        if any(
            len(set(names)) < len(names)
            for names in (self.customer_names, self.item_names, self.segment_names)
        ):
            raise ValueError("a name stands twice")
        events = Events(
            self.customer_names, self.item_names, customer, time, size, item, self.segment_names, segment
        )
        return events, offset


class Mark(Struct):
    """A place in the journal from which a replay can start."""

    offset: int
    clock: ClockState
    open: int | None
    newest: int | None
    """The newest window of any event before it."""


class Checkpoint(Struct):
    settings: dict[str, Any]
    """The settings that decide which events a tick covers."""
    mark: Mark
    """No event before it is in the last tick's horizon or a later one."""
    done: int
    """The ticks and dead letters of all earlier records have been published."""
    open: int | None
    partitions: list[int]
    """The input partitions heard from by then."""
    counts: list[tuple[str | None, int, int]]
    """Each segment's late and expired events since its last tick."""


def block(partitions: int, spans: list[Span], events: Events, offsets: NDArray[np.int64]) -> Block:
    wide = [column.astype("<i8").tobytes() for column in (offsets, events.time)]
    columns = (
        events.customer,
        events.size,
        events.item,
        events.item[:0] if events.segment is None else events.segment,
    )
    narrow = [column.astype("<i4").tobytes() for column in columns]
    return Block(
        partitions, spans, events.customer_names, events.item_names, events.segment_names, *wide, *narrow
    )


encode = msgspec.msgpack.Encoder().encode
_DECODERS: dict[bytes | None, Any] = {
    BLOCK: msgspec.msgpack.Decoder(Block),
    CHECKPOINT: msgspec.msgpack.Decoder(Checkpoint),
}


class UnknownFormat(SeqtideError):
    """A journal record is from a release with another format."""


class Damaged(SeqtideError):
    def __init__(self, offset: int, why: object) -> None:
        super().__init__(f"journal record {offset:,} is damaged ({why})")


def decode(key: bytes | None, value: bytes | None, offset: int) -> Block | Checkpoint:
    if key not in _DECODERS:
        raise UnknownFormat(
            f"journal record {offset:,} has the unknown format {(key or b'')[:40].decode(errors='replace')!r}; "
            "run the newer release that wrote it"
        )
    try:
        record: Block | Checkpoint = _DECODERS[key].decode(value or b"")
    except (ValueError, RecursionError) as error:
        raise Damaged(offset, error) from None
    return record


def _codes(column: bytes, limit: int) -> NDArray[np.int32]:
    codes = np.frombuffer(column, "<i4")
    if len(codes) and codes.view("<u4").max() >= limit:
        raise ValueError("a column points past its names")
    return codes
