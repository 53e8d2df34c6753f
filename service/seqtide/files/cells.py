"""Names in a column, and the habits of programs that save names as text."""

from collections.abc import Iterator
from itertools import islice, repeat
from typing import Any
from unicodedata import normalize

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding.columns import CHUNK
from seqtide.decoding.limits import MAX_NAME_LENGTH
from seqtide.decoding.names import name_of
from seqtide.decoding.rejections import BadEvent
from seqtide.errors import InputError

NULL_MARKS = ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "None", r"\N"]
"""What programs write for a missing number or time."""
_PART_VALUES = 20_000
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
    parts = (
        column.to_frame().select(pl.first().approx_n_unique()).item() // _PART_VALUES + 1
        if len(column) > _PART_VALUES
        else 1
    )
    if parts == 1:
        return _encode_part(column)
    # A hash table that outgrows the processor's cache makes each row cost several times as much.
    table = pl.DataFrame({"value": column, "part": column.hash() % parts})
    found: list[pl.Series] = []
    codes = np.empty(len(column), np.int32)
    for part in table.with_row_index().partition_by("part", include_key=False):
        distinct, inner = _encode_part(part["value"])
        codes[part["index"].to_numpy()] = np.where(inner < 0, -1, inner + sum(map(len, found)))
        found.append(distinct)
    return pl.concat(found, rechunk=True), codes


def _encode_part(column: pl.Series) -> tuple[pl.Series, NDArray[np.int32]]:
    distinct = column.drop_nulls().unique(maintain_order=True)
    if column.dtype == pl.String:
        codes = column.cast(pl.Enum(distinct)).to_physical()
    else:
        codes = column.replace_strict(distinct, pl.int_range(len(distinct), eager=True), default=None)
    return distinct, codes.cast(pl.Int32).fill_null(-1).to_numpy()


def read_names(
    column: pl.Series, role: str, *, untyped: bool, longest: int = MAX_NAME_LENGTH
) -> tuple[list[str], NDArray[np.int32]]:
    """The names in `column`, and each row's position among them; -1 for none. Raises BadRow.

    `untyped` says that the format keeps numbers as text.
    """
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Duration):
        raise BadRow(0, f"the {role} is of type {column.dtype.base_type()}, not text or a whole number")
    if not column.dtype.is_numeric() and column.dtype != pl.Boolean:
        try:
            column = column.cast(pl.String)
        except pl.exceptions.ComputeError:
            raise InputError(f"the {role} column holds bytes that are not UTF-8; cast it to text") from None
    elif column.dtype.is_decimal():
        column, untyped = column.cast(pl.String).str.replace(r"\.0+$", ""), False
    if column.dtype == pl.String:
        column = column.replace("", None)
    distinct, codes = encode(column.fill_nan(None) if column.dtype.is_float() else column)
    if untyped and (numbers := _whole_numbers(distinct)) is not None:
        distinct, merged = encode(numbers)
        codes = np.where(codes < 0, -1, merged[codes])
    names: list[str] = []
    try:
        names.extend(map(name_of, distinct.to_list(), repeat(role), repeat(longest)))
    except BadEvent as bad:
        raise BadRow(int(np.argmax(codes == len(names))), bad) from None
    return names, codes


def lookalikes(names: list[str]) -> list[tuple[str, str]]:
    """Each name that differs from an earlier one only in case, Unicode form, or spaces and stops at its ends."""
    seen: dict[str, str] = {}
    firsts = (seen.setdefault(normalize("NFKC", name).casefold().strip(" ."), name) for name in names)
    return [(first, name) for first, name in zip(firsts, names, strict=True) if first != name]


def _whole_numbers(texts: pl.Series) -> pl.Series | None:
    """`texts` without what saving does to whole numbers with gaps: 17850.0 for 17850, NaN for a gap.

    None if some text is neither a whole number nor a gap, or none is a number.
    """
    numbers = texts.set(texts.is_in(NULL_MARKS), None)
    if numbers.null_count() < len(numbers) and numbers.str.contains(_WHOLE).all():
        return numbers.str.replace(r"[.,]0+$", "")
    return None
