"""What seqtide publishes: ticks, and the patterns in them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

from seqtide.settings import Query


class Published(BaseModel):
    """A message for outside programs. Later releases may add fields."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, defer_build=True)

    def to_json(self) -> str:
        """One line of JSON, without the fields that have no value."""
        return self.model_dump_json(exclude_none=True)


class Pattern(Published):
    steps: list[list[str]]
    """Sets of items, each sorted, in the order of time."""
    support: int
    """How many customers took these steps."""

    def __str__(self) -> str:
        return " → ".join(" + ".join(step) for step in self.steps)


class Offsets(Published):
    """The records of one input partition that a tick was made from."""

    partition: int
    first: int
    """No event of the horizon lies before this offset."""
    next: int
    """The first offset that the miner had not seen."""


class Tick(Published):
    """The top-k closed patterns of one horizon, `[start, end)`."""

    version: Literal[1] = 1
    start: datetime
    end: datetime
    customers: int
    transactions: int
    complete: bool = True
    """False when a limit cut the list; see `exact_above`."""
    exact_above: int | None = None
    """In an incomplete tick: no pattern with a higher support than this is missing."""
    patterns: list[Pattern]
    note: str | None = None
    """Why the list is empty or incomplete, and what to change."""
    late: int = 0
    """Events since the previous tick that came after their window had closed. They count from now on."""
    expired: int = 0
    """Events since the previous tick that came too late for any tick. They were dead-lettered."""
    query: Query | None = None
    offsets: list[Offsets] | None = None
    """Present when the events came from Kafka."""
