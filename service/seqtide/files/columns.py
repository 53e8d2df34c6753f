"""What the readers of names, lists and times share."""

from collections.abc import Callable
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

Number = TypeVar("Number", bound=np.generic)
Codes = NDArray[np.int32]
Refuse = Callable[[NDArray[np.integer], object], None]
"""Takes rows that cannot be read, and what is wrong with the first. Raises InputError, or drops them."""

NULL_MARKS = [
    "NULL",
    "null",
    r"\N",
    "NaN",
    "<NA>",
    "#N/A",
    "#NULL!",
    "#REF!",
    "#VALUE!",
    "#NAME?",
    "#DIV/0!",
    "#NUM!",
]
"""What databases, data frames and spreadsheets write for a missing value, and nobody means as a name."""
NUMBER_GAPS = [*NULL_MARKS, "NA", "N/A", "n/a", "nan", "NaT", "None"]
"""What they write for a missing number or time. The further ones may be names."""


class BadRow(Exception):
    """A value that stops the reading of a column."""

    def __init__(self, row: int, problem: object) -> None:
        super().__init__(problem)
        self.row = row


class Growing(Generic[Number]):
    """An array that grows in place, where joining its parts would need the memory twice."""

    def __init__(self, kind: type[Number]) -> None:
        self._kind, self._bytes = kind, bytearray()

    def __len__(self) -> int:
        return len(self._bytes) // np.dtype(self._kind).itemsize

    def extend(self, values: NDArray[np.generic]) -> None:
        self._bytes += np.ascontiguousarray(values, self._kind).data

    def array(self) -> NDArray[Number]:
        """The values. There can be no more after this."""
        return np.frombuffer(self._bytes, self._kind)


class Dictionary:
    """Numbers texts that come in parts, in the order in which they first appear."""

    def __init__(self) -> None:
        self._count = 0

    @cached_property
    def _holder(self) -> pl.Series:
        """Polars forgets the categories when no column is left that uses them."""
        return pl.Series(dtype=pl.Categorical(pl.Categories.random()))

    def codes(self, texts: pl.Series) -> Codes:
        """The number of each text; -1 for null."""
        column = texts.cast(self._holder.dtype).to_physical().cast(pl.Int32)
        codes = (column.fill_null(-1) if column.has_nulls() else column).to_numpy()
        self._count = max(self._count, int(codes.max(initial=-1)) + 1)
        return codes

    def texts(self) -> pl.Series:
        codes = pl.Series(np.arange(self._count, dtype=np.uint32))
        return codes.cat.to(self._holder.dtype).cast(pl.String)


def encode(texts: pl.Series) -> tuple[pl.Series, Codes]:
    """The distinct texts, and each row's position among them; -1 for null."""
    dictionary = Dictionary()
    codes = dictionary.codes(texts)
    return dictionary.texts(), codes


def first_row(mask: pl.Series) -> int:
    return int(mask.arg_true()[0])


def is_missing(column: pl.Series) -> NDArray[np.bool_]:
    """Null, NaN and empty text are missing."""
    if column.dtype == pl.String:
        is_empty = column == ""
        return (is_empty.fill_null(True) if is_empty.has_nulls() else is_empty).to_numpy()
    if column.dtype.is_float():
        column = column.fill_nan(None)
    return column.is_null().to_numpy() if column.has_nulls() else np.zeros(len(column), bool)


def sums(values: NDArray[np.generic], size: NDArray[np.int32]) -> NDArray[np.int32]:
    """The sum of each run of `values`, where the runs have the lengths `size`."""
    totals = np.concatenate([[0], np.cumsum(values)])[np.cumsum(size)]
    return np.diff(totals, prepend=0).astype(np.int32)
