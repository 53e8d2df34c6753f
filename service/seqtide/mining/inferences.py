"""Tsai's inferences, as operations on positions.

Each writes into `out`, which has room for every word and holds the masks of no argument. The result is borrowed from
`out` and the arguments: `keep` it before they are reused.
"""

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf
from seqtide.mining.bits import ALL, ONE, ZERO, borrow, int64, leading_zeros, trailing_zeros
from seqtide.mining.positions import FULL, Histories, Positions, hits, rank

PLANES = np.array([sum(1 << bit for bit in range(64) if bit >> j & 1) for j in range(6)], np.uint64)
"""The bits whose number has bit j."""


@leaf
def intersect(histories: Histories, a: Positions, b: Positions, support: int, out: Positions) -> Positions:
    """Inference 1: the positions in both sets. They belong to about `support` customers."""
    if len(a.masks) > len(b.masks):
        a, b = b, a
    size, total = len(a.masks), len(histories.every)
    if size == total and support * FULL < total:
        return _sparse(a.words, a.masks, b.masks, out)
    masks = out.masks[:size]
    if size == total:
        for i in range(size):
            masks[i] = a.masks[i] & b.masks[i]
        return borrow(Positions(histories.every, masks))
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
    return _sparse(a.words, masks, masks, out)


@leaf
def follow(histories: Histories, ends: Positions, out: Positions) -> Positions:
    """Inferences 2 and 3: the positions that may hold the next step, given where the last one can be."""
    # They go at the end, so that `_carry` never overtakes them.
    masks = out.masks[len(out.masks) - len(ends.masks) :]
    guard, low, back = histories.guard, histories.low, histories.back
    full = len(masks) == len(histories.every)
    if len(histories.reach) and full:
        for i in range(len(masks)):
            masks[i] = _within_gap(ends.masks[i], back, i)
    elif len(histories.reach):
        for i in range(len(masks)):
            masks[i] = _within_gap(ends.masks[i], back, int64(ends.words[i]))
    elif full:
        for i in range(len(masks)):
            masks[i] = _after_first(ends.masks[i], guard[i], low[i])
    else:
        for i in range(len(masks)):
            masks[i] = _after_first(ends.masks[i], guard[ends.words[i]], low[ends.words[i]])
    if len(masks) and ends.words[-1] >= histories.shared:
        return _carry(histories, ends, masks, out)
    return borrow(Positions(ends.words, masks))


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


@leaf
def _carry(histories: Histories, ends: Positions, masks: NDArray[np.uint64], out: Positions) -> Positions:
    """Add to `masks` what matches in long histories reach in later words."""
    total, until = len(histories.every), 0
    if len(masks) == total:
        for word in range(np.uint64(histories.shared), np.uint64(total)):
            masks[word] |= _below(until, int64(word))
            until = max(until, _reach(histories, int64(word), ends.masks[word]))
        return borrow(Positions(histories.every, masks))
    count = split = rank(ends.words, histories.shared, int64(0), len(masks))
    for i in range(split):
        out.words[i], out.masks[i] = ends.words[i], masks[i]
    for i in range(split, len(masks)):
        word, following = int64(ends.words[i]), int64(ends.words[i + 1]) if i + 1 < len(masks) else total
        out.words[count], out.masks[count] = word, masks[i] | _below(until, word)
        count, until = count + 1, max(until, _reach(histories, word, ends.masks[i]))
        for later in range(word + 1, min(following, (until + 63) >> 6)):
            out.words[count], out.masks[count] = later, _below(until, later)
            count += 1
    return _sparse(out.words, out.masks[:count], out.masks[:count], out)


@leaf
def _reach(histories: Histories, word: int, mask: np.uint64) -> int:
    """The first position too late to follow any in this word of a long history. 0 if it has none."""
    last = np.uint64((64 * word + 63 - leading_zeros(mask)) * (mask != ZERO))
    reach = histories.reach[last] if len(histories.reach) else histories.end[np.uint64(word)]
    return int64(reach * (mask != ZERO))


@leaf
def _below(position: int, word: int) -> np.uint64:
    """The bits of a word that come before `position`."""
    bits = max(position - 64 * word, 0)
    return ALL if bits >= 64 else (ONE << np.uint64(bits)) - ONE


@leaf
def _sparse(
    words: NDArray[np.uint32], a: NDArray[np.uint64], b: NDArray[np.uint64], out: Positions
) -> Positions:
    """`a & b` without its empty words. They may lie at the start of `out`."""
    at = ZERO
    for block in range((len(a) + 63) >> 6):
        found = hits(a, b, block)
        while found:
            i = np.uint64(64 * block + trailing_zeros(found))
            out.words[at], out.masks[at] = words[i], a[i] & b[i]
            found, at = found & (found - ONE), at + ONE
    return borrow(Positions(out.words[:at], out.masks[:at]))
