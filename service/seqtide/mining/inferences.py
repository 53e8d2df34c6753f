"""Tsai's inferences, as operations on positions."""

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import ALL, ONE, ZERO, int64, leading_zeros, popcount, trailing_zeros
from seqtide.mining.positions import FULL, Histories, Positions, hits, rank

PLANES = np.array([sum(1 << bit for bit in range(64) if bit >> j & 1) for j in range(6)], np.uint64)
"""The bits whose number has bit j."""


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
