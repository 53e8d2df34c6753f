"""Every setting, defined once. Flags, `SEQTIDE_*`, `seqtide.toml` and the docs follow from here."""

import difflib
import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from typing import Annotated, Any, Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    FilePath,
    PlainSerializer,
    PlainValidator,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic.fields import FieldInfo

from seqtide.errors import InputError
from seqtide.units import EPOCH, parse_duration, spell_duration

LONGEST = timedelta(days=36_500)


def _duration(value: object) -> object:
    duration = parse_duration(value) if isinstance(value, str) else value
    if isinstance(duration, timedelta) and duration > LONGEST:
        raise ValueError(f"the longest duration is {spell_duration(LONGEST)}")
    return duration


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("name a zone such as UTC or Europe/Rome") from None


def _item(value: object) -> object:
    return str(value) if type(value) is int else value


Duration = Annotated[
    timedelta,
    Field(ge=timedelta(0), le=LONGEST),
    BeforeValidator(_duration),
    PlainSerializer(spell_duration, when_used="json"),
]
Instant = Annotated[datetime, AfterValidator(lambda time: time if time.tzinfo else time.replace(tzinfo=UTC))]
Item = Annotated[str, BeforeValidator(_item)]
Items = Annotated[tuple[Item, ...], BeforeValidator(lambda x: [x] if isinstance(x, str | int) else x)]


def _brokers(text: str) -> str:
    addresses = [address.strip().removeprefix("kafka://") for address in text.split(",")]
    for address in addresses:
        found = re.fullmatch(r"(?:[\w.-]+|\[[\da-fA-F:]+\])(?::(\d+))?", address)
        if not found or int(found[1] or 0) > 65_535:
            raise ValueError("write host:port, or several with commas between")
    return ",".join(addresses)


def _topic(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", name):
        raise ValueError("use up to 200 letters, digits, dots, hyphens and underscores")
    return name


def is_secret(field: FieldInfo) -> bool:
    """A secret has no flag, since other users can read a command line, and is never shown."""
    return SecretStr in get_args(field.annotation)


def flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


class Group(BaseModel):
    """Settings that belong together. A command's settings are a class that inherits its groups."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)

    @classmethod
    def load(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`. Raises InputError, naming the first bad setting."""
        try:
            return cls.model_validate(values)
        except ValidationError as failure:
            error = failure.errors()[0]
        reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if not error["loc"]:
            raise InputError(reason)
        setting = str(error["loc"][0])
        if error["type"] == "extra_forbidden":
            raise InputError(unknown_setting(setting, list(cls.model_fields)))
        if error["type"] == "missing":
            raise InputError(f"{flag(setting)} is required")
        secret = is_secret(cls.model_fields[setting]) or "@" in str(values[setting])
        raise InputError(f"{flag(setting)}{'' if secret else f' {values[setting]!r}'} is not valid: {reason}")

    @classmethod
    def of(cls, settings: "Group") -> Self:
        """This group's share of a command's settings."""
        return cls(**{name: getattr(settings, name) for name in cls.model_fields})


def unknown_setting(setting: str, known: list[str]) -> str:
    near = difflib.get_close_matches(setting, known, n=1)
    return f"there is no setting {setting!r}" + (f"; did you mean {near[0]!r}?" if near else "")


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


class Apriori(Candidates, Group):  # seqtide.toml knows the settings of Group's direct subclasses.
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


class Cluster(Group):
    """Which Kafka, and which topics on it."""

    broker: Annotated[str, AfterValidator(_brokers)] = "127.0.0.1:9092"
    """Kafka's address, or several with commas between."""
    name: Annotated[str, AfterValidator(_topic)] = "seqtide"
    """The prefix of the topics and consumer groups."""
    input_topic: Annotated[str, AfterValidator(_topic)] | None = None
    """The topic of events. Default: NAME.transactions."""
    partitions: int = Field(6, ge=1, le=1_000)
    """How many partitions the input topic gets, if it has to be created."""
    tls: bool = False
    """Connect with TLS. Implied by --tls-ca and --tls-cert."""
    tls_ca: FilePath | None = None
    """A PEM file of the authorities to trust, in place of the system's."""
    tls_cert: FilePath | None = None
    """A PEM client certificate, for mutual TLS."""
    tls_key: FilePath | None = None
    """The certificate's PEM key, if it is in a file of its own."""
    tls_key_password: SecretStr | None = None
    """The password of that key."""
    sasl_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None,
        BeforeValidator(lambda x: x.upper() if isinstance(x, str) else x),
    ] = None
    """PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512."""
    sasl_username: str | None = None
    """The SASL user. The password comes from SEQTIDE_SASL_PASSWORD or --sasl-password-file."""
    sasl_password: SecretStr | None = None
    """The SASL password."""
    sasl_password_file: FilePath | None = None
    """A file that holds the SASL password."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        given = [self.sasl_mechanism, self.sasl_username, self.sasl_password or self.sasl_password_file]
        if any(given) and not all(given):
            raise ValueError(
                "SASL needs --sasl-mechanism, --sasl-username, and SEQTIDE_SASL_PASSWORD or --sasl-password-file"
            )
        if self.tls_key and not self.tls_cert:
            raise ValueError("--tls-key needs --tls-cert")
        if self.input in (self.journal, self.patterns, self.dead_letters, self.reconciliations):
            raise ValueError(f"seqtide writes to {self.input}; choose another --input-topic or --name")
        return self

    @property
    def input(self) -> str:
        return self.input_topic or f"{self.name}.transactions"

    @property
    def journal(self) -> str:
        return f"{self.name}.journal"

    @property
    def patterns(self) -> str:
        return f"{self.name}.patterns"

    @property
    def dead_letters(self) -> str:
        return f"{self.name}.dead-letters"

    @property
    def reconciliations(self) -> str:
        return f"{self.name}.reconciliations"


class Segments(Group):
    """How many streams there may be."""

    max_segments: int = Field(10_000, ge=1)
    """Stop if one journal partition, or one file, has more segments than this in the horizon."""

    def admit_segments(self, count: int) -> None:
        if count > self.max_segments:
            raise InputError(
                f"there are over {self.max_segments:,} segments; check --segment-field or raise --max-segments"
            )


class Service(Group):
    """How a worker runs."""

    host: str = "127.0.0.1"
    """The address that HTTP binds."""
    port: int = Field(6066, ge=0, le=65_535)
    """The port of HTTP. 0 takes a free one."""
    token: SecretStr | None = None
    """What HTTP clients must present, for all but health and metrics. Needed unless --host is loopback."""
    url: str | None = None
    """Where other workers' clients can reach this one. Default: its host and port."""
    journal_partitions: int | None = Field(None, ge=1, le=1_000)
    """How many miners share the segments. Fixed when the journal is created. Default: 1."""
    max_memory: ByteSize | None = None
    """Stop before using more than this, such as 8GB. Default: 80% of the machine's or container's."""
    wait: Duration = timedelta(seconds=30)
    """How long to wait for Kafka at start."""
    log_json: bool = False
    """Log one JSON object a line."""


class Mining(Segments, Fields, Query, Windows):
    """The settings of `mine`."""


class Worker(Service, Cluster, Timing, Mining):
    """The settings of `worker`."""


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
