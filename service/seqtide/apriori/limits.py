"""The limits on a match, as the transactions that each step may lie in."""

from datetime import timedelta
from typing import NamedTuple, Self

import numpy as np

from seqtide.apriori.database import Database, Ids
from seqtide.settings import Query
from seqtide.units import micros


class Reach(NamedTuple):
    """For each transaction, the first one that is too late. Both arrays rise."""

    step: Ids
    """Too late for the next step, after a step in this transaction."""
    span: Ids
    """Too late for any step of a match that starts in this transaction."""


class Limits(NamedTuple):
    max_gap: timedelta | None = None
    max_span: timedelta | None = None
    consecutive: bool = False

    @classmethod
    def of(cls, query: Query) -> Self:
        return cls(query.max_gap, query.max_span, query.consecutive)

    @property
    def binds_neighbours(self) -> bool:
        """Whether a match can be lost by dropping a step from its middle."""
        return self.consecutive or self.max_gap is not None

    def reach(self, database: Database) -> Reach:
        step = _past(database, self.max_gap)
        if self.consecutive:
            step = np.minimum(step, np.arange(len(step), dtype=np.int32) + 2)
        return Reach(step, _past(database, self.max_span))


NO_LIMITS = Limits()


def _past(database: Database, duration: timedelta | None) -> Ids:
    """For each transaction, the first that is another customer's or more than `duration` later."""
    owner = database.owner
    if duration is None:
        return np.cumsum(np.bincount(owner), dtype=np.int32)[owner]
    times, rank = np.unique(database.time, return_inverse=True)
    customer = owner.astype(np.int64) * len(times)
    too_late = np.searchsorted(times, times + micros(duration), side="right")[rank]
    return np.searchsorted(customer + rank, customer + too_late).astype(np.int32)
