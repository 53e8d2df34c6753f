"""Avro messages.

fastavro reads any schema, a message at a time. polars reads a whole batch ten times as fast, but knows only some
schemas. The schema alone decides between them, since they differ in what damage they notice, and a message must
be read alike beside any neighbours.
"""

import io
import json
import secrets
from collections.abc import Container, Sequence
from typing import Any

import fastavro
import numpy as np
import polars as pl
from fastavro.schema import SchemaParseException, UnknownType

from seqtide.decoding.formats import Records, from_documents, not_an_object
from seqtide.decoding.formats.avrotypes import Unsupported, for_polars, with_own_types
from seqtide.decoding.paths import Column, descend, fold, match, pluck
from seqtide.decoding.registry import Schema
from seqtide.decoding.rejections import BadEvent, Reason

_FASTAVRO_ERRORS = (EOFError, LookupError, ValueError, TypeError, OverflowError, RecursionError, MemoryError)
_PADDING = bytes(2**13)
"""polars prints a panic for a length that runs past the block's end. No length of one or two bytes runs past this."""


def reader(schema: Schema, paths: Sequence[str], frame_bytes: int) -> "Avro":
    """Raises ValueError for a schema that is not valid."""
    named: dict[str, Any] = {}
    try:
        for text in schema.references.values():
            fastavro.parse_schema(with_own_types(json.loads(text)), named)
        parsed = fastavro.parse_schema(with_own_types(json.loads(schema.text)), named)
    except (
        SchemaParseException,
        UnknownType,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from None
    try:
        return ColumnarAvro(parsed, named, paths, frame_bytes)
    except Unsupported:
        return Avro(parsed, paths, frame_bytes)


class Avro:
    def __init__(self, parsed: Any, paths: Sequence[str], frame_bytes: int) -> None:
        self._schema, self._paths, self._frame_bytes = parsed, paths, frame_bytes

    def read(self, messages: Sequence[bytes]) -> Records:
        return from_documents(list(map(self._document, messages)), self._paths)

    def _document(self, message: bytes) -> object:
        """A BadEvent for one that cannot be read."""
        stream = io.BytesIO(message)
        stream.seek(self._frame_bytes)
        try:
            document = fastavro.schemaless_reader(stream, self._schema)
        except _FASTAVRO_ERRORS:
            return _misfit()
        return document if stream.tell() == len(message) else _misfit()


class ColumnarAvro(Avro):
    """Raises Unsupported for a schema that polars cannot read.

    The messages are laid end to end as one block of an Avro file. One that is too short or too long would shift
    the others, so each is followed by a random number, which must come out as its record's last field.
    """

    def __init__(self, parsed: Any, named: dict[str, Any], paths: Sequence[str], frame_bytes: int) -> None:
        super().__init__(parsed, paths, frame_bytes)
        self._fields = for_polars(parsed, named)
        types = [
            {"type": "fixed", "name": "frame", "size": frame_bytes},
            *(f.plain for f in self._fields),
            "long",
        ]
        fields = [{"name": f"f{number}", "type": kind} for number, kind in enumerate(types)]
        self._sync, self._mark = secrets.token_bytes(16), secrets.randbits(62)
        header = io.BytesIO()
        fastavro.writer(
            header, {"type": "record", "name": "message", "fields": fields}, [], sync_marker=self._sync
        )
        self._header, self._separator = header.getvalue(), _long(self._mark)
        heads = {fold(path.partition(".")[0]) for path in paths}
        self._wanted = [number for number, field in enumerate(self._fields) if fold(field.name) in heads]

    def read(self, messages: Sequence[bytes]) -> Records:
        values: dict[str, Column] = {self._fields[number].name: [] for number in self._wanted}
        failures: dict[int, BadEvent] = {}
        table = self._table(messages)
        if table is None:
            table, fitting = self._salvage(messages)
            failures = dict.fromkeys(set(range(len(messages))).difference(fitting), _misfit())
        for number in self._wanted if len(table) else ():
            field, column = self._fields[number], table.to_series(number + 1).to_list()
            values[field.name] = list(map(field.restore, column)) if field.restore else column
        if failures:
            values = {name: _with_gaps(column, failures, len(messages)) for name, column in values.items()}
        columns = {path: _select(values, path, len(messages)) for path in self._paths}
        return Records(len(messages), columns, failures, lambda row: self._whole(messages[row]))

    def _salvage(self, messages: Sequence[bytes]) -> tuple[pl.DataFrame, list[int]]:
        """The table of those messages that fit, in their order, and their rows."""
        # fastavro only points to those worth trying alone, which is quicker than halving down to each.
        is_suspect = [isinstance(self._document(message), BadEvent) for message in messages]
        pending = [[row for row, suspect in enumerate(is_suspect) if not suspect]]
        pending += ([row] for row, suspect in enumerate(is_suspect) if suspect)
        tables, fitting = [], []
        while pending:
            rows = pending.pop()
            if rows and (table := self._table([messages[row] for row in rows])) is not None:
                tables.append(table)
                fitting += rows
            elif len(rows) > 1:
                pending += rows[len(rows) // 2 :], rows[: len(rows) // 2]
        if not tables:
            return pl.DataFrame(), []
        return pl.concat(tables)[np.argsort(fitting)], fitting

    def _table(self, messages: Sequence[bytes]) -> pl.DataFrame | None:
        block = self._separator.join([*messages, _PADDING])
        file = b"".join([self._header, _long(len(messages)), _long(len(block)), block, self._sync])
        try:
            table = pl.read_avro(io.BytesIO(file))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            return None
        return table if (table.to_series(-1) == self._mark).sum() == len(messages) else None

    def _whole(self, message: bytes) -> object:
        if not isinstance(document := self._document(message), dict):
            raise not_an_object(document)
        return document


def _select(values: dict[str, Column], path: str, height: int) -> Column:
    """What is at `path` in records whose fields are `values`. An Avro name holds no dot."""
    head, _, rest = path.partition(".")
    if not (names := match(values, head)):
        return [None] * height
    column = values[names[0]]
    return descend(column, lambda inner: pluck(inner, rest)) if rest else column


def _with_gaps(values: Column, gaps: Container[int], height: int) -> Column:
    rest = iter(values)
    return [None if row in gaps else next(rest) for row in range(height)]


def _long(number: int) -> bytes:
    stream = io.BytesIO()
    fastavro.schemaless_writer(stream, "long", number)
    return stream.getvalue()


def _misfit() -> BadEvent:
    return BadEvent(Reason.BAD_PAYLOAD, "the message is not Avro of the schema that it names")
