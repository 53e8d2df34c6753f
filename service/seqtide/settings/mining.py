"""The settings that decide which events a tick covers."""

from datetime import timedelta
from typing import Self

from pydantic import Field, model_validator

from seqtide.errors import InputError
from seqtide.settings.engine import Engine
from seqtide.settings.fields import Fields
from seqtide.settings.group import LONGEST, Duration, Group, Instant
from seqtide.settings.query import Queries
from seqtide.settings.spreading import Spreading
from seqtide.units import EPOCH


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


class Segments(Group):
    """How many streams there may be."""

    max_segments: int = Field(10_000, ge=1)
    """Stop if one journal partition, or one file, has more segments than this in the horizon."""

    def admit_segments(self, count: int) -> None:
        if count > self.max_segments:
            raise InputError(
                f"there are over {self.max_segments:,} segments; check --segment-field or raise --max-segments"
            )


class Mining(Spreading, Engine, Segments, Fields, Queries, Windows):
    """The settings of `mine`."""


class Streaming(Timing, Mining):
    """The settings of `Stream`."""
