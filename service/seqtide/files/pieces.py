"""What every format gives: its records, in pieces that fit the processor's cache better than a whole file."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.errors import InputError
from seqtide.files.headers import Wanted

DOCUMENTS_A_PIECE = 16_384
"""Enough Python objects to make the fixed cost of a piece small."""


@dataclass(frozen=True)
class Places:
    """How a user finds each record of a piece: `Places("line", range(2, 5))` is lines 2, 3 and 4."""

    unit: str
    numbers: range | NDArray[np.integer]

    def __len__(self) -> int:
        return len(self.numbers)

    def where(self, kept: NDArray[np.bool_]) -> "Places":
        numbers = self.numbers
        if isinstance(numbers, range):
            numbers = np.arange(numbers.start, numbers.stop, dtype=np.uint32)
        return Places(self.unit, numbers[kept])

    def error(self, row: int, problem: object) -> InputError:
        return InputError(f"{self.unit} {self.numbers[row]}: {problem}")


@dataclass(frozen=True)
class Table:
    """Records in columns."""

    columns: pl.DataFrame
    """The wanted columns, under the paths by which they are wanted."""
    places: Places
    header: list[str]
    """All the columns that the input has."""
    untyped: bool = False
    """Whether every cell is text, whatever it was before it was saved."""

    @classmethod
    def of_cells(cls, cells: pl.DataFrame, header: list[str], wanted: Wanted, places: Places) -> Self:
        """From the text under a header. Cells are trimmed; blank rows and repeats of the header are dropped."""
        positions = wanted.positions(header)
        columns = cells.select(_trimmed(pl.nth(at)).alias(path) for path, at in positions.items())
        if positions:
            passed_over = _is_blank(cells, columns) | _is_header(
                columns, [header[at] for at in positions.values()]
            )
            if passed_over.any():
                columns, places = columns.filter(~passed_over), places.where(~passed_over.to_numpy())
        return cls(columns, places, header, untyped=True)


@dataclass(frozen=True)
class Documents:
    """Records one by one: JSON text if `encoded`, else Python objects."""

    records: list[Any]
    places: Places
    encoded: bool = False


Piece = Table | Documents


class Format(ABC):
    """One input, which is read once."""

    name: str

    def __init__(self) -> None:
        self.notices: list[str] = []
        """What the user should know of the pieces so far."""

    @abstractmethod
    def pieces(self, wanted: Wanted) -> Iterator[Piece]:
        """The records, in order. Raises InputError where the format is broken or a wanted column is missing."""


def chunks(values: Iterator[Any]) -> Iterator[list[Any]]:
    return iter(lambda: list(islice(values, DOCUMENTS_A_PIECE)), [])


def in_pieces(records: Iterator[Any], unit: str, encoded: bool = False) -> Iterator[Documents]:
    first = 1
    for some in chunks(records):
        yield Documents(some, Places(unit, range(first, first + len(some))), encoded)
        first += len(some)


def _trimmed(cell: pl.Expr) -> pl.Expr:
    return cell.str.strip_chars().replace("", None)


def _is_blank(cells: pl.DataFrame, columns: pl.DataFrame) -> pl.Series:
    if not all(column.has_nulls() for column in columns):
        return pl.repeat(False, len(cells), eager=True)
    return cells.select(pl.all_horizontal(_trimmed(pl.all()).is_null())).to_series()


def _is_header(columns: pl.DataFrame, names: list[str]) -> pl.Series:
    repeats = (pl.nth(at).eq_missing(name.strip()) for at, name in enumerate(names))
    return columns.select(pl.all_horizontal(repeats)).to_series()
