"""The one reader behind `mine`, `apriori`, `send` and the Python API."""

import gzip
import re
import sys
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeAlias

from seqtide.decoding.rejections import quote
from seqtide.decoding.schema import Schema
from seqtide.decoding.times import Times
from seqtide.errors import InputError
from seqtide.events import Events, concatenate
from seqtide.files import delimited, documents, frames, spmf, workbooks
from seqtide.files.cells import lookalikes
from seqtide.files.rows import Rows, usable_events
from seqtide.settings import Fields

Source: TypeAlias = str | PathLike[str] | frames.Frame | Iterable[Any]
"""A path, "-" for standard input, several paths, a pandas, polars or Arrow frame, or events.

An event is a mapping or a (customer, time, items) tuple. With a segment field, the segment comes fourth.
"""

_OTHER_ARCHIVES = (b"\xd0\xcf\x11\xe0", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9", b"ARROW1", b"Obj\x01")


def read(source: Source, fields: Fields, report: Callable[[str], None]) -> Events:
    """The events of `source`, in its order, each with at least one item.

    Rows with no customer, time, item or segment are skipped, and `report` gets a line that counts them.
    It also hears of items that may be one, spelled in several ways.
    Raises InputError for any other bad row, and for a source with no usable row.
    """
    schema, times = Schema(fields), Times(fields)
    parts: list[Events] = []
    notices: list[str] = []
    for name, load in _inputs(source, schema, fields):
        try:
            for rows in load():
                events, found = usable_events(rows, times)
                parts.append(events)
                notices += (f"{name}: {notice}" for notice in found)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    if not any(parts):
        raise InputError(f"no usable row in {notices[0]}")
    events = concatenate(list(filter(None, parts)))
    if pairs := lookalikes(events.item_names):
        others = f", as do {len(pairs) - 1:,} more such pairs" * (len(pairs) > 1)
        notices.append(
            f"{quote(pairs[0][0])} and {quote(pairs[0][1])} count as two items{others}; "
            "they differ only in case, Unicode form, spaces or a full stop, so spell them alike if they are one"
        )
    for notice in notices:
        report(notice)
    return events


def _inputs(source: Any, schema: Schema, fields: Fields) -> Iterator[tuple[str, Callable[[], list[Rows]]]]:
    """The name of each input, and a function that loads it."""
    if frames.is_frame(source):
        yield "the frame", lambda: [frames.read_frame(source, schema)]
        return
    if isinstance(source, str | PathLike):
        source = [source]
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise InputError(f"cannot read a {type(source).__name__}; give a path, a data frame or events")
    rest = iter(source)
    first = list(islice(rest, 1))
    if not (first and isinstance(first[0], str | PathLike)):
        yield "the events", lambda: [documents.read_objects(chain(first, rest), schema)]
        return
    for path in map(fspath, chain(first, rest)):
        yield "standard input" if path == "-" else path, partial(_read_file, path, schema, fields)


def _read_file(path: str, schema: Schema, fields: Fields) -> list[Rows]:
    data = _contents(path)
    suffix = Path(path.lower().removesuffix(".gz")).suffix
    if not re.search(rb"\S", data):
        return [Rows.empty()]
    if data.startswith(_OTHER_ARCHIVES):
        raise InputError(
            "this format is not read; use CSV, JSON Lines, Parquet, xlsx or SPMF, plain or gzipped"
        )
    if suffix == ".xlsx" or data.startswith(b"PK\x03\x04"):
        return workbooks.read_xlsx(data, schema)
    if suffix == ".parquet" or data.startswith(b"PAR1\x15"):
        return [frames.read_parquet(data, schema)]
    if suffix == ".spmf" or spmf.looks_like_spmf(data):
        if schema.segment is not None:
            raise InputError("SPMF has no segments; leave out --segment-field")
        return [spmf.read_spmf(data)]
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(rb'\s*(?:(?:\[\s*)?\{\s*"|\[\s*\])', data):
        return [documents.read_json(data, fields)]
    return [delimited.read_csv(data, schema)]


def _contents(path: str) -> bytes:
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).expanduser().read_bytes()
        return (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).removeprefix(BOM_UTF8)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("the gzip data is damaged or cut short; copy the file again") from None
    except IsADirectoryError:
        raise InputError("this is a folder; name the files in it") from None
    except OSError as error:
        raise InputError(f"{error.strerror}; check the path") from None
