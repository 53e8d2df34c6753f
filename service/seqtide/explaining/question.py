"""What can be asked about given steps, and the forms of the answers."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from seqtide.patterns import Published, Shown
from seqtide.settings import Duration, Fields, Group, Instant, Limits, Steps, Windows

SomeSteps = Annotated[Steps, Field(min_length=1)]


class _Matching(Limits):
    steps: Steps

    @property
    def items(self) -> set[str]:
        """Those that the question names."""
        return {item for step in self.steps for item in step}

    @property
    def limits(self) -> Limits:
        """No item that the question names is excluded: whoever asks about one means to see it."""
        exclude = tuple(item for item in self.exclude if item not in self.items)
        return Limits.of(self).model_copy(update={"exclude": exclude})


class WhatNext(_Matching):
    """Which items follow these steps?"""

    steps: Steps = []  # noqa: RUF012
    """The steps, as `tea -> milk + jam` or as JSON. With none, the answer lists the commonest items."""
    next: int = Field(10, ge=0, le=1_000)
    """How many of the items that come next to list."""
    next_by: Literal["support", "ratio"] = "support"
    """The order of what comes next: support, or ratio (observed over expected, those that stand out first)."""


class Question(WhatNext):
    """Who took these steps, and how fast?"""

    steps: SomeSteps
    """Required: the pattern, as `tea -> milk + jam` or as JSON such as [["tea"], ["milk", "jam"]]."""
    samples: int = Field(5, ge=0, le=100)
    """How many customers to show, with the transactions that match."""
    pairs: int = Field(5, ge=0, le=1_000)
    """How many pairs of each step's TS to list."""


class Who(_Matching):
    """Who took these steps, and not those?"""

    steps: SomeSteps
    """Required: the steps that they took, as `tea -> milk + jam` or as JSON."""
    without: SomeSteps | None = None
    """Steps that they did not take, such as `cart -> pay`."""

    @property
    def items(self) -> set[str]:
        return super().items.union(*(self.without or []))


class Period(Group):
    """Which part of a file is asked about."""

    start: Instant | None = None
    """Leave out the events before this time."""
    end: Instant | None = None
    """Leave out the events from this time on."""


class FileQuestion(Fields, Period, Question):
    """The settings of `explain`."""

    window_count: int = Field(Windows.model_fields["window_count"].default, ge=1, le=100_000)
    """How many equal windows the period counts as, in what is expected by chance."""


class FileWho(Fields, Period, Who):
    """The settings of `customers`."""


class Next(Published):
    """An item, taken as one more step."""

    item: str
    support: int
    confidence: float
    """Of the customers who took the given steps, the share who went on to take it."""
    observed: int | None = None
    """The customers who took it for the first time after the steps. Absent if there are no steps."""
    expected: float | None = None
    """How many would have by chance. The fair ratio is `observed` over this."""
    stands_out: bool | None = None
    """Whether chance alone would seldom give such a difference, in either direction."""
    lift: float | None = None
    """Its confidence over the share of all customers who took it. Absent under a gap, span or `consecutive`."""


class Outlook(Shown):
    """What follows given steps among the events of `[start, end)`."""

    segment: str | None = None
    start: datetime
    end: datetime
    customers: int
    steps: list[list[str]]
    max_gap: Duration | None = None
    max_span: Duration | None = None
    consecutive: Literal[True] | None = None
    distinct: Literal[True] | None = None
    collapse_repeats: Literal[True] | None = None
    exclude: list[str] | None = None
    support: int
    next: list[Next]
    """In the order of `next_by`, then by item."""
    note: str | None = None
    """Why no customer took the steps, or no list would hold them."""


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
    observed: int | None = None
    """The customers who took the last step for the first time after the others."""
    expected: float | None = None
    """How many would have by chance. Both are absent for one step, and where nothing was expected."""
    tc: list[int]
    """For each step on its own, how many transactions hold it."""
    ts: list[list[tuple[str, int]]]
    """For each step, the earliest (customer, transaction) pairs that hold it. A customer's first is 1."""
    median_seconds: list[float]
    """From each step to the next, over the supporters' matches. Empty if there are none."""
    samples: list[Sample]
    """The supporters whose match ends last."""
