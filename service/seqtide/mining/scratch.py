"""The arrays that one thread counts in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.mining.bits import ALL
from seqtide.mining.positions import Positions

RUNS = 256
"""How many runs of positions are listed at a time."""
PARTS = 16
"""A candidate can be given up after each of this many parts of a bitmap."""
CALL = 30
"""Work is counted in operations of about a nanosecond. A call or a cache miss costs this many."""


class Scratch(NamedTuple):
    tally: NDArray[np.int64]
    """For each item, `customer << 32 | count`. Zero between calls."""
    items: NDArray[np.uint32]
    supports: NDArray[np.int64]
    """With `items`, the result of the last count."""
    row: NDArray[np.uint64]
    """A full bitmap. Zero between calls."""
    ones: NDArray[np.uint64]
    ends: tuple[Positions, Positions]
    following: Positions
    """Room for the results of inferences. Those that lead to a pattern's ends use the two by turns."""
    rest: NDArray[np.int32]
    runs: NDArray[np.int64]
    work: NDArray[np.int64]


def scratch(items: int, words: int) -> Scratch:
    first, second, third = map(Positions, np.empty((3, words), np.uint32), np.empty((3, words), np.uint64))
    return Scratch(
        tally=np.zeros(items, np.int64),
        items=np.empty(items + 1, np.uint32),
        supports=np.empty(items + 1, np.int64),
        row=np.zeros(words, np.uint64),
        ones=np.full(words, ALL),
        ends=(first, second),
        following=third,
        rest=np.empty(PARTS + 3, np.int32),
        runs=np.empty((RUNS + 64, 4), np.int64),
        work=np.zeros(1, np.int64),
    )
