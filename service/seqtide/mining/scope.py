"""Which of a horizon's items a query's search has to see."""

import numpy as np
from numpy.typing import NDArray

from seqtide.mining.search.tree import NONE, Goal
from seqtide.mining.sequences.selection import Filters, Limits, Selection
from seqtide.settings import Query
from seqtide.window.horizon import Horizon


class Scope:
    """`bound` is, for each item, a support that no admitted pattern with that item exceeds.

    A search grows patterns from their start. So with `ends_with` alone it is shown time `backwards`.
    """

    def __init__(self, horizon: Horizon, query: Query) -> None:
        self.horizon, self.query, self.limits = horizon, query, Limits.of(query)
        self.min_support = query.least_support(horizon.customer_count)
        self._itemsets = horizon.occurrences > horizon.transaction_count
        required = query.starts_with, query.ends_with, query.containing
        self.filtered = required != (None, None, None)
        self.backwards = query.starts_with is None and query.ends_with is not None
        if self.backwards:
            required = query.ends_with, None, query.containing
        ids = horizon.items.find({*query.exclude, *filter(None, required)})
        self._excluded = {name: ids[name] for name in query.exclude if name in ids}
        bound = np.minimum(horizon.items.count, horizon.customer_count)
        bound[list(self._excluded.values())] = 0
        self._required = [NONE if name is None else ids.get(name, len(bound)) for name in required]
        for item in set(self._required) - {NONE}:
            bound = np.minimum(bound, bound[item] if item < len(bound) else 0)
        self.bound: NDArray[np.int32] = bound
        self.highest = int(bound.max(initial=0))

    def bound_of(self, commonest: int) -> int:
        """The least bound among so many items, or the least support if that is more."""
        place = -min(commonest, len(self.bound))
        return max(self.min_support, int(np.partition(self.bound, place)[place]))

    def select(self, least: int) -> Selection:
        """The items whose bound reaches `least`, after those that the filters name."""
        first = [item for item in dict.fromkeys(self._required) if item != NONE]
        wanted = self.bound >= max(1, min(least, self.highest))
        wanted[first] = False
        items = np.concatenate([np.array(first, np.intp), wanted.nonzero()[0]])
        numbers = [NONE if item == NONE else first.index(item) for item in self._required]
        filters = Filters._make([*numbers, self.backwards])
        return Selection(self.horizon, self.limits, items, filters)

    def omitted(self, selection: Selection) -> int:
        """The highest bound of an item that is not selected. Above it, the selection hides no pattern."""
        bound = self.bound.copy()
        bound[selection.items] = 0
        return int(bound.max())

    def fits(self, selection: Selection, goal: Goal, threshold: int) -> bool:
        """Whether an earlier tick's selection and goal will do for a search down to `threshold`."""
        # An item that left the horizon and came back has a new id.
        required = [NONE if number == NONE else selection.items[number] for number in selection.filters[:3]]
        same_items = required == self._required and selection.excluded == self._excluded
        if not same_items or goal.itemsets != self._itemsets or len(selection.number) > len(self.bound):
            return False
        selection.fit(len(self.bound))
        return self.omitted(selection) < threshold

    def goal(self, selection: Selection, floors: tuple[int, int, int], budget: int, lasting: bool) -> Goal:
        query, (_, floor, enough) = self.query, floors
        return Goal(
            query.top, query.min_length, query.max_length, *selection.filters[:3], query.distinct,
            self.limits.gapped, self._itemsets, lasting, floor, enough, query.pattern_limit, budget,
        )  # fmt: skip
