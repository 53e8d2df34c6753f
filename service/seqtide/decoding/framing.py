"""Tells the format of each message from Confluent's framing, and keeps a reader for each schema.

A frame is a zero byte and a schema's id in four, or a one and its GUID in sixteen. It starts the value, or
stands in a header. A message with no frame is JSON.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter, itemgetter
from typing import Any
from uuid import UUID

from seqtide.decoding.formats import Format, Records, from_documents
from seqtide.decoding.formats.json import Json
from seqtide.decoding.limits import MAX_MESSAGE_BYTES
from seqtide.decoding.registry import Client, NoSuchSchema, RegistryUnavailable, Schema, SchemaId, Session
from seqtide.decoding.rejections import BadEvent, Reason
from seqtide.settings.fields import Registry

SCHEMA_HEADER = "__value_schema_id"
_ID_FRAME_BYTES = 5
_FRAME_BYTES = {b"\x00": _ID_FRAME_BYTES, b"\x01": 17}
_ASKED_AT_ONCE = 8
_REPLICA_LAG_SECONDS = 1
"""A registry's replica may learn of a schema a moment after the producer did."""
_REMEMBERED_UNKNOWN = 10_000


class Formats:
    def __init__(self, json: Json, paths: Sequence[str], registry: Registry | None) -> None:
        self._json, self._paths = json, paths
        self._client = Client(registry) if registry and registry.schema_registry else None
        self._known: dict[bytes, Format] = {}
        self._unknown: dict[bytes, Format] = {}
        """Asked for again with each batch that has them, since an id may be given out later."""

    def messages(self, records: Sequence[Any]) -> list[Any]:
        """The value of each record, after the frame in its header if it has one."""
        values = list(map(attrgetter("value"), records))
        if self._client is None or not any(map(attrgetter("headers"), records)):
            return values
        frames = (dict(record.headers).get(SCHEMA_HEADER) for record in records)
        return [
            frame + value if _frame(frame) and value is not None else value
            for frame, value in zip(frames, values, strict=True)
        ]

    async def prepare(self, records: Sequence[Any]) -> None:
        if self._client is None:
            return
        wanted = _frames(self.messages(records)) - self._known.keys() - {b""}
        if not wanted:
            return
        if len(self._unknown) > _REMEMBERED_UNKNOWN:
            self._unknown = {frame: self._unknown[frame] for frame in wanted & self._unknown.keys()}
        async with self._client.connect() as session:
            unknown = await self._learn(session, sorted(wanted))
            if surprises := sorted(unknown.keys() - self._unknown.keys()):
                await asyncio.sleep(_REPLICA_LAG_SECONDS)
                await self._learn(session, surprises)
        self._unknown |= unknown

    def common(self, messages: Sequence[Any]) -> Format | None:
        """The format of all of `messages`, if they have one."""
        if self._client is None or not messages:
            return self._json
        frames = _frames(messages)
        return self._by_frame(frames.pop()) if len(frames) == 1 else None

    def of(self, message: bytes | None) -> Format:
        return self._by_frame(_frame(message) if self._client else b"")

    def _by_frame(self, frame: bytes) -> Format:
        return (self._known.get(frame) or self._unknown[frame]) if frame else self._json

    async def _learn(self, session: Session, frames: list[bytes]) -> dict[bytes, Format]:
        """Add the formats of `frames` to those known, and return what stands for those that have no schema."""
        unknown: dict[bytes, Format] = {}
        for first in range(0, len(frames), _ASKED_AT_ONCE):
            asked = frames[first : first + _ASKED_AT_ONCE]
            answers = await asyncio.gather(*(session.schema(_id(f)) for f in asked), return_exceptions=True)
            for frame, answer in zip(asked, answers, strict=True):
                if isinstance(answer, NoSuchSchema):
                    unknown[frame] = self._refusing(f"the registry has no {answer}")
                elif isinstance(answer, BaseException):
                    raise answer
                else:
                    self._known[frame] = await asyncio.to_thread(self._build, frame, answer)
        return unknown

    def _build(self, frame: bytes, schema: Schema) -> Format:
        try:
            if schema.kind == "AVRO":
                from seqtide.decoding.formats import avro

                return avro.reader(schema, self._paths, len(frame))
            if schema.kind == "PROTOBUF":
                from seqtide.decoding.formats.protobuf import Protobuf

                return Protobuf(schema, self._paths, len(frame))
        except ImportError:
            extra = schema.kind.lower()
            raise RegistryUnavailable(
                f"schema {_id(frame)} is {extra.title()}, which needs the extra `{extra}`: "
                f"run pip install '.[{extra}]' in seqtide's clone"
            ) from None
        except OSError as error:
            raise RegistryUnavailable(f"schema {_id(frame)} cannot be compiled now ({error})") from None
        except ValueError as error:
            return self._refusing(f"schema {_id(frame)} cannot be used: {str(error)[:200]!r}")
        if schema.kind == "JSON":
            return _JsonSchema(self._json, len(frame))
        return self._refusing(f"schema {_id(frame)} is of the unknown type {schema.kind[:40]!r}")

    def _refusing(self, problem: str) -> Format:
        return _Refusing(BadEvent(Reason.UNKNOWN_SCHEMA, problem), self._paths)


class _JsonSchema:
    """JSON after a frame. It is the producer that checks it against the schema."""

    def __init__(self, json: Json, frame_bytes: int) -> None:
        self._json, self._payload = json, itemgetter(slice(frame_bytes, None))

    def read(self, messages: Sequence[Any]) -> Records:
        return self._json.read(list(map(self._payload, messages)))


class _Refusing:
    def __init__(self, reason: BadEvent, paths: Sequence[str]) -> None:
        self._reason, self._paths = reason, paths

    def read(self, messages: Sequence[Any]) -> Records:
        return from_documents([self._reason] * len(messages), self._paths)


def _frames(messages: Sequence[Any]) -> set[bytes]:
    with suppress(TypeError):  # for a tombstone
        starts = set(map(itemgetter(slice(_ID_FRAME_BYTES)), messages))
        has_guids = any(start.startswith(b"\x01") for start in starts)
        if not has_guids and max(map(len, messages), default=0) <= MAX_MESSAGE_BYTES:
            return set(map(_frame, starts))
    return set(map(_frame, messages))


def _frame(message: bytes | None) -> bytes:
    """Empty for what the JSON reader takes, which also refuses tombstones and messages that are too large."""
    if not message:
        return b""
    size = _FRAME_BYTES.get(message[:1], 0)
    return message[:size] if size <= len(message) <= MAX_MESSAGE_BYTES else b""


def _id(frame: bytes) -> SchemaId:
    return int.from_bytes(frame[1:], signed=True) if len(frame) == _ID_FRAME_BYTES else UUID(bytes=frame[1:])
