"""What ingest tells the clock about the input."""

from typing import Annotated

from msgspec import Meta, Struct

from seqtide.units import EPOCH, micros

TIMES = range(micros(EPOCH.replace(year=500)), micros(EPOCH.replace(year=9500)))
"""Holds every event's time, and a horizon on either side of it is still a date."""
Time = Annotated[int, Meta(ge=TIMES.start, lt=TIMES.stop)]
Count = Annotated[int, Meta(ge=0, lt=2**63 - 1)]


class Flush(Struct, array_like=True):
    """A flush, as it reaches one partition."""

    id: str | None
    """None for the flush that the journal ordered."""
    partitions: int
    """How many partitions it has to reach."""
    offset: Count
    newest: Time | None
    """The newest event time before it in its span."""


class Span(Struct, array_like=True):
    """What ingest saw in offsets `[first, next)` of one input partition."""

    partition: Count
    first: Count
    next: Count
    events: Count = 0
    """How many of the block's events come from here."""
    newest: Time | None = None
    times: list[Time] = []
    """The times of its last records, for the vote. Each is capped at its record's Kafka timestamp."""
    heartbeat: Time | None = None
    """At some moment after this, on the broker's clock, the partition had no more records."""
    flushes: tuple[Flush, ...] = ()
    opens: bool = False
    """Whether ingest began this partition at `first`. A journal that begins elsewhere has lost input."""
    arrived: Time | None = None
    """All of its records were in the input by then. None: by the time that the block was appended."""


def latest(*times: int | None) -> int | None:
    found = None
    for time in times:
        if time is not None and (found is None or time > found):
            found = time
    return found
