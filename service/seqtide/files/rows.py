"""Puts the pieces of any format through the shaping that messages go through: records become rows."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding.formats import Records
from seqtide.decoding.names import name_of
from seqtide.decoding.paths import leaves
from seqtide.decoding.reader import MessageReader
from seqtide.decoding.rejections import BadEvent, Reason, Rejection
from seqtide.decoding.shaping import ROW, Shaping
from seqtide.errors import InputError
from seqtide.files.columns import NULL_MARKS, is_missing, sums
from seqtide.files.filling import FillDown
from seqtide.files.pieces import Documents, Piece, Places, Table
from seqtide.units import SECOND

OnRefusal = Callable[[InputError, int], None]
"""Hears what is wrong with the first of some rows, and how many they are. Unless it raises, they are dropped."""
_LOOKED_AT = 100
"""How many documents of a piece show which fields there are."""


class Habits(NamedTuple):
    """What an input may have done to values in saving them as text."""

    untyped: bool = False
    """Numbers and gaps are text."""
    may_be_lists: bool = False
    """An item may be a printed list."""
    may_be_joined: bool = False
    """Nothing says whether `tea|milk` is one item."""


@dataclass(frozen=True)
class Rows:
    """The parts of some records, unread. Any may be missing."""

    places: Places
    customer: pl.Series
    time: pl.Series
    segment: pl.Series | None
    items: pl.Series
    """Those of all the rows, end to end."""
    size: NDArray[np.int32]

    def where(self, kept: NDArray[np.bool_]) -> "Rows":
        if kept.all():
            return self
        segment = None if self.segment is None else self.segment.filter(kept)
        items = self.items.filter(np.repeat(kept, self.size))
        customer, time = self.customer.filter(kept), self.time.filter(kept)
        return Rows(self.places.where(kept), customer, time, segment, items, self.size[kept])


class Shaper:
    """Shapes the pieces of one input, and notes which fields they had."""

    def __init__(self, shaping: Shaping, fill_down: bool, first_row: int, on_refusal: OnRefusal) -> None:
        self._shaping, self._on_refusal = shaping, on_refusal
        self._filler = FillDown(shaping) if fill_down else None
        self.next_row = first_row
        """The `_row` of the next record."""
        self.filtered = 0
        self.habits = Habits()
        self.fields: dict[str, None] = {}
        """The fields that were met, in order. Of documents, only as many are looked at as messages need."""
        self.filled = {ROW}
        """The wanted paths that had a value in some record."""

    def rows(self, piece: Piece) -> Rows:
        """The records that --where keeps."""
        numbers = np.arange(self.next_row, self.next_row + len(piece.places))
        self.next_row += len(numbers)
        rows = (
            self._of_table(piece, numbers) if isinstance(piece, Table) else self._of_documents(piece, numbers)
        )
        if self._shaping.direct.get("time") == [ROW]:  # Row 20,260,301 is not a date.
            return replace(rows, time=(rows.time.cast(pl.Int64) * SECOND).cast(pl.Datetime("us", "UTC")))
        return rows

    def notices(self) -> list[str]:
        return list(self._filler.notices()) if self._filler else []

    def _of_table(self, table: Table, numbers: NDArray[np.intp]) -> Rows:
        shaping, height = self._shaping, len(numbers)
        columns = {column.name: column for column in table.columns}
        if self._filler:
            columns |= self._filler.fill(columns, table.places)
        if table.untyped:
            columns = {path: _without_null_marks(cells) for path, cells in columns.items()}
        self.fields |= dict.fromkeys(table.header)
        self.filled |= {path for path in columns.keys() - self.filled if not is_missing(columns[path]).all()}
        columns[ROW] = pl.Series(numbers)
        shaped = shaping.apply(columns, height, first_failure=True)
        for row, _, problem in shaped.failures:
            raise table.places.error(row, problem)
        parts = shaped.columns | {
            role: next(columns[path] for path in paths if path in columns)
            for role, paths in shaping.direct.items()
        }
        self.filtered += int(shaped.filtered.sum())
        may_be_lists = _plain(parts["items"].clear()).dtype == pl.String and not shaping.item_separator
        is_plural_by_default = shaping.direct.get("items") == ["items", "item"] and "items" in columns
        self.habits = Habits(table.untyped, may_be_lists, may_be_lists and is_plural_by_default)
        items, size = _end_to_end(parts["items"], shaping.item_separator)
        customer, time, segment = (_plain(parts.get(role)) for role in ("customer", "time", "segment"))
        return Rows(table.places, customer, time, segment, items, size).where(~shaped.filtered)

    def _of_documents(self, documents: Documents, numbers: NDArray[np.intp]) -> Rows:
        read = self._reader.fields if documents.encoded else self._reader.document_fields
        records = read(documents.records)
        if self._filler:
            records.columns.update(self._filler.fill(records.columns, documents.places))
        self._note_fields(records)
        parts = self._reader.shape(records, {ROW: numbers})  # type: ignore[dict-item]
        self.filtered += len(parts.filtered)
        refused = [bad for bad in parts.rejections if bad.reason != Reason.MISSING_FIELD]
        self._refuse(refused, documents.places)

        described = np.zeros(records.height, bool)
        described[parts.rows] = True
        places, times = documents.places, parts.times
        if not described.all():
            places, times = places.where(described), list(compress(times, described))
        segment = None if parts.segments is None else _names(parts.segments)
        rows = Rows(places, _names(parts.customers), _times(times), segment, _names(parts.items), parts.sizes)
        return rows.where(~np.isin(parts.rows, [bad.row for bad in refused])) if refused else rows

    @cached_property
    def _reader(self) -> MessageReader:
        return MessageReader(self._shaping)

    def _note_fields(self, records: Records) -> None:
        self.filled |= {
            path for path, column in records.columns.items() if path not in self.filled and _has_value(column)
        }
        lookups = [*self._shaping.direct.values(), *([path] for path in self._shaping.inputs)]
        if any(self.filled.isdisjoint(paths) for paths in lookups):
            for row in range(min(records.height, _LOOKED_AT)):
                with suppress(BadEvent):
                    self.fields |= dict.fromkeys(path for path, _ in leaves(records.document(row)))

    def _refuse(self, rejections: Sequence[Rejection], places: Places) -> None:
        if rejections:
            row, _, message = rejections[0]
            self._on_refusal(places.error(row, f"{message}; correct or remove it"), len(rejections))


def _without_null_marks(cells: pl.Series) -> pl.Series:
    is_mark = cells.is_in(NULL_MARKS)
    return cells.set(is_mark, None) if is_mark.any() else cells


def _plain(column: Any) -> Any:
    """A column of names or times, with its categories or decimals as the text that they stand for."""
    if column is None or column.dtype not in (pl.Categorical, pl.Enum, pl.Decimal, pl.Null):
        return column
    text = column.cast(pl.String)
    return text.str.replace(r"\.0+$", "") if column.dtype == pl.Decimal else text


def _end_to_end(column: pl.Series, separator: str | None) -> tuple[pl.Series, NDArray[np.int32]]:
    """The items of all rows, less those that are missing, and how many each row has."""
    items, size = column, np.ones(len(column), np.int32)
    if column.dtype in (pl.List, pl.Array):
        items, size = _flat(column if column.dtype == pl.List else column.arr.to_list())
    items = _plain(items)
    if separator and items.dtype == pl.String:
        pieces, counts = _flat(items.str.split(separator))
        items, size = pieces.str.strip_chars(), sums(counts, size)
    if (missing := is_missing(items)).any():
        items, size = items.filter(~missing), sums(~missing, size)
    return items, size


def _flat(lists: pl.Series) -> tuple[pl.Series, NDArray[np.int32]]:
    size = lists.list.len().fill_null(0).cast(pl.Int32).to_numpy()
    return lists.explode(empty_as_null=False, keep_nulls=False), size


def _has_value(column: Iterable[object]) -> bool:
    return any(_has_value(value) if isinstance(value, list) else value not in (None, "") for value in column)


def _names(values: list[Any]) -> pl.Series:
    """Valid names, as text."""
    kinds = set(map(type, values))
    if kinds == {int}:
        values = list(map(str, values))
    elif kinds != {str}:
        values = [name_of(value, "name") for value in values]
    return pl.Series(values, dtype=pl.String)


def _times(values: list[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int}:
        with suppress(TypeError, OverflowError):
            return pl.Series(values, dtype=pl.Int64)
    return pl.Series(values if kinds <= {str} else map(_time_text, values), dtype=pl.String)


def _time_text(time: object) -> str:
    return f"{time:f}" if isinstance(time, float) else str(time)
