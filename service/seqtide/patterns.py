"""What seqtide publishes: ticks, and the patterns in them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, with_config

from seqtide.settings import Fields, Query


class Published(BaseModel):
    """A message for outside programs. Later releases may add fields."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, defer_build=True)

    def to_json(self) -> str:
        """One line of JSON, without the fields that have no value."""
        return self.model_dump_json(exclude_none=True)


# A tick can list thousands of these, so they are plain dataclasses, which pydantic reads and writes all the same.
@with_config(use_attribute_docstrings=True)
@dataclass(slots=True)
class Pattern:
    """Steps that customers took in order. In a tick it has its measures; `apriori` gives none."""

    steps: list[list[str]]
    """Sets of items, each sorted, in the order of time."""
    support: int
    """How many customers took these steps."""
    id: str | None = None
    """The same for the same steps, in every tick and segment."""
    rank: int | None = None
    """One more than the number of patterns with a higher support."""
    funnel: list[int] | None = None
    """The support of the first step, of the first two, and so on."""
    share: float | None = None
    """Its support over the tick's customers."""
    confidence: float | None = None
    """Of the customers who took the steps before the last, the share who went on to take it."""
    lift: float | None = None
    """Its confidence over the share of all customers who took the last step."""
    new: bool | None = None
    """Whether the segment's previous tick did not list it. Absent in an answer for a whole file."""
    previous_rank: int | None = None
    previous_support: int | None = None

    def __str__(self) -> str:
        return " → ".join(" + ".join(step) for step in self.steps)


@dataclass(slots=True)
class Departed:
    """A pattern that the previous tick listed and this one does not."""

    steps: list[list[str]]
    id: str | None
    previous_rank: int | None
    previous_support: int


class Offsets(Published):
    """The records of one input partition that a tick was made from."""

    topic: str | None = None
    """Present when the worker reads several topics."""
    partition: int
    first: int
    """No event of the horizon lies before this offset."""
    next: int
    """The first offset that the miner had not seen."""


class Tick(Published):
    """The top-k closed patterns of one horizon, `[start, end)`."""

    version: Literal[1] = 1
    generation: int | None = None
    """How many times `seqtide rebuild` had run. A higher one replaces the ticks of all lower ones. Absent: 0."""
    segment: str | None = None
    start: datetime
    end: datetime
    customers: int
    transactions: int
    complete: bool = True
    """False when a limit cut the list; see `exact_above`."""
    exact_above: int | None = None
    """In an incomplete tick: no pattern with a higher support than this is missing."""
    patterns: list[Pattern]
    left: list[Departed] | None = None
    """Absent in an answer for a whole file, and where it would not fit the message."""
    note: str | None = None
    """Why the list is empty or incomplete, and what to change."""
    late: int = 0
    """Events since the previous tick that came after their window had closed. They count from now on."""
    expired: int = 0
    """Events since the previous tick that came too late for any tick. They were dead-lettered."""
    query: Query | None = None
    offsets: list[Offsets] | None = None
    """Present when the events came from Kafka."""
    fields: Fields | None = None
    """Where the worker looked for each part of an event. Present with `offsets`."""
