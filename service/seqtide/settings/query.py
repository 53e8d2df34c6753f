"""The settings that decide which patterns a tick lists."""

from typing import Self

from pydantic import Field, model_validator

from seqtide.settings.group import Duration, Group, Item, Items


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
