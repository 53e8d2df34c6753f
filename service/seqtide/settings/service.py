"""The settings of Kafka, and of a worker."""

import re
from datetime import timedelta
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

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
from seqtide.settings.group import Duration, Group, Instant, Repeated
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


def _token_url(url: str) -> str:
    parts = urlsplit(url)
    local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    if not (parts.hostname and (parts.scheme == "https" or local)):
        raise ValueError("the secret is sent there, so it must begin with https://")
    if parts.username is not None:
        raise ValueError("give the client's id as --sasl-username, and its secret as the SASL password")
    return url


def _extension(pair: str) -> str:
    if not re.fullmatch(r"(?!auth=)[A-Za-z]+=[ -~]+", pair):  # RFC 7628, 3.1
        raise ValueError("write NAME=VALUE, with a name of letters only")
    return pair


def _region(name: str) -> str:
    if not re.fullmatch(r"[a-z]+(-[a-z]+)+-\d+", name):
        raise ValueError("write a region such as eu-west-1")
    return name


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
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"] | None,
        BeforeValidator(lambda x: x.upper() if isinstance(x, str) else x),
    ] = None
    """PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM."""
    sasl_username: str | None = None
    """The SASL user or OAuth client id. The password comes from SEQTIDE_SASL_PASSWORD or --sasl-password-file."""
    sasl_password: SecretStr | None = None
    """The SASL password, or the OAuth client's secret."""
    sasl_password_file: FilePath | None = None
    """A file that holds the SASL password."""
    oauth_token_url: Annotated[str, AfterValidator(_token_url)] | None = None
    """Where OAUTHBEARER gets its tokens, by OIDC's client credentials."""
    oauth_scope: str | None = None
    """The scope to ask the token server for."""
    oauth_extension: Annotated[tuple[Annotated[str, AfterValidator(_extension)], ...], Repeated] = ()
    """NAME=VALUE, sent to the broker with the token, such as logicalCluster=lkc-123. Repeat it for more."""
    aws_region: Annotated[str, AfterValidator(_region)] | None = None
    """The MSK cluster's region, for AWS_MSK_IAM."""
    compression: Literal["none", "gzip", "snappy", "lz4", "zstd"] = "snappy"
    """How seqtide compresses what it writes: none, gzip, snappy, lz4 or zstd. It reads them all."""

    @model_validator(mode="after")
    def _credentials(self) -> Self:
        signs, bears = self.sasl_mechanism == "AWS_MSK_IAM", self.sasl_mechanism == "OAUTHBEARER"
        login = [self.sasl_username, self.sasl_password or self.sasl_password_file]
        if signs != bool(self.aws_region):
            raise ValueError("--sasl-mechanism AWS_MSK_IAM and --aws-region need each other")
        if signs and any(login):
            raise ValueError("AWS_MSK_IAM uses AWS's credentials; drop --sasl-username and the SASL password")
        if bears != bool(self.oauth_token_url):
            raise ValueError("--sasl-mechanism OAUTHBEARER and --oauth-token-url need each other")
        if not bears and (self.oauth_scope or self.oauth_extension):
            raise ValueError("--oauth-scope and --oauth-extension need --sasl-mechanism OAUTHBEARER")
        given = [self.sasl_mechanism, *login]
        if not signs and any(given) and not all(given):
            raise ValueError(
                "SASL needs --sasl-mechanism, --sasl-username, and SEQTIDE_SASL_PASSWORD or --sasl-password-file"
            )
        return self

    @model_validator(mode="after")
    def _complete(self) -> Self:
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
