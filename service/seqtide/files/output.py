"""Ticks and tables to a file. Ticks become JSON Lines as they are published, or a row for each pattern."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import polars as pl
from msgspec import json

from seqtide.errors import InputError
from seqtide.files.pieces import chunks
from seqtide.patterns import Pattern, Tick, Tracked

_JSON_LINES = (".jsonl", ".ndjson")
_TICK_COLUMNS: dict[str, Any] = {
    "segment": pl.String,
    "start": pl.Datetime("us", "UTC"),
    "end": pl.Datetime("us", "UTC"),
    "customers": pl.Int64,
    "transactions": pl.Int64,
    "complete": pl.Boolean,
    "exact_above": pl.Int64,
    "note": pl.String,
}
_COLUMNS: dict[str, Any] = _TICK_COLUMNS | {
    "rank": pl.Int64,
    "support": pl.Int64,
    "pattern": pl.String,
    "steps": pl.List(pl.List(pl.String)),
    "id": pl.String,
    "funnel": pl.List(pl.Int64),
    "share": pl.Float64,
    "confidence": pl.Float64,
    "lift": pl.Float64,
    "new": pl.Boolean,
    "previous_rank": pl.Int64,
    "previous_support": pl.Int64,
    "observed": pl.Int64,
    "expected": pl.Float64,
    "ratio": pl.Float64,
    "score": pl.Float64,
    "tracked": pl.Boolean,
    "name": pl.String,
    "query": pl.String,
}


def write_ticks(ticks: Iterable[Tick], path: Path) -> None:
    """Write `ticks` in the format that the suffix of `path` names, replacing the file only on success.

    Raises InputError for an unknown suffix or a path that cannot be written, before it takes a tick.
    """
    _write(_encoded(ticks, _suffix(path)), path)


def write_table(table: pl.DataFrame, path: Path) -> None:
    """The same for any table."""
    _write([table_bytes(table, _suffix(path))], path)


def ticks_frame(ticks: Iterable[Tick]) -> pl.DataFrame:
    """A row for each listed or tracked pattern, and one with no pattern for a tick that lists none."""
    return pl.concat([pl.DataFrame(schema=_COLUMNS), *_frames(ticks)])


def table_bytes(table: pl.DataFrame, suffix: str) -> bytes:
    """`table` as a .parquet, .csv or .jsonl file. No cell of a CSV file is a formula to a spreadsheet."""
    if suffix == ".parquet":
        table.write_parquet(data := io.BytesIO())
        return data.getvalue()
    if suffix == ".csv":
        # Without a byte-order mark, Excel does not take the text for UTF-8.
        return _as_cells(table).write_csv(include_bom=True).encode()
    return table.with_columns(_spelled_times()).write_ndjson().encode()


def _suffix(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in (".csv", ".parquet", *_JSON_LINES):
        raise InputError(f"--output {path} must end in .csv, .parquet or .jsonl")
    return suffix


def _write(parts: Iterable[bytes], path: Path) -> None:
    target = path.resolve()
    draft = target.with_name(f".seqtide-{os.getpid()}.part")
    with _writing(path):
        if target.exists():
            target.open("ab").close()
        file = draft.open("wb")
    try:
        for data in parts:
            with _writing(path):
                file.write(data)
        with _writing(path):
            file.close()
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
        with suppress(OSError):
            file.close()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another --output") from None


def _encoded(ticks: Iterable[Tick], suffix: str) -> Iterator[bytes]:
    if suffix in _JSON_LINES:
        yield from (f"{tick.to_json()}\n".encode() for tick in ticks)
    elif suffix == ".csv":
        yield table_bytes(pl.DataFrame(schema=_COLUMNS), suffix)
        yield from (_as_cells(frame).write_csv(include_header=False).encode() for frame in _frames(ticks))
    else:
        yield table_bytes(ticks_frame(ticks), suffix)


def _frames(ticks: Iterable[Tick]) -> Iterator[pl.DataFrame]:
    ratio = (pl.col("observed") / pl.col("expected").replace(0, None)).round(6)
    return (pl.DataFrame(rows, _COLUMNS).with_columns(ratio=ratio) for rows in chunks(_rows(ticks)))


def _rows(ticks: Iterable[Tick]) -> Iterator[dict[str, Any]]:
    of_listed, of_tracked = ([field.name for field in fields(kind)] for kind in (Pattern, Tracked))
    for tick in ticks:
        shared = {name: getattr(tick, name) for name in (*_TICK_COLUMNS, "name")}
        shared["query"] = tick.query and tick.query.model_dump_json(exclude_none=True)
        if not tick.patterns:
            yield shared
        for pattern in (*tick.patterns, *(tick.tracked or ())):
            tracked = isinstance(pattern, Tracked)
            own = {name: getattr(pattern, name) for name in (of_tracked if tracked else of_listed)}
            yield shared | own | {"pattern": str(pattern), "tracked": tracked}


def _as_cells(table: pl.DataFrame) -> pl.DataFrame:
    # A leading ' is doubled, so that the segments =a and '=a stay apart.
    inert = pl.col(pl.String).str.replace(r"^[\s'=+@-]", "'$0")
    lists = [_as_json(column) for column in table.iter_columns() if column.dtype == pl.List]
    return table.with_columns(inert, _spelled_times(), *lists)


def _as_json(lists: pl.Series) -> pl.Series:
    spelled = [None if value is None else json.encode(value).decode() for value in lists.to_list()]
    return pl.Series(lists.name, spelled, pl.String)


def _spelled_times() -> pl.Expr:
    """As in a tick, with microseconds only where there are any."""
    spelled = pl.col(pl.Datetime("us", "UTC")).dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ")
    return spelled.str.replace(".000000Z", "Z", literal=True)
