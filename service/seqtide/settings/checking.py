"""The settings of the Apriori family, and of `reconcile`."""

import math
import re
from datetime import timedelta
from fractions import Fraction
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    PlainValidator,
    model_validator,
)

from seqtide.settings.fields import Fields
from seqtide.settings.group import Duration, Group, Instant, Item
from seqtide.settings.mining import Timing
from seqtide.settings.service import Cluster


def _count_or_share(value: object) -> int | Fraction:
    """A share is read from its decimal digits, since the float 0.07 is a little more than 7 in 100."""
    text = str(value).strip()
    if re.fullmatch(r"\d{1,9}", text) and int(text) > 0:
        return int(text)
    if spelled := re.fullmatch(r"(\d+/[1-9]\d*|\d*\.?\d+(?:e-\d\d?)?) ?(%?)", text):
        share = Fraction(spelled[1]) / (100 if spelled[2] else 1)
        if 0 < share <= 1:
            return share
    raise ValueError("give a number of customers from 1, or a share above 0 and up to 1, such as 0.25 or 25%")


class Candidates(Group):
    """How much memory the Apriori family may take."""

    max_candidates: int = Field(5_000_000, ge=1, le=10**9)
    """Stop rather than hold more litemsets and sequences than this."""


class Apriori(Candidates):
    """Which sequences `seqtide apriori` lists, and how it finds them."""

    min_support: Annotated[int | Fraction, PlainValidator(_count_or_share)]
    """Required: the fewest customers that must support a sequence, or a share such as 0.25 or 25%."""
    algorithm: Literal["all", "some", "dynamic"] = "all"
    """all, some or dynamic: AprioriAll, AprioriSome or DynamicSome. The answer is the same."""
    large: bool = False
    """List every large sequence, not only the maximal ones."""
    max_length: int | None = Field(None, ge=1, le=1_000)
    """The most steps in a sequence. Default: no limit."""
    step: int = Field(2, ge=1, le=1_000)
    """DynamicSome's forward phase counts the lengths that are multiples of this."""

    def threshold(self, customers: int) -> int:
        """`min_support` as a number of customers."""
        if isinstance(self.min_support, int):
            return self.min_support
        return max(1, math.ceil(self.min_support * customers))


class Sequencing(Fields, Apriori):
    """The settings of `apriori`."""


class Selection(Group):
    """Which ticks `seqtide reconcile` checks, and when."""

    tick: Instant | None = None
    """Check the tick that ends at this time. Default: the latest."""
    since: Instant | None = None
    """Check every tick that ends at or after this time."""
    until: Instant | None = None
    """Check every tick that ends at or before this time."""
    segment: Item | None = None
    """Check this segment only. Default: all."""
    query: Item | None = None
    """Check the ticks of this named query only. Default: all."""
    every: Duration | None = None
    """Keep running, and look for ticks to check at this interval."""

    @model_validator(mode="after")
    def _one_range(self) -> Self:
        if self.tick and (self.since or self.until):
            raise ValueError("--tick names one tick; give it without --since and --until")
        if self.since and self.until and self.since > self.until:
            raise ValueError("--since is after --until; swap them")
        if self.every is not None and self.every < timedelta(seconds=1):
            raise ValueError("--every must be at least 1s")
        return self


class Reconcile(Cluster, Candidates, Fields, Selection):
    """The settings of `reconcile`."""

    max_ahead: Duration = Timing.model_fields["max_ahead"].default
    """The workers' --max-ahead."""
    readers: int | None = Field(None, ge=1, le=64)
    """The most processes that read a large input. Default: one for each core, up to 4."""
