"""A client for the part of Confluent's Schema Registry API that reading needs."""

import ssl
from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote as quote_url
from uuid import UUID

import msgspec

from seqtide.errors import InputError, SeqtideError
from seqtide.settings.fields import Registry

if TYPE_CHECKING:  # Files do without it, and it is slow to import.
    import aiohttp

SchemaId = int | UUID
_TIMEOUT_SECONDS = 10
_CONNECTIONS = 8
_NO_SUCH_SCHEMA = {40401, 40402, 40403}
"""The registry's own codes for a missing subject, version and schema. A bare 404 means a wrong URL."""


class RegistryUnavailable(SeqtideError):
    """A schema is needed and cannot be had now. The records are not at fault, so wait and ask again."""


class _NoSuchPath(RegistryUnavailable):
    pass


class Reference(msgspec.Struct, frozen=True):
    name: str
    subject: str
    version: int


class Stored(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str | None = None
    references: list[Reference] | None = None


class _Refusal(msgspec.Struct):
    error_code: int


class Schema(NamedTuple):
    kind: str
    """AVRO, PROTOBUF or JSON."""
    text: str
    references: dict[str, str]
    """The text of all that it refers to, by name, each after those that it refers to itself."""


class NoSuchSchema(Exception):
    """The registry answered that it does not have it."""


class Client:
    """Raises InputError for files of credentials that cannot be used."""

    def __init__(self, settings: Registry) -> None:
        self.url = settings.schema_registry or ""
        self._user, self._password = settings.schema_registry_username, ""
        try:
            if settings.schema_registry_password:
                self._password = settings.schema_registry_password.get_secret_value()
            elif settings.schema_registry_password_file:
                self._password = settings.schema_registry_password_file.read_text("utf-8-sig").strip()
            self._tls = ssl.create_default_context(cafile=settings.schema_registry_ca)
            if settings.schema_registry_cert:
                self._tls.load_cert_chain(settings.schema_registry_cert, settings.schema_registry_key, "")
        except (OSError, ValueError) as error:
            raise InputError(f"a file of the --schema-registry settings cannot be used: {error}") from None

    @asynccontextmanager
    async def connect(self) -> AsyncIterator["Session"]:
        import aiohttp

        headers = {"Accept": "application/vnd.schemaregistry.v1+json, application/json"}
        if self._user:
            headers["Authorization"] = (
                "Basic " + b64encode(f"{self._user}:{self._password}".encode()).decode()
            )
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._tls, limit=_CONNECTIONS),
            headers=headers,
            timeout=aiohttp.ClientTimeout(total=_TIMEOUT_SECONDS),
        ) as http:
            yield Session(self.url, http)


class Session:
    def __init__(self, url: str, http: "aiohttp.ClientSession") -> None:
        self._url, self._http = url, http

    async def schema(self, schema_id: SchemaId) -> Schema:
        """Raises NoSuchSchema or RegistryUnavailable."""
        stored = await (
            self._by_guid(schema_id) if isinstance(schema_id, UUID) else self._get(f"schemas/ids/{schema_id}")
        )
        kind, references = stored.schema_type or "AVRO", dict[str, str]()
        if kind != "JSON":  # whose messages are read without their schema
            await self._follow(stored, references, set())
        return Schema(kind, stored.schema, references)

    async def _by_guid(self, guid: UUID) -> Stored:
        path = f"schemas/guids/{guid}"
        try:
            return await self._get(path)
        except _NoSuchPath:
            # Either the URL is wrong, which this raises, or the registry is too old to have given out a GUID.
            with suppress(NoSuchSchema):
                await self._get("schemas/ids/1")
            raise NoSuchSchema(path) from None

    async def _follow(self, stored: Stored, references: dict[str, str], seen: set[str]) -> None:
        for reference in stored.references or ():
            if reference.name not in seen:
                seen.add(reference.name)
                subject = quote_url(reference.subject, safe="")
                inner = await self._get(f"subjects/{subject}/versions/{reference.version}?deleted=true")
                await self._follow(inner, references, seen)
                references[reference.name] = inner.schema

    async def _get(self, path: str) -> Stored:
        import aiohttp

        try:
            async with self._http.get(f"{self._url}/{path}") as response:
                status, body = response.status, await response.read()
        except aiohttp.ClientConnectorCertificateError as error:
            problem = f"has a certificate that is not trusted ({error.certificate_error})"
            raise self._unavailable(f"{problem}; set --schema-registry-ca") from None
        except (aiohttp.ClientError, OSError) as error:
            reason = str(error) or f"no answer in {_TIMEOUT_SECONDS} s"
            raise self._unavailable(f"cannot be reached ({reason})") from None
        with suppress(msgspec.DecodeError):
            if status == HTTPStatus.OK:
                return msgspec.json.decode(body, type=Stored)
            error_code = msgspec.json.decode(body, type=_Refusal).error_code
            if status == HTTPStatus.NOT_FOUND and error_code in _NO_SUCH_SCHEMA:
                raise NoSuchSchema(path.partition("?")[0])
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise self._unavailable(
                f"refuses /{path} with status {status}; check --schema-registry-username, its password and rights"
            )
        if status in (HTTPStatus.OK, HTTPStatus.NOT_FOUND):
            problem = f"does not answer /{path} as a registry would; check --schema-registry"
            raise _NoSuchPath(*self._unavailable(problem).args)
        raise self._unavailable(f"answers /{path} with status {status}")

    def _unavailable(self, problem: str) -> RegistryUnavailable:
        return RegistryUnavailable(f"the Schema Registry at {self._url} {problem}")
