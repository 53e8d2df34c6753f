"""What a query's search has to see of one horizon: which items, and which parts of the histories."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.mining.excerpts import Excerpts, between, entire, reverse, supports
from seqtide.mining.layout import lay_out
from seqtide.mining.ledger import Ledger
from seqtide.mining.positions import Histories, Index
from seqtide.mining.sieve import Sieve
from seqtide.mining.tree import NONE
from seqtide.mining.variants import Variants
from seqtide.settings import Query
from seqtide.window.horizon import Horizon


class View(NamedTuple):
    items: NDArray[np.intp]
    """The search knows an item by its place here. That of `containing`, or else `ends_with`, is the first."""
    filters: list[int]
    """The places of `starts_with`, `ends_with` and `containing`, or NONE. Backwards, the first two are swapped."""
    layout: tuple[Histories, Index]


class Scope:
    """`bound` is, for each item, a support that no admitted pattern with that item exceeds.

    A search grows patterns from their start. So with `ends_with` but no `starts_with` it is shown time `backwards`.
    """

    def __init__(self, horizon: Horizon, query: Query, ledger: Ledger, sieve: Sieve) -> None:
        self._horizon, self._ledger, self._sieve = horizon, ledger, sieve
        required = query.starts_with, query.ends_with, query.containing
        self.filtered = required != (None, None, None)
        self.backwards = query.starts_with is None and query.ends_with is not None
        ids = horizon.items.find({*query.exclude, *filter(None, required)})
        bound = np.minimum(horizon.items.count, horizon.customer_count)
        bound[[ids[name] for name in query.exclude if name in ids]] = 0
        self._filters = [NONE if name is None else ids.get(name, len(bound)) for name in required]
        for item in set(self._filters) - {NONE}:
            bound = np.minimum(bound, bound[item] if item < len(bound) else 0)
        self.bound = self._loose_bound = bound
        self._least = horizon.customer_count
        self._variants: Variants | None = None
        self._view: View | None = None

    def read(self, least: int) -> Excerpts:
        """The excerpts, with every item whose bound reaches `least`. This may tighten `bound`."""
        self._least = min(self._least, least)
        variants = self._ledger.variants(self._horizon, self._loose_bound, self._least)
        if variants is not self._variants:
            self._variants, self._view = variants, None
            self._all = self._excerpts = entire(variants)
            if self.filtered:
                self._excerpts = between(variants, *self._filters)
                self._excerpts = reverse(self._excerpts) if self.backwards else self._excerpts
                counted = np.where(self._ledger.kept, supports(self._excerpts, len(self.bound)), self.bound)
                self.bound = np.minimum(self.bound, counted)
            else:
                self.bound = self._sieve.sift(self._horizon, self._loose_bound, self._least)
        return self._excerpts

    def view(self, least: int) -> View:
        """The layout of the items whose bound reaches `least`, and of those that the filters name."""
        excerpts, (starts_with, ends_with, containing) = self.read(least), self._filters
        if self.backwards:
            starts_with, ends_with = ends_with, starts_with
        wanted = self.bound >= least
        wanted[[item for item in self._filters if item != NONE] or self.bound.argmax()] = True  # never none
        items = wanted.nonzero()[0]
        if not self._view or len(items) != len(self._view.items):
            anchor = ends_with if containing == NONE else containing
            items = items if anchor == NONE else np.append(anchor, items[items != anchor])
            filters = [
                NONE if item == NONE else int((items == item).argmax())
                for item in (starts_with, ends_with, containing)
            ]
            layout = lay_out(excerpts, items, self._horizon.items.count)
            self._view = View(items, filters, layout)
        return self._view

    def names(self, items: NDArray[np.intp]) -> NDArray[np.object_]:
        return self._horizon.items.names[items]

    def supports(self) -> NDArray[np.int32]:
        """Among all customers, of the items that were read."""
        return supports(self._all, len(self.bound))

    def unfiltered(self, items: NDArray[np.intp]) -> tuple[Histories, Index]:
        """The layout of all histories, for some of the items that were read."""
        return lay_out(self._all, items, self._horizon.items.count)
