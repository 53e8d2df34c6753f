"""Tables whose columns have types: Parquet, and pandas, polars and Arrow frames."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, Protocol, TypeAlias

import polars as pl

from seqtide.decoding.tables import columns
from seqtide.errors import InputError
from seqtide.files.headers import Wanted
from seqtide.files.objects import Objects
from seqtide.files.pieces import Format, Piece, Places, Table
from seqtide.files.streams import Stream

_ROWS_A_PIECE = 2**18


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Frame: TypeAlias = ArrowStream | pl.LazyFrame


def is_frame(source: object) -> bool:
    is_column = hasattr(source, "dtype")
    return isinstance(source, pl.LazyFrame) or (hasattr(source, "__arrow_c_stream__") and not is_column)


class Parquet(Format):
    name = "Parquet"

    def __init__(self, stream: Stream) -> None:
        super().__init__()
        self._source = stream.path.absolute() if stream.path else stream.data.read()

    def pieces(self, wanted: Wanted) -> Iterator[Table]:
        try:
            yield from _tables(pl.scan_parquet(self._source, glob=False), wanted)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            raise InputError("this is not a readable Parquet file; write or copy it again") from None


class DataFrame(Format):
    name = "a data frame"

    def __init__(self, frame: Any) -> None:
        super().__init__()
        self._frame = frame

    def pieces(self, wanted: Wanted) -> Iterator[Piece]:
        frame, pandas = self._frame, sys.modules.get("pandas")
        if not (pandas and isinstance(frame, pandas.DataFrame)):
            return _tables(frame if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame), wanted)
        frame = frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])
        if not frame.columns.is_unique:
            wanted.positions(list(map(str, frame.columns)))
        try:
            return _tables(pl.from_pandas(frame), wanted)
        except (ImportError, TypeError, ValueError, NotImplementedError, OverflowError):
            # pandas lets a column mix numbers and text, and needs pyarrow to hand over any text.
            return Objects(frame.rename(columns=str).to_dict("records"), {}).pieces(wanted)


def _tables(frame: pl.DataFrame | pl.LazyFrame, wanted: Wanted) -> Iterator[Table]:
    found = columns(frame.collect_schema())
    header = list(found)
    chosen = [found[header[at]].alias(path) for path, at in wanted.positions(header).items()]
    selected = frame.select(chosen or pl.first())
    parts: Iterable[pl.DataFrame]
    if isinstance(selected, pl.LazyFrame):
        parts = selected.collect_batches(chunk_size=_ROWS_A_PIECE)
    else:
        parts = selected.iter_slices(_ROWS_A_PIECE)
    first = 1
    for part in parts:
        yield Table(part, Places("row", range(first, first + len(part))), header)
        first += len(part)
