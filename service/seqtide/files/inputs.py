"""Tells the format of each input of a source."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain, islice
from os import PathLike, fspath
from typing import Any, NamedTuple, TypeAlias

from seqtide.errors import InputError
from seqtide.files.delimited import Delimited
from seqtide.files.frames import DataFrame, Frame, Parquet, is_frame
from seqtide.files.jsontext import Json, looks_like_json
from seqtide.files.layouts import refuse_other_bytes, refuse_other_text
from seqtide.files.objects import Objects
from seqtide.files.pieces import Format
from seqtide.files.spmf import Spmf, looks_like_spmf
from seqtide.files.streams import Stream, opened
from seqtide.files.workbooks import Workbook
from seqtide.files.xes import Xes, looks_like_xes

Source: TypeAlias = str | PathLike[str] | Frame | Iterable[Any]
"""A path, "-" for standard input, several paths, a pandas, polars or Arrow frame, or events.

An event is a mapping or a (customer, time, items) tuple. With a segment field, the segment comes fourth.
"""


class Input(NamedTuple):
    name: str
    format: AbstractContextManager[Format]
    """Entering it opens the file."""
    inspection: str | None = None
    """The command that shows its fields."""


def inputs(source: Any, encoding: str | None, tuple_paths: Mapping[str, str]) -> Iterator[Input]:
    """`tuple_paths` says which field each part of a tuple is."""
    if is_frame(source):
        yield Input("the frame", nullcontext(DataFrame(source)))
        return
    if isinstance(source, str | PathLike):
        source = [source]
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise InputError(f"cannot read a {type(source).__name__}; give a path, a data frame or events")
    rest = iter(source)
    first = list(islice(rest, 1))
    if not (first and isinstance(first[0], str | PathLike)):
        yield Input("the events", nullcontext(Objects(chain(first, rest), tuple_paths)))
        return
    for path in map(fspath, chain(first, rest)):
        name = "standard input" if path == "-" else path
        yield Input(name, open_file(path, encoding), f"seqtide inspect {shlex.quote(path)}")


@contextmanager
def open_file(path: str, encoding: str | None) -> Iterator[Format]:
    with opened(path, encoding) as stream:
        yield _format_of(stream)


def _format_of(stream: Stream) -> Format:
    """What a file holds counts for more than what it is called."""
    refuse_other_bytes(stream)
    if stream.head.startswith(b"PK\x03\x04"):
        return Workbook(stream)
    if stream.head.startswith(b"PAR1\x15") or (stream.head and stream.suffix == ".parquet"):
        return Parquet(stream)
    if not stream.opening.strip():
        return Json(stream)  # Of all formats, this one has no header to miss.
    if looks_like_xes(stream.opening):
        return Xes(stream)
    if looks_like_spmf(stream.opening) or stream.suffix == ".spmf":
        return Spmf(stream)
    if looks_like_json(stream.opening):
        return Json(stream)
    refuse_other_text(stream)
    return Json(stream) if stream.suffix in (".json", ".jsonl", ".ndjson") else Delimited(stream)
