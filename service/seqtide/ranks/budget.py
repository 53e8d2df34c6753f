"""Shares a search's work among threads, and cuts it at a point that does not depend on how many they are."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import on_threads

Part = TypeVar("Part")
Result = TypeVar("Result")

UNBOUNDED = 2**62
FINDING = 5_000
"""The work of a pattern that passes a screen, and so is handled in Python. It also bounds their memory."""
_PART_WORK = 30_000_000
"""Enough that starting a part costs little, and little enough to keep threads evenly busy."""


class Budget:
    """So many operations, for all the rounds of one search."""

    def __init__(self, operations: int, threads: int | None) -> None:
        self.cut = False
        self._left = min(operations, UNBOUNDED)
        self._reserve = self._left // 4
        self._threads = threads

    def spend(self, task: Callable[[Part, int], tuple[Result, int]], parts: Sequence[Part]) -> list[Result]:
        """The results of as many of `parts`, from the first, as the budget pays for in full.

        `task` takes a part and the work that it may do, and returns a result and the work that it did.
        """
        work = [0] * len(parts)

        def attempt(at: int) -> list[Result]:
            allowed = self._left - sum(work[:at])  # At least what it would be if all earlier parts had ended.
            if allowed < 0:
                return []
            result, work[at] = task(parts[at], allowed)
            return [result]

        paid: list[Result] = []
        for at, results in enumerate(on_threads(attempt, range(len(parts)), self._threads)):
            self._left -= work[at]
            if self._left < 0:
                self.cut = True
                break
            paid += results
        return paid

    def release_reserve(self) -> None:
        """After a cut, allow some more work, once, to finish what was found before it."""
        if self.cut and self._reserve:
            self._left, self._reserve = self._reserve, 0


def parts_of(work: NDArray[np.float64]) -> list[slice]:
    """Neighbouring rows, each with its estimate of `work`, as parts of about equal work."""
    part = (np.cumsum(work) - work) // _PART_WORK
    edges = [*np.flatnonzero(np.diff(part, prepend=-1)).tolist(), len(work)]
    return [slice(*ends) for ends in pairwise(edges)]
