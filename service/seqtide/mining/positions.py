"""Sets of transactions as bitmaps, and Tsai's inferences as operations on them.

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
from seqtide.mining.bits import ALL, ONE, ZERO, int64, leading_zeros, popcount, trailing_zeros

FULL = 8
"""A set that touches one word in this many keeps every word: contiguous loops are that much faster."""

PLANES = np.array([sum(1 << bit for bit in range(64) if bit >> j & 1) for j in range(6)], np.uint64)
"""The bits whose number has bit j."""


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


@kernel
def ts(histories: Histories, index: Index, item: int) -> Positions:
    begin, end = index.first[2 * item], index.first[2 * item + 1]
    words = histories.every if end - begin == len(histories.every) else index.ts.words[begin:end]
    return Positions(words, index.ts.masks[begin:end])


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


@kernel
def intersect(a: Positions, b: Positions, total: int, support: int) -> Positions:
    """Inference 1: the positions in both sets, of `total` words. They belong to about `support` customers."""
    if len(a.masks) > len(b.masks):
        a, b = b, a
    size = len(a.masks)
    if size == total and support * FULL < total:
        return _sparse(a.words, a.masks, b.masks)
    masks = np.empty(size, np.uint64)
    if size == total:
        for i in range(size):
            masks[i] = a.masks[i] & b.masks[i]
        return Positions(a.words, masks)
    if len(b.masks) == total:
        for i in range(size):
            masks[i] = a.masks[i] & b.masks[a.words[i]]
    else:
        j, last, stride = 0, len(b.words) - 1, 2 * len(b.words) // max(size, 1) + 1
        for i in range(size):
            while j + stride < last and b.words[j + stride] < a.words[i]:
                j += stride
            j = rank(b.words, int64(a.words[i]), j, min(j + stride, last))
            masks[i] = a.masks[i] & b.masks[j] if b.words[j] == a.words[i] else ZERO
    return _sparse(a.words, masks, masks)


@kernel
def follow(histories: Histories, ends: Positions) -> Positions:
    """Inferences 2 and 3: the positions that may hold the next step, given where the last one can be."""
    masks = np.empty_like(ends.masks)
    guard, low, back = histories.guard, histories.low, histories.back
    full = len(masks) == len(histories.every)
    if len(histories.reach):
        for i in range(len(masks)):
            masks[i] = _within_gap(ends.masks[i], back, i if full else int64(ends.words[i]))
    elif full:
        for i in range(len(masks)):
            masks[i] = _after_first(ends.masks[i], guard[i], low[i])
    else:
        for i in range(len(masks)):
            masks[i] = _after_first(ends.masks[i], guard[ends.words[i]], low[ends.words[i]])
    if len(masks) and ends.words[-1] >= histories.shared:
        return _carry(histories, ends, masks)
    return Positions(ends.words, masks)


@leaf
def _after_first(mask: np.uint64, guard: np.uint64, low: np.uint64) -> np.uint64:
    # Subtracting a history's lowest bit flips everything up to its first match. The guard stops the borrow.
    guarded = mask | guard
    return ~(((guarded - low) ^ guarded) | guard)


@leaf
def _within_gap(mask: np.uint64, back: NDArray[np.uint64], word: int) -> np.uint64:
    # An addition carries each match up to the next one. Doing so for each bit of the matches' numbers gives,
    # for all 64 positions at once, the number of the nearest match below, to be compared with `back`.
    near = ALL
    for j in range(6):
        nearest = (~mask + ((mask & PLANES[j]) << ONE)) ^ ~mask
        near = (nearest & ~back[j, word]) | (near & ~(nearest ^ back[j, word]))
    return near & ~((mask - ONE) ^ mask)


@kernel
def _carry(histories: Histories, ends: Positions, masks: NDArray[np.uint64]) -> Positions:
    """Add to `masks` what matches in long histories reach in later words."""
    split, total = rank(ends.words, histories.shared, int64(0), len(masks)), len(histories.every)
    full = len(masks) == total
    words = ends.words if full else np.empty(split + total - histories.shared, np.uint32)
    out = masks if full else np.empty(len(words), np.uint64)
    for i in range(0 if full else split):
        words[i], out[i] = ends.words[i], masks[i]
    count, until = split, 0
    for i in range(split, len(masks)):
        word, mask = int64(ends.words[i]), masks[i]
        following = int64(ends.words[i + 1]) if i + 1 < len(masks) else total
        while True:
            covered = max(until - 64 * word, 0)
            mask |= ALL if covered >= 64 else (ONE << np.uint64(covered)) - ONE
            words[count], out[count] = word, mask
            count += 1
            if word == ends.words[i] and ends.masks[i]:
                last = 64 * word + 63 - leading_zeros(ends.masks[i])
                until = int64(histories.reach[last] if len(histories.reach) else histories.end[word])
            word, mask = word + 1, ZERO
            if word == following or 64 * word >= until:
                break
    return Positions(words, out) if full else _sparse(words, out[:count], out[:count])


@leaf
def hits(a: NDArray[np.uint64], b: NDArray[np.uint64], block: int) -> np.uint64:
    """A bit for each word of a block of 64 in which `a` and `b` meet. This vectorises; a branch would not."""
    own, other, found = a[64 * block : 64 * block + 64], b[64 * block : 64 * block + 64], ZERO
    for i in range(len(own)):
        found |= np.uint64(own[i] & other[i] != ZERO) << np.uint64(i)
    return found


@kernel
def _sparse(words: NDArray[np.uint32], a: NDArray[np.uint64], b: NDArray[np.uint64]) -> Positions:
    """`a & b` without its empty words."""
    blocks, count = np.empty((len(a) + 63) >> 6, np.uint64), 0
    for block in range(len(blocks)):
        blocks[block] = hits(a, b, block)
        count += popcount(blocks[block])
    kept, masks, at = np.empty(count, np.uint32), np.empty(count, np.uint64), ZERO
    for block in range(len(blocks)):
        found = blocks[block]
        while found:
            i = np.uint64(64 * block + trailing_zeros(found))
            kept[at], masks[at] = words[i], a[i] & b[i]
            found, at = found & (found - ONE), at + ONE
    return Positions(kept, masks)
