"""What seqtide publishes: ticks, and the patterns in them."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, with_config

from seqtide.settings import Fields, Query

if TYPE_CHECKING:
    import polars as pl


class Published(BaseModel):
    """A message for outside programs. Later releases may add fields."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, defer_build=True)

    def to_json(self) -> str:
        """One line of JSON, without the fields that have no value."""
        return self.model_dump_json(exclude_none=True)


def spell_steps(steps: list[list[str]]) -> str:
    return " → ".join(" + ".join(step) for step in steps)


class Shown(Published):
    """An answer that becomes a data frame, and that a notebook draws."""

    def to_polars(self) -> "pl.DataFrame":
        """A row for each pattern of a tick, each step of an explanation, or each item that comes next."""
        from seqtide import notebook

        return notebook.frame(self)

    def to_pandas(self) -> Any:
        from seqtide import notebook

        return notebook.to_pandas(self.to_polars())

    def __repr__(self) -> str:
        from seqtide import notebook

        return notebook.text(self)

    __str__ = __repr__

    def _repr_html_(self) -> str:
        from seqtide import notebook

        return notebook.html(self)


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
    """One more than the number of patterns with a higher support, or with a higher score if it has one."""
    funnel: list[int] | None = None
    """The support of the first step, of the first two, and so on."""
    share: float | None = None
    """Its support over the tick's customers."""
    confidence: float | None = None
    """Of the customers who took the steps before the last, the share who went on to take it."""
    lift: float | None = None
    """Its confidence over the share of all customers who took the last step. Absent under a limit on matches."""
    new: bool | None = None
    """Whether the segment's previous tick did not list it. Absent in an answer for a whole file."""
    previous_rank: int | None = None
    previous_support: int | None = None
    observed: int | None = None
    """Customers who first took the last step after the others. For trend and contrast, the first side's supporters."""
    expected: float | None = None
    """What `observed` would be by chance. For trend and contrast, at the second side's share."""
    score: float | None = None
    """The G statistic of `observed` against `expected`. Absent in a list by support."""

    def __str__(self) -> str:
        return spell_steps(self.steps)


@with_config(use_attribute_docstrings=True)
@dataclass(slots=True)
class Tracked:
    """A pattern that the query counts in every tick, frequent or not."""

    steps: list[list[str]]
    support: int
    funnel: list[int]
    """The support of the first step, of the first two, and so on."""

    def __str__(self) -> str:
        return spell_steps(self.steps)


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
    topic_id: str | None = None
    """Kafka's id of the topic, which tells it from an earlier one of that name."""
    partition: int
    first: int
    """No event of the horizon lies before this offset."""
    next: int
    """The first offset that the miner had not seen."""


class Tick(Shown):
    """One query's top k patterns of one horizon, `[start, end)`."""

    version: Literal[1] = 1
    generation: int | None = None
    """How many times `seqtide rebuild` had run. A higher one replaces the ticks of all lower ones. Absent: 0."""
    segment: str | None = None
    name: str | None = None
    """The name of its query. Absent for the query that has none."""
    start: datetime
    end: datetime
    window_count: int | None = None
    """How many equal windows `[start, end)` was cut into. Absent in a list by support."""
    customers: int
    transactions: int
    sides: list[int] | None = None
    """For trend and contrast: how many customers the first side has, and the second."""
    complete: bool = True
    """False when a limit cut the list; see `exact_above`."""
    exact_above: int | None = None
    """In an incomplete list by support: no pattern with a higher support than this is missing."""
    patterns: list[Pattern]
    tracked: list[Tracked] | None = None
    """The patterns of the query's `track`, in that order."""
    left: list[Departed] | None = None
    """Absent in an answer for a whole file, and where it would not fit the message."""
    note: str | None = None
    """What a reader should know, such as why the list is empty or incomplete, and what to change."""
    late: int = 0
    """Events since the previous tick that came after their window had closed. They count from now on."""
    expired: int = 0
    """Events since the previous tick that came too late for any tick. They were dead-lettered."""
    query: Query | None = None
    offsets: list[Offsets] | None = None
    """Present when the events came from Kafka."""
    fields: Fields | None = None
    """Where the worker looked for each part of an event. Present with `offsets`."""
