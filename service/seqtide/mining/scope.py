"""Which of a horizon's items a query's search has to see."""

import numpy as np
from numpy.typing import NDArray

from seqtide.mining.search.tree import NONE
from seqtide.mining.sequences.selection import Filters, Limits, Selection
from seqtide.settings import Query
from seqtide.window.horizon import Horizon


class Scope:
    """`bound` is, for each item, a support that no admitted pattern with that item exceeds."""

    def __init__(self, horizon: Horizon, query: Query, limits: Limits) -> None:
        self._horizon, self._limits = horizon, limits
        required = query.starts_with, query.ends_with, query.containing
        self.filtered = required != (None, None, None)
        self.named = horizon.items.find({*query.exclude, *filter(None, required)})
        """The ids of the items that the query names."""
        bound = np.minimum(horizon.items.count, horizon.customer_count)
        bound[[self.named[name] for name in query.exclude if name in self.named]] = 0
        self._required = [NONE if name is None else self.named.get(name, len(bound)) for name in required]
        for item in set(self._required) - {NONE}:
            bound = np.minimum(bound, bound[item] if item < len(bound) else 0)
        self.bound: NDArray[np.int32] = bound
        self.highest = int(bound.max(initial=0))

    def select(self, least: int) -> Selection:
        """The items whose bound reaches `least`, after those that the filters name."""
        first = [item for item in dict.fromkeys(self._required) if item != NONE]
        wanted = self.bound >= max(1, min(least, self.highest))
        wanted[first] = False
        items = np.concatenate([np.array(first, np.intp), wanted.nonzero()[0]])
        filters = Filters._make(NONE if item == NONE else first.index(item) for item in self._required)
        return Selection(self._horizon, self._limits, items, filters)

    def omitted(self, selection: Selection) -> int:
        """The highest bound of an item that is not selected. Above it, the selection hides no pattern."""
        bound = self.bound.copy()
        bound[selection.items] = 0
        return int(bound.max())
