"""What becomes of a batch of records: each is an event, is rejected, or is filtered."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seqtide.decoding.rejections import Rejection
from seqtide.events import Events, concatenate

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Filtered:
    """The records that --where dropped."""

    rows: Rows
    """Those that have a time, rising."""
    times: NDArray[np.int64]
    timeless: Rows
    """The rows of the others."""

    @classmethod
    def among(cls, rows: Rows, times: NDArray[np.int64], is_timeless: NDArray[np.bool_]) -> Self:
        """`times` and `is_timeless` are for the whole batch."""
        timed = rows[~is_timeless[rows]]
        return cls(timed, times[timed], rows[is_timeless[rows]])

    def __len__(self) -> int:
        return len(self.rows) + len(self.timeless)


NONE_FILTERED = Filtered(np.empty(0, np.intp), np.empty(0, np.int64), np.empty(0, np.intp))


@dataclass(frozen=True)
class Decoded:
    events: Events
    rows: Rows
    """The position in the batch of each event, rising."""
    rejections: list[Rejection]
    """By rising row."""
    filtered: Filtered


def interleave(shares: Sequence[tuple[Rows, Decoded]]) -> Decoded:
    """One result from those for some shares of a batch, each with the rows that it has there."""
    rows = np.concatenate([own[part.rows] for own, part in shares])
    events = concatenate([part.events for _, part in shares]).take(np.argsort(rows))
    rejections = [bad._replace(row=int(own[bad.row])) for own, part in shares for bad in part.rejections]
    timed = np.concatenate([own[part.filtered.rows] for own, part in shares])
    times = np.concatenate([part.filtered.times for _, part in shares])[np.argsort(timed)]
    timeless = np.concatenate([own[part.filtered.timeless] for own, part in shares])
    return Decoded(
        events, np.sort(rows), sorted(rejections), Filtered(np.sort(timed), times, np.sort(timeless))
    )
