"""What `seqtide reconcile` publishes. Workers read it too, so it imports no mining."""

from datetime import datetime
from typing import Literal

from seqtide.patterns import Pattern, Published

Outcome = Literal["match", "mismatch", "unchecked"]
Reason = Literal["malformed", "repeated", "not admitted", "not closed", "below the top k"]


class Total(Published):
    published: int
    """What the tick says."""
    counted: int
    """What the events say."""


class Extra(Published):
    """A pattern, as the tick lists it, that should not be there."""

    steps: list[list[str]]
    support: int
    reason: Reason


class Miscounted(Published):
    """A pattern, as the tick lists it, whose support is wrong."""

    steps: list[list[str]]
    support: int
    counted: int
    """Its true support."""


class Differences(Published):
    """How a tick differs from the second opinion."""

    customers: Total
    transactions: Total
    missing: list[Pattern]
    extra: list[Extra]
    miscounted: list[Miscounted]
    in_order: bool
    """Whether the patterns are listed by falling support, then by steps."""
    threshold: int | None
    """The lowest support that AprioriAll mined. No pattern below it was looked for."""

    @property
    def agrees(self) -> bool:
        totals = all(total.published == total.counted for total in (self.customers, self.transactions))
        return totals and self.in_order and not (self.missing or self.extra or self.miscounted)


class Report(Published):
    """The result of checking one tick against the input topic."""

    version: Literal[1] = 1
    outcome: Outcome
    """An unchecked tick was neither confirmed nor refuted."""
    checked_at: datetime
    segment: str | None = None
    end: datetime
    """The tick's end."""
    reason: str | None = None
    """Unless it is a match: what differs, or what stopped the check."""
    differences: Differences | None = None
    """Absent if the tick is unchecked."""
