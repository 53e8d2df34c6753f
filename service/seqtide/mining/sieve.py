"""Keeps items out of the search when they are common but have no common neighbour, for as long as that pays.

It pays where many items are about equally common and the best patterns are far rarer, as under a tight gap limit.
"""

import numpy as np
from numpy.typing import NDArray

from seqtide.mining.drafts import Drafts
from seqtide.mining.ledger import Ledger
from seqtide.mining.neighbours import (
    LEAST_TC,
    UNKNOWN,
    Neighbours,
    Successors,
    deal,
    recount,
    successors,
    tighten,
    widened,
)
from seqtide.mining.variants import Variants
from seqtide.window.horizon import Horizon

_LEADERS = 32
"""So many of the commonest items are expected to stay in the search."""


class Sieve:
    """It keeps an account in occurrences: keeping one out saves about twice what counting its neighbours costs."""

    def __init__(self) -> None:
        self._neighbours: Neighbours | None = None
        self._resting = self._credit = self._kept_out = 0

    def review(self, horizon: Horizon, ledger: Ledger, bound: NDArray[np.int32], least: int) -> None:
        """Decide whether to sift in this tick, which expects to search the items whose `bound` reaches `least`."""
        if self._resting:
            self._resting -= 1
            return
        tc = horizon.items.count[bound >= least]
        if ledger.watch:
            self._credit = min(int(tc.sum()), self._credit + 2 * self._kept_out)
            if self._credit < 0:
                ledger.watch = self._neighbours = None
                self._resting = 8 * len(horizon.windows)
        elif promising(horizon, tc, ledger.max_gap):
            ledger.clear()
            ledger.watch, self._credit = self._count, 3 * int(tc.sum()) // 2
        else:
            self._resting = len(horizon.windows)

    def sift(self, horizon: Horizon, bound: NDArray[np.int32], least: int) -> NDArray[np.int32]:
        """`bound`, tightened for the patterns of two or more steps whose items the ledger all keeps."""
        if not self._neighbours:
            return bound
        self._neighbours = widened(self._neighbours, len(bound))
        sifted = tighten(self._neighbours, bound, horizon.items.count)
        self._kept_out = int(horizon.items.count[(bound >= least) & (sifted < least)].sum())
        return sifted

    def successors(self, horizon: Horizon, items: NDArray[np.intp], floor: int) -> Successors:
        """For items that the ledger keeps."""
        if not self._neighbours:
            return UNKNOWN
        return successors(self._neighbours, items, horizon.items.count, floor)

    def _count(self, old: Variants, drafts: Drafts, tc: NDArray[np.int32]) -> None:
        table = self._neighbours if old.entries.size else None  # The ledger may have started afresh.
        self._neighbours = widened(table, len(tc)) if table else deal(tc)
        self._credit -= recount(self._neighbours, old, drafts)


def promising(horizon: Horizon, tc: NDArray[np.int32], max_gap: int | None) -> bool:
    """Whether most occurrences of items with these TCs might be kept out, and a slide changes few neighbours."""
    if 3 * np.sort(tc[tc >= LEAST_TC])[:-_LEADERS].sum() < 2 * tc.sum():
        return False
    window = list(horizon.windows.values())[len(horizon.windows) // 2]
    changed = float(horizon.customers.count[np.unique(window.customer)].sum())
    if max_gap is not None:
        changed = min(changed, len(window.time) * (1 + 2 * max_gap / (int(np.ptp(window.time)) + 1)))
    return 3 * changed < horizon.transaction_count
