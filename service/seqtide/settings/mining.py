"""The settings that decide which events a tick covers, and which patterns it lists."""

from datetime import timedelta
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    Field,
    model_validator,
)

from seqtide.errors import InputError
from seqtide.settings.group import LONGEST, Duration, Group, Instant, Item, Items
from seqtide.units import EPOCH


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("name a zone such as UTC or Europe/Rome") from None


class Query(Group):
    """Which patterns a tick lists."""

    top: int = Field(20, ge=1, le=100_000)
    """How many patterns to list (k). Ties with the last one stay."""
    max_length: int = Field(5, ge=1, le=1_000)
    """The most steps in a pattern."""
    min_length: int = Field(2, ge=1, le=1_000)
    """The fewest steps in a pattern."""
    min_support: int = Field(2, ge=1, le=2**31 - 1)
    """The fewest customers that must support a pattern."""
    max_gap: Duration | None = None
    """The longest time between consecutive steps, inclusive."""
    starts_with: Item | None = None
    """An item that the first step must hold."""
    ends_with: Item | None = None
    """An item that the last step must hold."""
    containing: Item | None = None
    """An item that some step must hold."""
    exclude: Items = ()
    """An item to remove before mining. May be repeated."""
    max_patterns: int | None = Field(None, ge=1, le=1_000_000)
    """Cut ties past this many patterns and mark the tick incomplete. Default: 1,000 or 10 times --top."""
    budget: int = Field(4_000, ge=1, le=10**9)
    """Cut the search after this much work, in millions of operations, and mark the tick incomplete."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min_length > self.max_length:
            raise ValueError(
                f"--min-length {self.min_length} is above --max-length {self.max_length}; lower it"
            )
        if self.pattern_limit < self.top:
            raise ValueError(f"--max-patterns {self.max_patterns} is below --top {self.top}; raise it")
        return self

    @property
    def pattern_limit(self) -> int:
        return self.max_patterns or max(1_000, 10 * self.top)


class Windows(Group):
    """How time is cut."""

    window_length: Duration = timedelta(minutes=5)
    """The length of one window (t), and so the time between ticks."""
    window_count: int = Field(12, ge=1, le=100_000)
    """How many windows a tick covers (n)."""
    window_origin: Instant = EPOCH
    """A time at which some window starts."""

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.window_length < timedelta(milliseconds=1):
            raise ValueError("--window-length must be at least 1ms")
        if self.window_length > LONGEST / self.window_count:
            raise ValueError("the horizon is over 100 years; lower --window-length or --window-count")
        return self

    @property
    def horizon(self) -> timedelta:
        return self.window_length * self.window_count


class Timing(Group):
    """When a window closes."""

    grace: Duration = timedelta(seconds=5)
    """How long after its end, in event time, a window stays open."""
    idle: Duration = timedelta(seconds=2)
    """How far a quiet partition trails the others. At least a minute while history is replayed."""
    max_ahead: Duration = timedelta(hours=1)
    """Dead-letter an event whose time is further than this in the future."""


class Fields(Group):
    """Where an event keeps its parts."""

    customer_field: str = "customer"
    """The column, or dotted JSON path, of the customer."""
    time_field: str = "time"
    """The column, or dotted JSON path, of the time."""
    items_field: str | None = None
    """The column, or dotted JSON path, of the items. Default: items, else item."""
    item_separator: str | None = Field(None, min_length=1)
    """What stands between items that share one cell of a table, such as '|'."""
    segment_field: str | None = None
    """The column, or dotted JSON path, of a shop, site or tenant. Each value is mined as its own stream."""
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    """The zone of times that name none."""
    time_format: str | None = None
    """A strftime format for times that are not ISO 8601, such as '%d/%m/%Y %H:%M'."""


class Segments(Group):
    """How many streams there may be."""

    max_segments: int = Field(10_000, ge=1)
    """Stop if one journal partition, or one file, has more segments than this in the horizon."""

    def admit_segments(self, count: int) -> None:
        if count > self.max_segments:
            raise InputError(
                f"there are over {self.max_segments:,} segments; check --segment-field or raise --max-segments"
            )


class Mining(Segments, Fields, Query, Windows):
    """The settings of `mine`."""


class Streaming(Timing, Mining):
    """The settings of `Stream`."""
