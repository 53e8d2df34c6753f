"""Which items of a history are counted, and under which limits."""

from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.mining.sequences.gathering import DROPPED, Piece, Sequences, gather
from seqtide.mining.sequences.limiting import (
    UNLIMITED,
    collapse_repeats,
    keep_holders,
    measure_reach,
    renumber,
    reverse,
)
from seqtide.units import micros
from seqtide.window.horizon import Horizon


class Limits(NamedTuple):
    """What counts as a match. Durations are in microseconds."""

    exclude: tuple[str, ...] = ()
    collapse_repeats: bool = False
    max_gap: int | None = None
    max_span: int | None = None
    consecutive: bool = False

    @classmethod
    def of(cls, settings: Any) -> "Limits":
        """From settings that have these names."""
        values = (getattr(settings, name) for name in cls._fields)
        return cls._make(micros(value) if isinstance(value, timedelta) else value for value in values)

    @property
    def gapped(self) -> bool:
        """Whether `a → b → c` can have supporters that `a → c` lacks."""
        return self.consecutive or self.max_gap is not None

    @property
    def timed(self) -> bool:
        return self.gapped or self.max_span is not None


class Filters(NamedTuple):
    """The numbers of the items that a pattern must hold."""

    starts_with: int = DROPPED
    ends_with: int = DROPPED
    containing: int = DROPPED
    backwards: bool = False
    """Whether histories are reversed. The other fields speak of them as they then are."""


NO_FILTERS = Filters()


class Selection:
    """Histories keep only `items`, each known by its place there: its *number*."""

    def __init__(
        self, horizon: Horizon, limits: Limits, items: NDArray[np.intp], filters: Filters = NO_FILTERS
    ) -> None:
        self.limits, self.items, self.filters = limits, items, filters
        self.excluded = horizon.items.find(set(limits.exclude))
        self.number = np.empty(0, np.int32)
        self.fit(len(horizon.items.count))

    def fit(self, ids: int) -> None:
        """Be ready for a horizon with so many item ids."""
        if ids == len(self.number):
            return
        self.number = np.full(ids, DROPPED, np.int32)
        self.number[self.items] = np.arange(len(self.items))
        self.number[list(self.excluded.values())] = DROPPED

    def numbers_of(self, ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """DROPPED for the id -1, which stands for an item that the horizon lacks."""
        return np.append(self.number, DROPPED)[ids].astype(np.int64)

    def histories(self, pieces: list[Piece], count: int, timed: bool = False) -> Sequences:
        """So many histories, ready to be laid out. With `timed` they keep their times, whatever the limits."""
        limits = self.limits
        # Items that are not counted still come between steps, and make two baskets differ.
        sees_all = limits.consecutive or limits.collapse_repeats
        sequences = (
            self.whole(pieces, count)
            if sees_all
            else gather(pieces, count, self.number, timed or limits.timed)
        )
        if limits.timed:
            sequences = sequences._replace(reach=np.empty((len(sequences.entries), 2), np.uint32))
        if self.filters.backwards:
            reverse(sequences)
        if sees_all:
            renumber(sequences, self.number, limits.consecutive)
        if self.filters != NO_FILTERS:
            keep_holders(sequences, *self.filters[:3])
        if limits.timed:
            max_gap, max_span = (
                UNLIMITED if limit is None else limit for limit in (limits.max_gap, limits.max_span)
            )
            room = np.empty(int((sequences.end - sequences.begin).max(initial=0)) + 1, np.uint32)
            measure_reach(sequences, max_gap, max_span, limits.consecutive, room)
        return sequences

    def whole(self, pieces: list[Piece], count: int) -> Sequences:
        """The histories with their times, and with every item that is not excluded, under its own id."""
        ids = np.arange(len(self.number), dtype=np.int32)
        ids[list(self.excluded.values())] = DROPPED
        sequences = gather(pieces, count, ids, timed=True)
        if self.limits.collapse_repeats:
            collapse_repeats(sequences, np.zeros(len(ids), np.uint32))
        return sequences
