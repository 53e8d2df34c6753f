"""The settings that decide which patterns a tick lists."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from seqtide.settings.group import Duration, Group, Item, Items
from seqtide.settings.steps import Steps

MAX_TRACKED = 100
"""How many patterns one query may track."""
MAX_TRACKED_STEPS = 20
MAX_QUERIES = 20
"""How many named queries one deployment may have."""
RATIOS = 100
"""How many patterns of a list by support are compared with chance, where a person is likely to read it."""
_MOST_SUPPORT = 2**31 - 1
_TWO_SIDED = ("trend", "contrast")


def _quiet(default: Any, **constraints: Any) -> Any:
    """A setting that a tick's `query` shows only when it is not the default."""
    return Field(default, exclude_if=lambda value: value == default, **constraints)


def _count_or_percentage(value: object) -> int | str:
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    if re.fullmatch(r"[0-9]{1,10}", text) and 1 <= int(text) <= _MOST_SUPPORT:
        return int(text)
    spelled = re.fullmatch(r"([0-9]{0,3}\.?[0-9]{1,9}) ?%", text)
    if spelled and 0 < Fraction(spelled[1]) <= 100:
        return spelled[1] + "%"
    raise ValueError("give a number of customers from 1, or a percentage of them such as 5%")


def _trackable(patterns: tuple[list[list[str]], ...]) -> tuple[list[list[str]], ...]:
    """Each pattern once, in the given order."""
    if len(patterns) > MAX_TRACKED:
        raise ValueError(f"a query tracks at most {MAX_TRACKED} patterns")
    if not all(1 <= len(steps) <= MAX_TRACKED_STEPS for steps in patterns):
        raise ValueError(f"a tracked pattern has 1 to {MAX_TRACKED_STEPS} steps")
    return tuple(steps for at, steps in enumerate(patterns) if steps not in patterns[:at])


def _query_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ValueError("a query's name has up to 64 letters, digits, dots, hyphens and underscores")
    return name


Support = Annotated[int | str, PlainValidator(_count_or_percentage, json_schema_input_type=int | str)]
Tracks = Annotated[
    tuple[Steps, ...], BeforeValidator(lambda x: [x] if isinstance(x, str) else x), AfterValidator(_trackable)
]


class Listing(Group):
    """What a list is ordered by, and how long it and its patterns are."""

    rank: Literal["support", "surprise", "trend", "contrast"] = _quiet("support")
    """support (the commonest), surprise (what makes an item likelier), trend (what is changing) or contrast."""
    cohort: Item | None = None
    """For --rank contrast: compare the customers who have this item with the rest."""
    top: int = Field(20, ge=1, le=100_000)
    """How many patterns to list (k). Ties with the last one stay."""
    max_length: int = Field(5, ge=1, le=1_000)
    """The most steps in a pattern."""
    min_length: int = Field(2, ge=1, le=1_000)
    """The fewest steps in a pattern. For trend and contrast the default is 1."""
    min_support: Support = 2
    """The fewest customers that must support a pattern: a number, or a percentage such as 5%."""

    @staticmethod
    def default_min_length(rank: str) -> int:
        """One item can differ between two sides, but says nothing about order."""
        return 1 if rank in _TWO_SIDED else 2

    @model_validator(mode="before")
    @classmethod
    def _default_by_rank(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and values.get("rank") in _TWO_SIDED:
            return {"min_length": cls.default_min_length(values["rank"]), **values}
        return values

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.min_length > self.max_length:
            raise ValueError(
                f"--min-length {self.min_length} is above --max-length {self.max_length}; lower it"
            )
        if self.rank == "contrast" and self.cohort is None:
            raise ValueError("--rank contrast needs --cohort, the item that marks one side's customers")
        if self.rank != "contrast" and self.cohort is not None:
            raise ValueError("--cohort applies to --rank contrast only; add that")
        if self.rank == "surprise" and self.max_length < 2:
            raise ValueError("--rank surprise lists patterns of two or more steps; raise --max-length")
        return self

    def least_support(self, customers: int) -> int:
        """`min_support` as a number, in a horizon of so many customers."""
        if isinstance(self.min_support, int):
            return self.min_support
        return max(1, math.ceil(Fraction(self.min_support.removesuffix("%")) * customers / 100))


class Limits(Group):
    """What counts as a match."""

    max_gap: Duration | None = None
    """The longest time between consecutive steps, inclusive."""
    max_span: Duration | None = None
    """The longest time from the first step to the last, inclusive."""
    consecutive: bool = _quiet(False)
    """Each step must be in the customer's very next transaction."""
    distinct: bool = _quiet(False)
    """Admit only patterns that hold no item twice."""
    collapse_repeats: bool = _quiet(False)
    """Drop a transaction that equals the customer's previous one."""
    exclude: Items = ()
    """An item to remove before mining. May be repeated."""

    @property
    def limited(self) -> bool:
        """Whether steps must lie close together, so that a match's earliest end is not all that matters."""
        return self.consecutive or self.max_gap is not None or self.max_span is not None


class Query(Limits, Listing):
    """Which patterns a tick lists."""

    starts_with: Item | None = None
    """An item that the first step must hold."""
    ends_with: Item | None = None
    """An item that the last step must hold."""
    containing: Item | None = None
    """An item that some step must hold."""
    track: Tracks = _quiet(())
    """Steps to count in every tick, frequent or not, such as `cart -> pay`. May be repeated."""
    ratios: int | None = Field(None, ge=0, le=1_000_000)
    """How many patterns at the top of a list by support are compared with chance.
    Default: 100, but 0 in the ticks of a sliding horizon of over 100,000 item occurrences."""
    max_patterns: int | None = Field(None, ge=1, le=1_000_000)
    """Cut ties past this many patterns and mark the tick incomplete. Default: 1,000 or 10 times --top."""
    budget: int = Field(4_000, ge=1, le=10**9)
    """Cut the search after this much work, in millions of operations, and mark the tick incomplete."""

    @model_validator(mode="after")
    def _room_for_top(self) -> Self:
        if self.pattern_limit < self.top:
            raise ValueError(f"--max-patterns {self.max_patterns} is below --top {self.top}; raise it")
        return self

    @property
    def pattern_limit(self) -> int:
        return self.max_patterns or max(1_000, 10 * self.top)

    def defaults_for(self, rank: str | None) -> dict[str, Any]:
        """This query's settings, less those that go with its own rank if another `rank` is asked for."""
        values = {name: getattr(self, name) for name in Query.model_fields}
        if rank is not None and rank != self.rank:
            del values["cohort"]
            if self.min_length == self.default_min_length(self.rank):
                del values["min_length"]
        return values

    def by_name(self) -> dict[str | None, "Query"]:
        """Every query that these settings ask, in the order of their ticks. The unnamed one is first."""
        return {None: Query.of(self)}


class Queries(Query):
    """A query, and further ones on the same window."""

    queries: dict[Annotated[str, AfterValidator(_query_name)], Query] = Field({}, max_length=MAX_QUERIES)
    """Further queries, as [queries.NAME] tables in seqtide.toml. Each starts from the default settings."""

    def by_name(self) -> dict[str | None, Query]:
        return super().by_name() | {name: self.queries[name] for name in sorted(self.queries)}
