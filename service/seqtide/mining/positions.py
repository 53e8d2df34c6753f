"""Sets of transactions as bitmaps.

Each transaction has one bit, its *position*, and a customer's positions are consecutive, in time order.
Short histories share a word, each under a guard bit. Histories of 3 and 2, lowest bit first:

    position  0 1 2 . 4 5 . . .
    guard     0 0 0 1 0 0 1 1 1    (unused bits count as guards)
    low       1 0 0 0 1 0 0 0 0

A history of 64 or more has words of its own, which come after all the shared ones.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import ZERO, borrow, int64, trailing_zeros

FULL = 8
"""A set that touches one word in this many keeps every word: contiguous loops are that much faster."""


class Positions(NamedTuple):
    """`masks[i]` is word `words[i]` of the bitmap. A *full* set lists every word, a *sparse* one some."""

    words: NDArray[np.uint32]
    masks: NDArray[np.uint64]


class Histories(NamedTuple):
    """Where each customer's history lies."""

    every: NDArray[np.uint32]
    """The numbers of all words."""
    shared: int
    """How many words hold short histories."""
    guard: NDArray[np.uint64]
    low: NDArray[np.uint64]
    shift: NDArray[np.uint8]
    """Each history in a word stands for `1 << shift` customers."""
    end: NDArray[np.uint32]
    """For a word of a long history, the position after that history."""
    last: NDArray[np.uint64]
    """A bit for each word of a long history, set if it is that history's last."""
    reach: NDArray[np.uint32]
    """Under a gap limit, the first position that is too late to follow each position. Else empty."""
    back: NDArray[np.uint64]
    """Under a gap limit, row j holds bit j of the lowest bit in its word that each position may follow."""


class Index(NamedTuple):
    """The transactions of the items worth searching, by item and by position."""

    first: NDArray[np.int64]
    ts: Positions
    """Item x's TS is entries `first[2 x]` to `first[2 x + 1]`."""
    start: NDArray[np.uint32]
    baskets: NDArray[np.uint32]
    """Position p holds entries `start[p]` to `start[p + 1]`, each `item << 6 | p % 64`."""


@leaf
def ts(histories: Histories, index: Index, item: int) -> Positions:
    begin, end = index.first[2 * item], index.first[2 * item + 1]
    words = histories.every if end - begin == len(histories.every) else index.ts.words[begin:end]
    return borrow(Positions(words, index.ts.masks[begin:end]))


@kernel
def keep(histories: Histories, at: Positions) -> Positions:
    """A copy that lasts as long as `histories`."""
    words = histories.every if len(at.words) == len(histories.every) else at.words.copy()
    return Positions(words, at.masks.copy())


@leaf
def history_end(histories: Histories, position: int) -> int:
    """The position after the history that holds `position`. It also tells customers apart."""
    word = position >> 6
    if word >= histories.shared:
        return int64(histories.end[word])
    return position + int(trailing_zeros(histories.guard[word] >> np.uint64(position & 63)))


@leaf
def rank(words: NDArray[np.uint32], word: int, begin: int, end: int) -> int:
    """The first entry from `begin` to `end` that is at least `word`, else `end`."""
    size = end - begin
    while size:
        half = size >> 1
        below = words[np.uint64(begin + half)] < word
        begin += (size - half) * below
        size = half
    return begin


@leaf
def hits(a: NDArray[np.uint64], b: NDArray[np.uint64], block: int) -> np.uint64:
    """A bit for each word of a block of 64 in which `a` and `b` meet. This vectorises; a branch would not."""
    own, other, found = a[64 * block : 64 * block + 64], b[64 * block : 64 * block + 64], ZERO
    for i in range(len(own)):
        found |= np.uint64(own[i] & other[i] != ZERO) << np.uint64(i)
    return found
