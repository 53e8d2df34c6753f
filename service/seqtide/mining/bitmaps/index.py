"""The bitmap index of some histories.

Each transaction has one bit, its *position*, and a history's positions are consecutive, in time order.
Short histories share a word, each under a guard bit. Histories of 3 and 2, lowest bit first:

    position  0 1 2 . 4 5 . . .
    guard     0 0 0 1 0 0 1 1 1    (unused bits count as guards)
    low       1 0 0 0 1 0 0 0 0

A history of 64 or more has words of its own, which come after all the shared ones.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import inner
from seqtide.mining.bitmaps.bits import ZERO, int64, trailing_zeros

FULL = 8
"""A set that touches one word in this many keeps every word: contiguous loops are that much faster."""


NOTES_APART = 32
"""A full bitmap of 128 words or more needs at most one of the notes of `support` for so many."""


class Positions(NamedTuple):
    """`masks[i]` is word `words[i]` of a bitmap. A *full* set lists every word, a *sparse* one some."""

    words: NDArray[np.uint32]
    masks: NDArray[np.uint64]


class Words(NamedTuple):
    """Where the histories lie. Each array has a value for each word, unless it says otherwise."""

    every: NDArray[np.uint32]
    """The word's own number."""
    shared: int
    """How many words hold short histories."""
    guard: NDArray[np.uint64]
    low: NDArray[np.uint64]
    weight: NDArray[np.int32]
    """How many customers each history in the word stands for."""
    end: NDArray[np.uint32]
    """In a long history, the position after it."""
    last: NDArray[np.uint64]
    """A bit for each word of a long history, set if it is that history's last."""


class Reach(NamedTuple):
    """Which positions may follow which. What the limits do not need is empty."""

    gap: NDArray[np.uint32]
    """For each position, the first that is too late to hold the next step."""
    span: NDArray[np.uint32]
    """For each position, the first that is too late to end a match that starts there."""
    back: NDArray[np.uint64]
    """Row j holds bit j of the lowest bit in its word that each position may follow."""


class Baskets(NamedTuple):
    """Position p holds the `entries` from `start[p]` to `start[p + 1]`, each `item << 6 | p % 64`."""

    start: NDArray[np.uint32]
    entries: NDArray[np.uint32]


class Bitmaps(NamedTuple):
    """The positions of item x, its TS, are `words` and `masks` from `bounds[x, 0]` to `bounds[x, 1]`."""

    bounds: NDArray[np.int64]
    words: NDArray[np.uint32]
    masks: NDArray[np.uint64]


class Later(NamedTuple):
    """What each item can reach as a later step than the first. It is filled in when a count first needs it."""

    supports: NDArray[np.int64]
    """All -1 until then."""
    running: NDArray[np.int64]
    """The notes of `support` for each full bitmap, at a NOTES_APART-th of its place in `Bitmaps.masks`."""


class Index(NamedTuple):
    words: Words
    reach: Reach
    baskets: Baskets
    bitmaps: Bitmaps
    digests: NDArray[np.uint64]
    """Of each history, in the order of their positions."""
    first_history: NDArray[np.uint32]
    """Of each word."""
    until_anchor: NDArray[np.uint64]
    """The full bitmap of the positions up to each history's last with the item of `containing`. Else empty."""
    later: Later


@inner
def ts(bitmaps: Bitmaps, every: NDArray[np.uint32], item: int) -> Positions:
    """Empty for a negative item."""
    begin, end = (bitmaps.bounds[item, 0], bitmaps.bounds[item, 1]) if item >= 0 else (0, 0)
    return Positions(
        every if end - begin == len(every) else bitmaps.words[begin:end], bitmaps.masks[begin:end]
    )


@inner
def history_end(words: Words, position: int) -> int:
    """The position after the history that holds `position`. It also tells histories apart."""
    word = position >> 6
    if word >= words.shared:
        return int64(words.end[word])
    return position + trailing_zeros(words.guard[word] >> np.uint64(position & 63))


@inner
def rank(values: NDArray[np.integer], value: int, begin: int, end: int) -> int:
    """The first place from `begin` to `end` where `values` reach `value`, else `end`."""
    size = end - begin
    while size:
        half = size >> 1
        begin += (size - half) * int(values[np.uint64(begin + half)] < value)
        size = half
    return begin


@inner
def hits(a: NDArray[np.uint64], b: NDArray[np.uint64], block: int) -> np.uint64:
    """A bit for each word of a block of 64 in which `a` and `b` meet. This vectorises; a branch would not."""
    own, other, found = a[64 * block : 64 * block + 64], b[64 * block : 64 * block + 64], ZERO
    for i in range(len(own)):
        found |= np.uint64(own[i] & other[i] != ZERO) << np.uint64(i)
    return found
