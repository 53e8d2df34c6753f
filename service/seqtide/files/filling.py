"""--fill-down: for exports that name the customer and the time only on an order's first row."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding.names import is_blank
from seqtide.decoding.shaping import Shaping
from seqtide.files.columns import is_missing

Column = TypeVar("Column", pl.Series, list[Any])


class FillDown:
    """Fills the fields that the customer and the time are made of, so that --where sees them filled.

    A part repeats the row above only where all its fields are empty: a guest's `email` must not give way
    to the `user_id` of the order before. A row that takes its customer from above takes an empty segment too.
    """

    def __init__(self, shaping: Shaping) -> None:
        self._paths = {role: shaping.sources(role) for role in shaping.roles if role != "items"}
        self._above: dict[str, Any] = {}
        """The last row of the piece before, as a column of one for each path."""

    def fill(self, columns: Mapping[str, Column]) -> dict[str, Column]:
        """The filled ones among the next piece's `columns`."""
        filled: dict[str, Column] = {}
        donors: dict[str, NDArray[np.intp]] = {}
        for role, wanted in self._paths.items():
            if not (paths := [path for path in wanted if path in columns]):
                continue
            empty = np.logical_and.reduce([_is_empty(columns[path]) for path in paths])
            own = np.arange(1, len(empty) + 1)  # 0 is the row above the piece.
            if role == "segment":
                donors[role] = np.where(empty, donors.get("customer", own), own)
            else:
                donors[role] = np.maximum.accumulate(np.where(empty, 0, own))
            filled |= {path: _gather(self._above.get(path), columns[path], donors[role]) for path in paths}
        self._above |= {path: column[-1:] for path, column in filled.items() if len(column)}
        return filled


def _is_empty(column: Column) -> NDArray[np.bool_]:
    return is_missing(column) if isinstance(column, pl.Series) else np.fromiter(map(is_blank, column), bool)


def _gather(above: Column | None, column: Column, rows: NDArray[np.intp]) -> Column:
    if isinstance(column, pl.Series):
        return pl.concat([column.clear(1) if above is None else above, column]).gather(rows)
    return list(map([*(above or [None]), *column].__getitem__, rows.tolist()))
