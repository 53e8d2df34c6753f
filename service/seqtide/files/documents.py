"""Events that come one by one: JSON Lines, a JSON array, and Python objects.

JSON goes through the decoder of Kafka messages, so a line means what it would mean on the input topic.
"""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date
from itertools import chain, islice
from typing import Any
from uuid import UUID

import msgspec
import numpy as np
import polars as pl

from seqtide.decoding.columns import CHUNK, Columns
from seqtide.decoding.messages import MessageReader, Parts
from seqtide.decoding.rejections import BadEvent, Reason
from seqtide.decoding.schema import Schema
from seqtide.errors import InputError
from seqtide.files.cells import chunks
from seqtide.files.rows import Places, Rows
from seqtide.files.tables import has_columns, missing_columns
from seqtide.files.timecolumn import is_timeless
from seqtide.settings import Fields


def read_json(data: bytes, fields: Fields) -> Rows:
    reader = MessageReader(fields)
    messages: Iterator[bytes]
    if re.match(rb"\s*\[", data):
        try:
            messages = map(bytes, msgspec.json.decode(data, type=list[msgspec.Raw]))
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"{error}; write one array of events, or one event a line") from None
        places = Places("event")
    else:
        messages = chain.from_iterable(map(bytes.splitlines, io.BytesIO(data)))
        places = Places("line")
    blank: list[int] = []
    first = b"{}"

    def read_parts() -> Iterator[Parts]:
        nonlocal first
        for number, chunk in enumerate(chunks(messages)):
            parts = reader.read(chunk)
            empty = {rejection.row for rejection in parts.rejections if not chunk[rejection.row].strip()}
            blank.extend(number * CHUNK + row for row in empty)
            first = first if number else next(filter(bytes.strip, chunk), first)
            yield parts._replace(rejections=[bad for bad in parts.rejections if bad.row not in empty])

    rows = _assemble(read_parts(), places, reader.schema)
    if len(rows.time) and _nothing_found(rows):
        _check_fields(msgspec.json.decode(first), reader.schema)
    return replace(rows, blank=np.isin(np.arange(len(rows.time)), blank))


def read_objects(events: Iterable[object], schema: Schema) -> Rows:
    """Rows from mappings, and from tuples in the order of `schema.roles`."""
    rest = (_document(event, schema) for event in events)
    first = list(islice(rest, 1))
    rows = _assemble((_parts(chunk, schema) for chunk in chunks(chain(first, rest))), Places("event"), schema)
    if first and _nothing_found(rows):
        _check_fields(first[0], schema)
    return rows


def _document(event: object, schema: Schema) -> object:
    if isinstance(event, tuple | list) and len(event) == len(schema.roles):
        event = {paths[0]: part for paths, part in zip(schema.roles.values(), event, strict=True)}
    return _plain(event)


def _plain(value: Any) -> object:
    """`value` in the types that JSON has, where it has one that fits."""
    if type(value) in (str, int, float):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(_plain, value))
    if isinstance(value, date | np.datetime64 | UUID):
        return str(value)
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return None if type(value).__name__ == "NAType" else value


def _parts(documents: list[object], schema: Schema) -> Parts:
    total = len(documents)
    segments = None if schema.segment is None else ["?"] * total
    parts = Parts(["?"] * total, [None] * total, [[]] * total, segments, [])
    for row, document in enumerate(documents):
        try:
            if isinstance(document, list):
                raise BadEvent(Reason.WRONG_TYPE, _misfit(len(document), schema))
            parts.fill(row, document, schema)
        except BadEvent as bad:
            parts.rejections.append(bad.at(row))
    return parts


def _misfit(length: int, schema: Schema) -> str:
    unless = " unless a segment field is set" * (schema.segment is None and length == 4)
    return f"a tuple of {length} is not an event, which is ({', '.join(schema.roles)}){unless}"


def _assemble(batches: Iterable[Parts], places: Places, schema: Schema) -> Rows:
    times: list[pl.Series] = []
    columns = Columns(schema.segment is not None)
    for number, parts in enumerate(batches):
        for row, reason, message in parts.rejections:
            if reason != Reason.MISSING_FIELD:
                raise places.error(number * CHUNK + row, f"{message}; correct or remove it")
        plain = set(map(type, parts.times)) <= {str, type(None)}
        times.append(pl.Series(parts.times if plain else map(_time_text, parts.times), dtype=pl.String))
        columns.add(parts)
    if not times:
        return Rows.empty()
    time = pl.concat(times, rechunk=True)
    return Rows(columns.events(np.zeros(len(time), np.int64)), time, places)


def _time_text(time: object) -> str:
    return f"{time:f}" if isinstance(time, float) else str(time)


def _nothing_found(rows: Rows) -> bool:
    return not rows.events.size.any() or bool(is_timeless(rows.time).all())


def _check_fields(document: object, schema: Schema) -> None:
    """Raise InputError, listing the fields of `document`, if a wanted one is not among them."""
    paths = list(_paths(document))
    if paths and not has_columns(paths, schema):
        raise missing_columns(paths, schema)


def _paths(document: object, prefix: str = "") -> Iterator[str]:
    if isinstance(document, dict):
        for key, value in document.items():
            yield from _paths(value, f"{prefix}{key}.")
    elif prefix:
        yield prefix[:-1]
