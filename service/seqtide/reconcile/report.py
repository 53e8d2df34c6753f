"""What `seqtide reconcile` publishes. Workers read it too, so it imports no mining."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from seqtide.patterns import Pattern, Published

Outcome = Literal["match", "mismatch", "unchecked"]
Reason = Literal[
    "malformed", "repeated", "not admitted", "not closed", "does not stand out", "below the top k"
]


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


class Misstated(Published):
    """Another wrong number: a listed pattern's funnel or score, or any of a tracked pattern."""

    steps: list[list[str]]
    tracked: bool = False
    """Whether it is among the tick's `tracked`, not its `patterns`."""
    measure: Literal["support", "funnel", "observed", "expected", "score"]
    published: int | float | list[int] | None = None
    """Absent if the tick leaves it out."""
    counted: int | float | list[int]


Fault = Extra | Miscounted | Misstated


class Differences(Published):
    """How a tick differs from the second opinion."""

    customers: Total
    transactions: Total
    sides: list[Total] | None = None
    """For trend and contrast: the customers of the first side, and of the second."""
    missing: list[Pattern]
    extra: list[Extra]
    miscounted: list[Miscounted]
    misstated: list[Misstated] = Field(default_factory=list)
    in_order: bool
    """Whether the patterns are listed by falling support or score, then by steps."""
    threshold: int | None = None
    """The lowest support that AprioriAll mined. No pattern below it was looked for."""

    @property
    def lists(self) -> dict[str, list[Any]]:
        """The faults that concern single patterns, by the name of their field."""
        return {name: getattr(self, name) for name in ("missing", "extra", "miscounted", "misstated")}

    @property
    def agrees(self) -> bool:
        return not self.summary

    @property
    def summary(self) -> str:
        """What differs, in one line."""
        faults = [f"{len(patterns):,} {name}" for name, patterns in self.lists.items() if patterns]
        totals = {"customers": self.customers, "transactions": self.transactions}
        totals |= zip(("first-side customers", "second-side customers"), self.sides or [], strict=False)
        for name, total in totals.items():
            if total.published != total.counted:
                faults.append(f"{total.published:,} {name} published and {total.counted:,} counted")
        if not self.in_order:
            faults.append("patterns out of order")
        return ", ".join(faults)


class Report(Published):
    """The result of checking one tick against the input topic."""

    version: Literal[1] = 1
    outcome: Outcome
    """An unchecked tick was neither confirmed nor refuted."""
    checked_at: datetime
    generation: int | None = None
    """The tick's. Absent: 0."""
    segment: str | None = None
    name: str | None = None
    """The name of the tick's query, if it has one."""
    end: datetime
    """The tick's end."""
    reason: str | None = None
    """Unless it is a match: what differs, or what stopped the check."""
    note: str | None = None
    """What the check leaves unproved, such as patterns that a list by surprise may lack."""
    differences: Differences | None = None
    """Absent if the tick is unchecked."""
