"""Counts some rows of an input, and keeps the places of the first."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from seqtide.files.pieces import Places

_SHOWN = 5


@dataclass
class Tally:
    count: int = 0
    _unit: str = ""
    _first: list[int] = field(default_factory=list)

    def add(self, places: Places, rows: NDArray[np.intp]) -> None:
        if not len(rows):
            return
        self.count += len(rows)
        self._unit = self._unit or places.unit
        if places.unit == self._unit:
            numbers = [int(places.numbers[row]) for row in rows[:_SHOWN]]
            self._first = sorted(self._first + numbers)[:_SHOWN]

    def __str__(self) -> str:
        """Such as `lines 3, 4, 5, 6, 7, ...`."""
        unit = self._unit + "s" if len(self._first) > 1 else self._unit
        more = ", ..." if self.count > len(self._first) else ""
        return f"{unit} {', '.join(map(str, self._first))}{more}"

    def counted(self) -> str:
        """The places, and the count if they do not show it."""
        return str(self) if self.count == len(self._first) else f"{self.count:,} in all: {self}"


@dataclass
class Skipped(Tally):
    continuing: int = 0
    """How many of them look like further lines of the order above."""
