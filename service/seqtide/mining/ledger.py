"""Keeps the variants of a horizon from tick to tick. Only the customers whom a slide touched are written again."""

from collections.abc import Callable
from itertools import takewhile
from math import isqrt
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf
from seqtide.mining.drafts import Change, Drafts, draft
from seqtide.mining.variants import Variants, blank, merge
from seqtide.window.horizon import Horizon
from seqtide.window.window import Window

T = TypeVar("T", bound=np.generic)
Numbers = NDArray[np.uint32]
Watcher = Callable[[Variants, Drafts, NDArray[np.int32]], object]
"""Is shown the old variants, the drafts that replace some of them, and the TC of each item that is kept."""
_MOST_WASTE = 1.15
"""All windows are read again once the kept items have this many times the occurrences of those worth keeping."""


class Ledger:
    """It compares windows by identity, so it may be shown any horizon at any time.

    `kept` says of each item whether the variants hold it.
    """

    def __init__(self, max_gap: int | None) -> None:
        self.max_gap = max_gap
        self.watch: Watcher | None = None
        self.clear()

    def clear(self) -> None:
        self._windows: list[Window] = []
        self.kept, self._keeps_all = np.empty(0, bool), False
        self._variants = blank(1, 1 if self.max_gap is None else 2, 0)
        self._variant = np.empty(0, np.uint32)

    def variants(self, horizon: Horizon, bound: NDArray[np.int32], least: int) -> Variants:
        """The horizon's histories, with at least the items whose `bound` is `least` or more."""
        windows, tc = list(horizon.windows.values()), horizon.items.count
        # Counts wander by about their square root, and an item that is missing means reading all windows again.
        margin = 4 * isqrt(least) + least // 32
        kept, near = padded(self.kept, len(bound), self._keeps_all), bound >= least - margin - margin // 4
        change = self._change(windows)
        if not change or ((bound >= least) & ~kept).any() or tc[kept].sum() > _MOST_WASTE * tc[near].sum():
            self.clear()
            kept, self._keeps_all, change = bound >= least - margin, least <= margin, Change([], [], windows)
        if any(change):
            self._windows = []  # If this is interrupted, the next call starts afresh.
            variant = padded(self._variant, len(horizon.customers.count), 0)
            drafts = draft(self._variants, variant, change, kept, self.max_gap)
            if self.watch:
                self.watch(self._variants, drafts, tc * kept)
            self._variants, moved, placed = merge(self._variants, drafts.variants)
            _renumber(variant, moved, drafts.customers, placed[1:])
            self._variant = variant
        self._windows, self.kept = windows, kept
        return self._variants

    def _change(self, windows: list[Window]) -> Change | None:
        """What turns the windows last seen into these. None if starting afresh is less work."""
        left = list(takewhile(lambda window: window is not windows[0], self._windows))
        rest = self._windows[len(left) :]
        same = len(list(takewhile(lambda pair: pair[0] is pair[1], zip(rest, windows, strict=False))))
        if self.max_gap is not None and (changed := rest[same:] + windows[same:]):
            since = min(int(window.time.min()) for window in changed) - self.max_gap
            while same and int(windows[same - 1].time.max()) >= since:
                same -= 1
        return Change(left, rest[same:], windows[same:]) if 2 * same > len(self._windows) else None


@leaf
def _renumber(variant: Numbers, moved: Numbers, touched: Numbers, placed: Numbers) -> None:
    for customer in range(len(variant)):
        variant[customer] = moved[variant[customer]]
    for i, customer in enumerate(touched):
        variant[customer] = placed[i]


def padded(values: NDArray[T], size: int, fill: int) -> NDArray[T]:
    return (
        values if len(values) == size else np.append(values, np.full(size - len(values), fill, values.dtype))
    )
