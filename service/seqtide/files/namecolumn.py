"""Names in a column, and the habits of programs that save names as text."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding.names import EXACT_FLOAT, name_of
from seqtide.decoding.rejections import BadEvent, quote
from seqtide.errors import InputError
from seqtide.files.columns import NUMBER_GAPS, Codes, Dictionary, Growing, encode

_WHOLE = r"^-?(?:0|[1-9][0-9]*)(?:[.,]00?)?$"
_ROUNDED = r"^[1-9](?:[.,][0-9]+)?[Ee]\+(?:1[1-9]|[2-9][0-9])$"
"""A spreadsheet writes a number with an exponent from 12 digits on."""


class Unfit(NamedTuple):
    """Values that are no names, and what is wrong with the first."""

    which: NDArray[np.bool_]
    problem: str


class NameColumn:
    """Gathers the customers, items or segments of an input, as numbers for their distinct texts."""

    def __init__(self, role: str) -> None:
        self.role = role
        self._dictionary, self._codes = Dictionary(), Growing(np.int32)

    def __len__(self) -> int:
        return len(self._codes)

    def add(self, values: pl.Series) -> Unfit | None:
        """Take values of which none is missing. Those of a wrong type get any name."""
        kind, unfit = values.dtype, None
        if kind.is_nested() or kind in (pl.Object, pl.Duration, pl.Boolean):
            problem = f"the {self.role} is of type {kind.base_type()}, not text or a whole number"
            values, unfit = (
                pl.zeros(len(values), pl.Int8, eager=True),
                Unfit(np.ones(len(values), bool), problem),
            )
        elif kind.is_float():
            inexact = (values != values.round()) | (values.abs() > EXACT_FLOAT)
            if inexact.any():
                unfit = Unfit(inexact.to_numpy(), _why_no_name(values.filter(inexact)[0], self.role))
            values = values.set(inexact, 0).cast(pl.Int64)
        try:
            texts = values.cast(pl.String)
        except pl.exceptions.ComputeError:
            raise InputError(
                f"the {self.role} column holds bytes that are not UTF-8; cast it to text"
            ) from None
        self._codes.extend(self._dictionary.codes(texts))
        return unfit

    def result(self) -> tuple[pl.Series, Codes]:
        """The distinct texts, and each value's position among them."""
        return self._dictionary.texts(), self._codes.array()


def as_before_saving(names: pl.Series, codes: Codes) -> tuple[pl.Series, Codes]:
    """Undo what saving as text does to whole numbers with gaps: 17850.0 for 17850, and NA for a gap (code -1)."""
    is_gap = names.is_in(NUMBER_GAPS)
    if is_gap.all() or not (is_gap | names.str.contains(_WHOLE)).all():
        return names, codes
    numbers = names.set(is_gap, None).str.replace(r"[.,]0+$", "")
    if numbers.equals(names):
        return names, codes
    distinct, merged = encode(numbers)
    return distinct, merged[codes]


def unfit_names(names: pl.Series, role: str, longest: int, untyped: bool) -> Iterator[Unfit]:
    """The names that must be refused, for each reason."""
    if (too_long := names.str.len_chars() > longest).any():
        yield Unfit(too_long.to_numpy(), _why_no_name(names.filter(too_long)[0], role, longest))
    if untyped and (rounded := names.str.contains(_ROUNDED)).any():
        yield Unfit(
            rounded.to_numpy(),
            f"the {role} {quote(names.filter(rounded)[0])} is an id that a spreadsheet has rounded, so several may "
            "have become one; take the export as it was before a spreadsheet saved it, or import that column as text",
        )


def _why_no_name(value: object, role: str, longest: int = 0) -> str:
    try:
        name_of(value, role, longest)
    except BadEvent as bad:
        return str(bad)
    raise AssertionError(f"{value!r} is a name")
