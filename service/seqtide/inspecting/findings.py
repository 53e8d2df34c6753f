"""What `inspect` finds."""

from datetime import datetime

from seqtide.events import Events
from seqtide.patterns import Published
from seqtide.settings import Duration
from seqtide.units import moment

SHOWN = 5
"""How many events and kinds of refusal are listed."""


class FieldSummary(Published):
    path: str
    filled: float
    """The share of the sampled records in which it has a value."""
    distinct: int
    samples: list[str]


class Event(Published):
    customer: str
    time: datetime
    items: list[str]
    segment: str | None = None


class Refusal(Published):
    records: int | None = None
    """How many are refused like this one. Absent if the reading cannot go on to count them."""
    problem: str


class Pace(Published):
    start: datetime
    end: datetime
    events: int
    """For a topic that is larger than the sample, an estimate."""
    median_wait: Duration | None = None
    """From a customer's transaction to their next."""


class Findings(Published):
    source: str
    format: str
    sampled: int
    """How many records the fields were taken from."""
    fields: list[FieldSummary]
    events: list[Event]
    """The first ones, under the settings of `command`."""
    refusals: list[Refusal]
    notices: list[str]
    pace: Pace | None
    command: str


def first_events(events: Events) -> list[Event]:
    shown, begin = [], 0
    for row, size in enumerate(events.size[:SHOWN].tolist()):
        shown.append(
            Event(
                customer=events.customer_names[events.customer[row]],
                time=moment(int(events.time[row])),
                items=[events.item_names[item] for item in events.item[begin : begin + size]],
                segment=None if events.segment is None else events.segment_names[events.segment[row]],
            )
        )
        begin += size
    return shown
