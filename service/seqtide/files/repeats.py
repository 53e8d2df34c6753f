"""Wall-clock times in the hour that comes twice when the clocks go back.

In a file that is in order of time, 01:50, 02:40, 02:10, 02:50, 03:05 can be read in only one way: the clock went
back between 02:40 and 02:10. Where the order does not tell, a time takes the first reading, and is counted.
"""

from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding.times import Times
from seqtide.units import DAY

Rows = NDArray[np.intp]
Micros = NDArray[np.int64]

_WITNESSES = 100
"""How many rows on each side of a repeated hour must be in order, for its own rows to be taken as in order."""


class Repeats:
    """The rows of a column that have two readings."""

    def __init__(self, times: Times) -> None:
        self._times = times
        self._rows: list[Rows] = []
        self._second: list[Micros] = []
        self.last_row = -1

    def note(
        self, values: pl.Series, time: Micros, rows: Rows, codes: NDArray[np.int32] | None = None
    ) -> None:
        """`time` is the first reading of `values`. With `codes`, they are distinct, and the rows index them."""
        if self._times.later is None or not len(near := self._times.near_repeats(time)):
            return
        second = time.copy()
        second[near], _ = self._times.later.read(values[near].to_list())
        is_repeated = (second > time) & (second < time + DAY)  # A value that cannot be read gives 1970.
        if codes is not None:
            is_repeated, second = is_repeated[codes], second[codes]
        if is_repeated.any():
            self._rows.append(rows[is_repeated])
            self._second.append(second[is_repeated])
            self.last_row = max(self.last_row, int(self._rows[-1][-1]))

    def settle(self, time: Micros) -> Rows:
        """Put in `time` the second reading where the order shows it. Returns the rows that stay in doubt."""
        if not self._rows:
            return np.empty(0, np.intp)
        rows, order = np.unique(np.concatenate(self._rows), return_index=True)
        first, second = time[rows], np.concatenate(self._second)[order]
        starts_run = (np.diff(rows) > 1) | (np.abs(np.diff(first)) > DAY)
        in_doubt = np.ones(len(rows), bool)
        for start, stop in pairwise([0, *np.flatnonzero(starts_run) + 1, len(rows)]):
            if stop - start == 1:
                continue
            run = slice(start, stop)
            above = np.arange(max(0, rows[start] - _WITNESSES), rows[start])
            below = np.arange(rows[stop - 1] + 1, min(len(time), rows[stop - 1] + 1 + _WITNESSES))
            before, after = (time[np.setdiff1d(side, rows, assume_unique=True)] for side in (above, below))
            if (reading := _in_order(before, first[run], second[run], after)) is not None:
                time[rows[run]], in_doubt[run] = reading, False
        return rows[in_doubt]


def _in_order(before: Micros, first: Micros, second: Micros, after: Micros) -> Micros | None:
    """`_rising`, in a file that has either the oldest or the newest row on top."""
    if (reading := _rising(before, first, second, after)) is not None:
        return reading
    reading = _rising(after[::-1], first[::-1], second[::-1], before[::-1])
    return None if reading is None else reading[::-1]


def _rising(before: Micros, first: Micros, second: Micros, after: Micros) -> Micros | None:
    """The reading of a run that rises from the times `before` it to those `after`, if its clock goes back once."""
    falls = np.flatnonzero(np.diff(first) < 0)
    if len(falls) != 1 or not (len(before) or len(after)):
        return None
    reading = np.concatenate([first[: falls[0] + 1], second[falls[0] + 1 :]])
    is_in_order = (np.diff(np.concatenate([before, reading, after])) >= 0).all()
    return reading if is_in_order else None
