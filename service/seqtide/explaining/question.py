"""What can be asked about given steps, and the forms of the answers."""

import re
from datetime import datetime
from typing import Annotated

import msgspec
from pydantic import AfterValidator, BeforeValidator, Field

from seqtide.patterns import Published
from seqtide.settings import Duration, Fields, Group, Instant, Item, Items


def _parse(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not value.startswith("["):
        return [step.split(" + ") for step in re.split(" (?:->|→) ", value)]
    try:
        return msgspec.json.decode(value)
    except (ValueError, RecursionError):
        raise ValueError('write tea -> milk + jam, or JSON such as [["tea"], ["milk", "jam"]]') from None


def _distinct(items: list[str]) -> list[str]:
    if not items or not all(items):
        raise ValueError("every step needs an item, and every item a name")
    return sorted(set(items))


Step = Annotated[
    list[Item], BeforeValidator(lambda x: [x] if isinstance(x, str | int) else x), AfterValidator(_distinct)
]
Steps = Annotated[list[Step], BeforeValidator(_parse, json_schema_input_type=str)]


class WhatNext(Group):
    """Which items follow these steps?"""

    steps: Steps = []  # noqa: RUF012
    """The steps, as `tea -> milk + jam` or as JSON. With none, the answer lists the commonest items."""
    max_gap: Duration | None = None
    """The longest time between consecutive steps, inclusive."""
    exclude: Items = ()
    """An item to leave out of what comes next. May be repeated."""
    next: int = Field(10, ge=0, le=1_000)
    """How many of the items that come next to list."""


class Question(WhatNext):
    """Who took these steps, and how fast?"""

    steps: Annotated[Steps, Field(min_length=1)]
    """Required: the pattern, as `tea -> milk + jam` or as JSON such as [["tea"], ["milk", "jam"]]."""
    samples: int = Field(5, ge=0, le=100)
    """How many customers to show, with the transactions that match."""
    pairs: int = Field(5, ge=0, le=1_000)
    """How many pairs of each step's TS to list."""


class FileQuestion(Fields, Question):
    """The settings of `explain`."""

    start: Instant | None = None
    """Leave out the events before this time."""
    end: Instant | None = None
    """Leave out the events from this time on."""


class Next(Published):
    """An item, taken as one more step."""

    item: str
    support: int
    confidence: float
    """Of the customers who took the given steps, the share who went on to take it."""
    lift: float
    """Its confidence over the share of all customers who took it."""


class Outlook(Published):
    """What follows given steps among the events of `[start, end)`."""

    segment: str | None = None
    start: datetime
    end: datetime
    customers: int
    steps: list[list[str]]
    max_gap: Duration | None = None
    support: int
    next: list[Next]
    """By falling support, then by item."""
    note: str | None = None
    """Why no customer took the steps."""


class Transaction(Published):
    time: datetime
    items: list[str]


class Sample(Published):
    customer: str
    transactions: list[Transaction]
    """The one that matches each step, with all its items."""


class Explanation(Outlook):
    """The evidence for a pattern among the events of `[start, end)`."""

    id: str
    funnel: list[int]
    """The support of the first step, of the first two, and so on."""
    tc: list[int]
    """For each step on its own, how many transactions hold it."""
    ts: list[list[tuple[str, int]]]
    """For each step, the earliest (customer, transaction) pairs that hold it. A customer's first is 1."""
    median_seconds: list[float]
    """From each step to the next, over the supporters' matches. Empty if there are none."""
    samples: list[Sample]
    """The supporters whose match ends last."""
