"""Names in a column, and the habits of programs that save names as text."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding.names import intern, is_blank, name_of
from seqtide.decoding.rejections import BadEvent

CHUNK = 20_000
"""How many rows are Python objects at one time."""
NULL_MARKS = ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "None", r"\N"]
"""What programs write for a missing number or time."""
_WHOLE = r"^-?(?:0|[1-9][0-9]*)(?:[.,]00?)?$"


class BadRow(Exception):
    """A value that stops the reading of a column."""

    def __init__(self, row: int, problem: object) -> None:
        super().__init__(problem)
        self.row = row


def chunks(values: Iterator[Any]) -> Iterator[list[Any]]:
    return iter(lambda: list(islice(values, CHUNK)), [])


def first_row(mask: pl.Series) -> int:
    return int(mask.arg_true()[0])


def encode(column: pl.Series) -> tuple[pl.Series, NDArray[np.int32]]:
    """The distinct values of `column`, and each row's position among them; -1 for null."""
    distinct = column.drop_nulls().unique(maintain_order=True)
    if column.dtype == pl.String:
        codes = column.cast(pl.Enum(distinct)).to_physical()
    else:
        codes = column.replace_strict(distinct, pl.int_range(len(distinct), eager=True), default=None)
    return distinct, codes.cast(pl.Int32).fill_null(-1).to_numpy()


def read_names(column: pl.Series, role: str, *, untyped: bool) -> tuple[list[str], NDArray[np.int32]]:
    """The names in `column`, and each row's position among them; -1 for none. Raises BadRow.

    `untyped` says that the format keeps numbers as text.
    """
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise BadRow(0, f"the {role} is a {column.dtype.base_type()}, not text or a whole number")
    if not column.dtype.is_numeric() and column.dtype != pl.Boolean:
        column = column.cast(pl.String)
    elif column.dtype.is_decimal():
        column, untyped = column.cast(pl.String).str.replace(r"\.0+$", ""), False
    distinct, codes = encode(column)
    values = (_restore_numbers(distinct) if untyped else distinct).to_list()
    named = [position for position, value in enumerate(values) if not is_blank(value)]
    names: list[str] = []
    try:
        names.extend(name_of(values[position], role) for position in named)
    except BadEvent as bad:
        raise BadRow(int(np.argmax(codes == named[len(names)])), bad) from None
    table = np.full(len(values) + 1, -1, np.int32)
    names, table[named] = intern(names, len(names))
    return names, table[codes]


def _restore_numbers(texts: pl.Series) -> pl.Series:
    """Undo what saving does to a column of whole numbers with gaps: 17850.0 for 17850, NaN for a gap."""
    numbers = texts.set(texts.is_in(NULL_MARKS), None)
    if numbers.null_count() < len(numbers) and numbers.str.contains(_WHOLE).all():
        return numbers.str.replace(r"[.,]0+$", "")
    return texts
