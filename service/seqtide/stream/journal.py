"""The journal's records. docs/formats.md describes them; their key names their kind and format version."""

from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from seqtide.clock.spans import TIMES, Count, Span
from seqtide.clock.state import ClockState
from seqtide.events import Events

BLOCK = b"block/2"
CHECKPOINT = b"checkpoint/2"
FLUSH = b"flush/1"


class Origin(Struct, frozen=True):
    """What events were read from, and how. A miner counts the blocks of one origin only."""

    generation: Count
    """How many rebuilds came before."""
    topics: dict[str, str]
    """The id of each input topic."""
    reading: str
    """The fingerprint of the field settings."""


class Block(Struct, omit_defaults=True):
    """Spans of input, and those of their events that belong to this journal partition, in the same order."""

    partitions: Count
    spans: list[Span]
    origin: Origin | None = None
    """None in a block of format 1."""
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


class Terms(Struct, frozen=True):
    """What all workers of one name must agree on. Only a rebuild changes them."""

    settings: dict[str, Any]
    """The settings that decide which events a tick covers."""
    origin: Origin | None = None
    """None in a checkpoint of format 1."""
    fields: dict[str, Any] = {}
    """The field settings behind the origin's fingerprint, where they are not the defaults."""
    starts: dict[int, int] = {}
    """The offset at which each input partition was begun, if not at its oldest record."""

    @property
    def generation(self) -> int:
        return self.origin.generation if self.origin else 0


class Checkpoint(Struct):
    terms: Terms
    mark: Mark
    """No event before it is in the last tick's horizon or a later one."""
    done: int
    """The ticks and dead letters of all earlier records have been published."""
    open: int | None = None
    partitions: list[int] = []
    """The input partitions heard from by then."""
    counts: list[tuple[str | None, int, int]] = []
    """A segment's late and expired events since its last tick, where the replay would not find them all."""
    published: dict[int, int] = {}
    """Where the last ticks begin, in each partition of the pattern topic."""


class FlushOrder(Struct):
    """Close the open windows once the input has been read to these offsets."""

    ends: dict[Count, Count]


def beginning(terms: Terms, offset: int = 0) -> Checkpoint:
    """The checkpoint of a miner that has yet to see any record."""
    return Checkpoint(terms, Mark(offset, ClockState(), None, None), offset)


def with_events(block: Block, events: Events, offsets: NDArray[np.int64]) -> Block:
    return msgspec.structs.replace(
        block,
        customer_names=events.customer_names,
        item_names=events.item_names,
        segment_names=events.segment_names,
        offset=offsets.astype("<i8").tobytes(),
        time=events.time.astype("<i8").tobytes(),
        customer=events.customer.astype("<i4").tobytes(),
        size=events.size.astype("<i4").tobytes(),
        item=events.item.astype("<i4").tobytes(),
        segment=b"" if events.segment is None else events.segment.astype("<i4").tobytes(),
    )


encode = msgspec.msgpack.Encoder().encode


def _codes(column: bytes, limit: int) -> NDArray[np.int32]:
    codes = np.frombuffer(column, "<i4")
    if len(codes) and codes.view("<u4").max() >= limit:
        raise ValueError("a column points past its names")
    return codes
