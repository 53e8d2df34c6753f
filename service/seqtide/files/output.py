"""Ticks to a file: JSON Lines as they are published, or a table with a row for each pattern."""

import io
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl

from seqtide.errors import InputError
from seqtide.files.cells import chunks
from seqtide.patterns import Tick
from seqtide.units import iso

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
_PATTERN_COLUMNS: dict[str, Any] = {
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
}
_COLUMNS = _TICK_COLUMNS | _PATTERN_COLUMNS
_LISTS = ("steps", "funnel")


def write_ticks(ticks: Iterable[Tick], path: Path) -> None:
    """Write `ticks` in the format that the suffix of `path` names, replacing the file only on success.

    Raises InputError for an unknown suffix or a path that cannot be written, before it takes a tick.
    """
    encode = _FORMATS.get(path.suffix.lower())
    if encode is None:
        raise InputError(f"--output {path} must end in .csv, .parquet or .jsonl")
    target = path.resolve()
    draft = target.with_name(f".seqtide-{os.getpid()}.part")
    with _writing(path):
        if target.exists():
            target.open("ab").close()
        file = draft.open("wb")
    try:
        for data in encode(ticks):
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


def _rows(ticks: Iterable[Tick]) -> Iterator[dict[str, Any]]:
    """A row for each pattern, and one with no pattern for a tick that has none."""
    for tick in ticks:
        shared = {name: getattr(tick, name) for name in _TICK_COLUMNS}
        if not tick.patterns:
            yield shared
        for pattern in tick.patterns:
            yield shared | {
                name: str(pattern) if name == "pattern" else getattr(pattern, name)
                for name in _PATTERN_COLUMNS
            }


def _json_lines(ticks: Iterable[Tick]) -> Iterator[bytes]:
    return (f"{tick.to_json()}\n".encode() for tick in ticks)


def _parquet(ticks: Iterable[Tick]) -> Iterator[bytes]:
    frames = [pl.DataFrame(rows, _COLUMNS) for rows in chunks(_rows(ticks))]
    pl.concat([pl.DataFrame(schema=_COLUMNS), *frames]).write_parquet(data := io.BytesIO())
    yield data.getvalue()


def _csv(ticks: Iterable[Tick]) -> Iterator[bytes]:
    # Without a byte-order mark, Excel does not take the text for UTF-8.
    yield (",".join(_COLUMNS) + "\n").encode("utf-8-sig")
    for rows in chunks(_rows(ticks)):
        for row in rows:
            row.update(start=iso(row["start"]), end=iso(row["end"]))
            row.update({name: json.dumps(row[name], ensure_ascii=False) for name in _LISTS if row.get(name)})
        table = pl.DataFrame(rows, _COLUMNS | dict.fromkeys(("start", "end", *_LISTS), pl.String))
        # A leading ' is doubled, so that the segments =a and '=a stay apart.
        inert = pl.col("segment", "note", "pattern").str.replace(r"^[\s'=+@-]", "'$0")
        yield table.with_columns(inert).write_csv(include_header=False).encode()


_FORMATS: dict[str, Callable[[Iterable[Tick]], Iterator[bytes]]] = {
    ".csv": _csv,
    ".parquet": _parquet,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
}
