"""The settings of Kafka, and of a worker."""

import re
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from seqtide.settings.fields import Fields, Registry
from seqtide.settings.group import Duration, Group, Instant
from seqtide.settings.mining import Mining, Timing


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


def _topics(names: object) -> object:
    """A list, or names with commas between, as one text."""
    listed = names.split(",") if isinstance(names, str) else names
    if not isinstance(listed, list | tuple) or not listed:
        return names
    return ",".join(dict.fromkeys(_topic(str(name).strip()) for name in listed))


def _start(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError("write earliest, latest, or a time such as 2026-03-01T00:00:00Z") from None


class Cluster(Registry):
    """Which Kafka, and which topics on it."""

    broker: Annotated[str, AfterValidator(_brokers)] = "127.0.0.1:9092"
    """Kafka's address, or several with commas between."""
    name: Annotated[str, AfterValidator(_topic)] = "seqtide"
    """The prefix of the topics and consumer groups."""
    input_topic: Annotated[str | None, BeforeValidator(_topics)] = None
    """An existing topic of events, or several with commas between. Default: NAME.transactions, which is created."""
    partitions: int = Field(6, ge=1, le=1_000)
    """How many partitions NAME.transactions gets when it is created."""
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
        for topic in self.inputs:
            if topic in (self.journal, self.patterns, self.dead_letters, self.reconciliations):
                raise ValueError(f"seqtide writes to {topic}; choose another --input-topic or --name")
        return self

    @property
    def input(self) -> str:
        return self.input_topic or f"{self.name}.transactions"

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.input.split(","))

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
    start_from: Annotated[Literal["earliest", "latest"] | Instant, WrapValidator(_start)] = "earliest"
    """Where a first start begins to read the input: earliest, latest, or a time."""
    max_memory: ByteSize | None = None
    """Stop before using more than this, such as 8GB. Default: 80% of the machine's or container's."""
    wait: Duration = timedelta(seconds=30)
    """How long to wait for Kafka at start."""
    log_json: bool = False
    """Log one JSON object a line."""


class Worker(Service, Cluster, Timing, Mining):
    """The settings of `worker`."""


class Sending(Cluster, Fields):
    """The settings of `send`."""
