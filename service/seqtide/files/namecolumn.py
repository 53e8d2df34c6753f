"""Names in a column, and the habits of programs that save names as text."""

import re
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding.names import EXACT_FLOAT, name_of
from seqtide.decoding.rejections import BadEvent, quote
from seqtide.errors import InputError
from seqtide.files.columns import NUMBER_GAPS, Codes, Dictionary, Growing, encode
from seqtide.files.verdicts import Verdicts

_WHOLE = r"^-?(?:0|[1-9][0-9]*)(?:[.,]00?)?$"
_EXPONENT = r"^(?P<first>[1-9])(?:[.,](?P<decimals>[0-9]{1,20}))?[Ee]\+(?P<exponent>[0-9]{2})$"
_WORTH_A_THREAD = 30_000
"""Numbering millions of customers is a third of all the work, so it goes on while the next piece is read."""
_KEPT_DIGITS = 15
"""A spreadsheet keeps no more digits of a number."""
_PLAIN_DIGITS = 11
"""Nor does it show more, unless told to, before it takes to an exponent."""


class Unfit(NamedTuple):
    """Values that are no names, and what is wrong with the first."""

    which: NDArray[np.bool_]
    problem: str


class NameColumn:
    """Gathers the customers, items or segments of an input, as numbers for their distinct texts."""

    def __init__(self, role: str) -> None:
        self.role = role
        self._dictionary, self._codes = Dictionary(), Growing(np.int32)
        self._thread = ThreadPoolExecutor(1)
        self._numbering: Future[None] | None = None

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
            names = values if values.dtype.is_integer() else values.cast(pl.String)
        except pl.exceptions.ComputeError:
            raise InputError(
                f"the {self.role} column holds bytes that are not UTF-8; cast it to text"
            ) from None
        self._wait()
        if len(names) >= _WORTH_A_THREAD:
            self._numbering = self._thread.submit(self._number, names)
        else:
            self._number(names)
        return unfit

    def result(self) -> tuple[pl.Series, Codes]:
        """The distinct texts, and each value's position among them."""
        self._wait()
        return self._dictionary.texts(), self._codes.array()

    def _number(self, names: pl.Series) -> None:
        """`names` are text or whole numbers."""
        if names.dtype.is_integer() and len(names) >= _WORTH_A_THREAD:
            distinct = names.unique(maintain_order=True)
            if 2 * len(distinct) < len(names):  # Spelling each only once then pays for looking it up.
                codes = self._dictionary.codes(distinct.cast(pl.String))
                self._codes.extend(names.replace_strict(distinct, pl.Series(codes)).to_numpy())
                return
        self._codes.extend(self._dictionary.codes(names.cast(pl.String)))

    def _wait(self) -> None:
        if self._numbering:
            self._numbering.result()


def as_before_saving(
    names: pl.Series, codes: Codes, role: str, verdicts: Verdicts
) -> tuple[pl.Series, Codes]:
    """Undo what saving as text does to a column of whole numbers.

    17850.0 and 1.7850E+04 are 17850 again, and NA is a gap, with the code -1.
    """
    is_gap = names.is_in(NUMBER_GAPS)
    are_numbers = not is_gap.all() and (is_gap | names.str.contains(f"{_WHOLE}|{_EXPONENT}")).all()
    numbers = names
    if are_numbers:
        numbers = names.set(is_gap, None).str.replace(r"[.,]0+$", "")
        if len(rows := numbers.str.contains(_EXPONENT).arg_true()):
            numbers.scatter(rows, [_in_full(text) or text for text in numbers[rows]])
    changed = not numbers.equals(names)
    if len(names):
        fix = "write whole numbers as 17850, not 17850.0, and leave gaps empty"
        verdicts.note(f"every {role} is a number", are_numbers, changed=changed or is_gap.all(), fix=fix)
    if not changed:
        return names, codes
    distinct, merged = encode(numbers)
    return distinct, merged[codes]


def unfit_names(names: pl.Series, role: str, longest: int, untyped: bool) -> Iterator[Unfit]:
    """The names that must be refused, for each reason."""
    if (too_long := names.str.len_chars() > longest).any():
        yield Unfit(too_long.to_numpy(), _why_no_name(names.filter(too_long)[0], role, longest))
    rounded = np.zeros(len(names), bool)
    if untyped and len(rows := names.str.contains(_EXPONENT).arg_true()):
        rounded[rows.to_numpy()] = [_in_full(text) is None for text in names[rows]]
    if rounded.any():
        yield Unfit(
            rounded,
            f"the {role} {quote(names.filter(rounded)[0])} is an id that a spreadsheet has rounded, so several "
            "may have become one; take the export as it was before a spreadsheet saved it, or import that "
            "column as text",
        )


def _in_full(number: str) -> str | None:
    """A number that has an exponent, without it; None if it has lost digits. R writes 100000 as 1e+05."""
    first, decimals, exponent = re.findall(_EXPONENT, number)[0]
    digits = int(exponent) + 1
    has_all_digits = len(decimals) + 1 >= digits and digits <= _KEPT_DIGITS
    is_round = not decimals and digits <= _PLAIN_DIGITS
    if not (has_all_digits or is_round):
        return None
    return f"{Decimal(f'{first}.{decimals}e{exponent}').normalize():f}"


def _why_no_name(value: object, role: str, longest: int = 0) -> str:
    try:
        name_of(value, role, longest)
    except BadEvent as bad:
        return str(bad)
    raise AssertionError(f"{value!r} is a name")
