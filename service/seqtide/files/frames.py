"""Tables whose columns have types: Parquet, and pandas, polars and Arrow frames."""

import sys
from collections.abc import Iterator
from typing import Any, Protocol, TypeAlias

import polars as pl

from seqtide.decoding.schema import Schema
from seqtide.errors import InputError
from seqtide.files.documents import read_objects
from seqtide.files.rows import Places, Rows
from seqtide.files.tables import find_columns, table_rows


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Frame: TypeAlias = ArrowStream | pl.LazyFrame


def is_frame(source: object) -> bool:
    is_column = hasattr(source, "dtype")
    return isinstance(source, pl.LazyFrame) or (hasattr(source, "__arrow_c_stream__") and not is_column)


def read_parquet(data: bytes, schema: Schema) -> Rows:
    try:
        return _read(pl.scan_parquet(data), schema)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError("this is not a readable Parquet file; write or copy it again") from None


def read_frame(frame: Any, schema: Schema) -> Rows:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(frame, pandas.DataFrame):
        return _read_pandas(frame, schema)
    return _read(frame if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame).lazy(), schema)


def _read_pandas(frame: Any, schema: Schema) -> Rows:
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])
    if not frame.columns.is_unique:
        find_columns(list(map(str, frame.columns)), schema)
    try:
        table = pl.from_pandas(frame)
    except (ImportError, TypeError, ValueError, NotImplementedError, OverflowError):
        # pandas lets a column mix numbers and text, and needs pyarrow to hand over any text.
        return read_objects(frame.rename(columns=str).to_dict("records"), schema)
    return _read(table.lazy(), schema)


def _read(frame: pl.LazyFrame, schema: Schema) -> Rows:
    leaves: dict[str, pl.Expr] = {}
    for position, (name, kind) in enumerate(frame.collect_schema().items()):
        leaves.update(_leaves(name, kind, pl.nth(position)))
    paths = list(leaves)
    wanted = (leaves[paths[position]] for position in find_columns(paths, schema))
    return table_rows(
        frame.select(map(pl.Expr.alias, wanted, schema.roles)).collect(), paths, schema, Places()
    )


def _leaves(path: str, kind: object, column: pl.Expr) -> Iterator[tuple[str, pl.Expr]]:
    """The dotted path of each value inside a column."""
    if not isinstance(kind, pl.Struct):
        yield path, column
        return
    for inner in kind.fields:
        yield from _leaves(f"{path}.{inner.name}", inner.dtype, column.struct.field(inner.name))
