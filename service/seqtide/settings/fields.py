"""The settings that decide how a record becomes an event."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, FilePath, SecretStr, model_validator

from seqtide.settings.group import Group

MAX_ITEM_MAP_BYTES = 256 * 1024**2
MAX_SQL_LENGTH = 16_384
"""For --where and all of --define together, since every tick carries them."""
FILES_ONLY = {"encoding", "columns", "fill_down"}
"""The settings that have no bearing on a message."""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@dataclass(frozen=True)
class ItemMap:
    """A file of items and what they become. Two with one digest are the same, wherever they lie."""

    file: str = field(compare=False)
    digest: str


def item_map_content(file: str) -> bytes:
    """Raises ValueError."""
    path = Path(file).expanduser()
    try:
        if not path.is_file():
            raise ValueError("there is no such file")
        if path.stat().st_size > MAX_ITEM_MAP_BYTES:
            raise ValueError(f"the file is over {MAX_ITEM_MAP_BYTES // 1024**2} MiB")
        return path.read_bytes()
    except OSError as error:
        raise ValueError(error.strerror) from None


def _item_map(value: object) -> object:
    if isinstance(value, str | PathLike):
        return ItemMap(fspath(value), digest(item_map_content(fspath(value))))
    return value


def _definitions(value: object) -> object:
    if isinstance(value, Mapping):
        return [f"{name}={sql}" for name, sql in value.items()]
    return [value] if isinstance(value, str) else value


def _definition(text: str) -> str:
    name, _, sql = map(str.strip, text.partition("="))
    if not (name and sql):
        raise ValueError("write NAME=SQL, such as 'customer=coalesce(userId, anonymousId)'")
    return f"{name}={sql}"


def _column_names(value: object) -> object:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("name an encoding such as cp1252, shift_jis or utf-16") from None
    return name


def _registry_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.query:
        raise ValueError("write a URL such as http://localhost:8081")
    if parts.username is not None:
        raise ValueError("give the user as --schema-registry-username, and SEQTIDE_SCHEMA_REGISTRY_PASSWORD")
    return url.rstrip("/")


def _is_unset(value: object) -> bool:
    return not value


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("name a zone such as UTC or Europe/Rome") from None


class Fields(Group):
    """Where an event keeps its parts."""

    customer_field: str = "customer"
    """The column, or dotted JSON path, of the customer."""
    time_field: str = "time"
    """The column, or dotted JSON path, of the time. _kafka_time is a record's timestamp."""
    items_field: str | None = None
    """The column, or dotted JSON path, of the items. Default: items, else item."""
    item_separator: str | None = Field(None, min_length=1)
    """What stands between items that share one text, such as '|'."""
    segment_field: str | None = None
    """The column, or dotted JSON path, of a shop, site or tenant. Each value is mined as its own stream."""
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    """The zone of times that name none."""
    time_format: str | None = None
    """A strftime format for times that are not ISO 8601, such as '%d/%m/%Y %H:%M'."""
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    """What times that are numbers count since 1970: s, ms, us or ns. Default: told by their size."""
    define: Annotated[
        tuple[Annotated[str, AfterValidator(_definition)], ...], BeforeValidator(_definitions)
    ] = Field((), exclude_if=_is_unset)
    """A computed field, as NAME=SQL, such as 'customer=coalesce(userId, anonymousId)'. May be repeated."""
    where: str | None = Field(None, min_length=1)
    """Keep only the records for which this SQL is true, such as "event = 'Order Completed'"."""
    item_map: Annotated[ItemMap | None, BeforeValidator(_item_map)] = None
    """A CSV file of two columns. Each item in the first becomes the second, such as its name or category."""
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    """The encoding of files, such as cp1252. Default: UTF-8, or what a byte-order mark says."""
    columns: Annotated[tuple[str, ...] | None, BeforeValidator(_column_names)] = None
    """Names for the columns of a file that has no header, with commas between."""
    fill_down: bool = Field(False, exclude_if=_is_unset)
    """In a file, an empty customer or time repeats the row above."""

    @model_validator(mode="after")
    def _fits_a_tick(self) -> Self:
        if sum(map(len, self.define)) + len(self.where or "") > MAX_SQL_LENGTH:
            raise ValueError(
                f"--define and --where are over {MAX_SQL_LENGTH:,} characters; put long tables in --item-map"
            )
        return self

    def fingerprint(self) -> str:
        """A short digest of all that decides how a message is read. A setting at its default adds nothing."""
        chosen = {
            name: value.digest if isinstance(value, ItemMap) else value
            for name, setting in Fields.model_fields.items()
            if name not in FILES_ONLY and (value := getattr(self, name)) != setting.default
        }
        return digest(json.dumps(chosen, sort_keys=True).encode())


class Registry(Group):
    """Where the schemas of Avro, Protobuf and JSON Schema messages are."""

    schema_registry: Annotated[str, AfterValidator(_registry_url)] | None = None
    """The URL of a Schema Registry, for Avro, Protobuf and JSON Schema messages in Confluent's framing."""
    schema_registry_username: str | None = None
    """The registry's user or API key, for basic authentication."""
    schema_registry_password: SecretStr | None = None
    """That user's password."""
    schema_registry_password_file: FilePath | None = None
    """A file that holds that password."""
    schema_registry_ca: FilePath | None = None
    """A PEM file of the authorities to trust for the registry, in place of the system's."""
    schema_registry_cert: FilePath | None = None
    """A PEM client certificate for the registry, for mutual TLS."""
    schema_registry_key: FilePath | None = None
    """That certificate's PEM key, if it is in a file of its own."""

    @model_validator(mode="after")
    def _registry_complete(self) -> Self:
        has_password = bool(self.schema_registry_password or self.schema_registry_password_file)
        if has_password != bool(self.schema_registry_username):
            raise ValueError(
                "the registry's basic authentication needs --schema-registry-username, and "
                "SEQTIDE_SCHEMA_REGISTRY_PASSWORD or --schema-registry-password-file"
            )
        if self.schema_registry_key and not self.schema_registry_cert:
            raise ValueError("--schema-registry-key needs --schema-registry-cert")
        has_tls_files = self.schema_registry_ca or self.schema_registry_cert
        if has_tls_files and (self.schema_registry or "").startswith("http:"):
            raise ValueError("--schema-registry-ca and --schema-registry-cert need an https:// URL")
        return self
