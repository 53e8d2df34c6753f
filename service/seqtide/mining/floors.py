"""Guesses how low a search must go. A wrong guess costs another search, and never changes an answer."""

from math import isqrt
from typing import NamedTuple

from seqtide.mining.scope import Scope

_STEEP = 16
"""Below this support, each level can hold several times the patterns of the last, so a floor comes down by degrees."""


class Floors(NamedTuple):
    item: int
    """The least bound of an item to search."""
    pattern: int
    """The least support of a pattern to keep."""
    enough: int
    """As `Goal.enough`."""


class Forecast:
    """`threshold` is the support at which the next search expects to stop."""

    def __init__(self, top: int) -> None:
        self.threshold: int | None = None
        self._top, self._margin, self._admitted = top, 0, 0

    def first(self, scope: Scope) -> Floors:
        # A quarter more than the patterns that were needed last time leaves room for some to be absorbed.
        needed = max(self._admitted, self._top)
        enough = needed + needed // 4 + 8
        if self.threshold:
            floor = max(scope.min_support, min(self.threshold - self._margin, scope.highest))
            return Floors(floor, floor, enough)
        # A search of the commonest items costs little, and its threshold is a floor for the real one.
        # The square root of k items have k pairs.
        return Floors(scope.bound_of(8 + 3 * isqrt(self._top)), scope.min_support, enough)

    def lower(self, floors: Floors, found: int, min_support: int) -> Floors:
        """After a search down to `floors` has `found` too few patterns. Items cost more than a low floor does."""
        item, pattern = floors.pattern * 2 // 3, floors.pattern // 3
        if 2 * found >= self._top:
            item = pattern = floors.pattern - 1 - floors.pattern // 8
        elif floors.pattern < _STEEP:
            is_near = 8 * found >= self._top
            item = pattern = floors.pattern - 1 - floors.pattern // (8 if is_near else 3)
        return Floors(max(min_support, item), max(min_support, pattern), floors.enough)

    def learn(self, threshold: int, admitted: int) -> None:
        """The next floor lies below this threshold by twice its last change, and by 3% to 25%."""
        change = abs(threshold - self.threshold) if self.threshold else threshold // 20
        most = threshold // 8 if threshold < _STEEP else threshold // 4 + 1
        self._margin = min(max(2 * change, threshold // 30, self._margin * 3 // 4) + 1, most)
        self.threshold, self._admitted = threshold, admitted


def with_reserve(least: int) -> int:
    """The bound down to which items are kept for later ticks, where a missing one means counting afresh.

    A count wanders by about its square root, and drifts by a few percent.
    """
    return least - 4 * isqrt(least) - least // 32


def from_sample(threshold: int, rate: int) -> int:
    """A floor from the threshold among one customer in `rate`. The best of many noisy counts are too high."""
    return rate * (threshold - isqrt(threshold))
