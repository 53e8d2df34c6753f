"""SPAM's two joins, which are also Tsai's inferences.

An i-step intersects where a pattern ends with an item's TS. An s-step first turns those ends into the positions that
may `follow`. Each join writes into `out`, which has room for every word, and returns how many entries it wrote.
The `words` of a full set are not written.
"""

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import inner
from seqtide.mining.bitmaps.bits import ALL, ONE, ZERO, int64, leading_zeros, trailing_zeros
from seqtide.mining.bitmaps.index import FULL, Positions, Reach, Words, hits, rank

PLANES = np.array([sum(1 << bit for bit in range(64) if bit >> j & 1) for j in range(6)], np.uint64)
"""The bits whose number has bit j."""


@inner
def intersect(a: Positions, b: Positions, total: int, out: Positions) -> int:
    """The positions in both sets, of a bitmap with `total` words."""
    if len(a.masks) > len(b.masks):
        a, b = b, a
    size = len(a.masks)
    masks = out.masks[:size]
    if size == total:
        touched = 0
        for i in range(size):
            masks[i] = a.masks[i] & b.masks[i]
            touched += masks[i] != ZERO
        if touched * FULL >= total:
            return size
    elif len(b.masks) == total:
        for i in range(size):
            masks[i] = a.masks[i] & b.masks[a.words[i]]
    else:
        j, last = int64(0), len(b.words) - 1
        stride = 2 * len(b.words) // max(size, 1) + 1
        for i in range(size):
            while j + stride < last and b.words[j + stride] < a.words[i]:
                j += stride
            j = rank(b.words, int64(a.words[i]), j, min(j + stride, last))
            masks[i] = a.masks[i] & b.masks[j] if b.words[j] == a.words[i] else ZERO
    kept = ZERO
    for block in range((size + 63) >> 6):
        filled = hits(masks, masks, block)
        while filled:
            at = np.uint64(64 * block + trailing_zeros(filled))
            out.words[kept], masks[kept] = a.words[at], masks[at]
            filled, kept = filled & (filled - ONE), kept + ONE
    return int64(kept)


@inner
def follow(words: Words, reach: Reach, ends: Positions, out: Positions) -> int:
    """The positions that may hold the next step, given where the last one can be."""
    size, total, gapped = len(ends.masks), len(words.every), len(reach.gap) > 0
    if size == total and gapped:
        for i in range(size):
            out.masks[i] = _within_gap(ends.masks[i], reach.back, i)
    elif size == total:
        for i in range(size):
            out.masks[i] = _after_first(ends.masks[i], words.guard[i], words.low[i])
    written = until = 0  # A match in an earlier word of a long history reaches `until` that position.
    for i in range(words.shared if size == total else 0, size):
        word, mask = int64(ends.words[np.uint64(i)]), ends.masks[np.uint64(i)]
        if size == total:
            out.masks[np.uint64(i)] |= _below(until, word)
        else:
            own = np.uint64(word)
            later = (
                _within_gap(mask, reach.back, word)
                if gapped
                else _after_first(mask, words.guard[own], words.low[own])
            )
            later |= _below(until, word)
            out.words[np.uint64(written)], out.masks[np.uint64(written)] = word, later
            written += int(later != ZERO)
        if word < words.shared:
            continue
        last = np.uint64(64 * word + 63 - leading_zeros(mask | ONE))
        stop = int64(reach.gap[last] if gapped else words.end[np.uint64(word)])
        until = max(until, stop if mask else 0)
        if size < total:
            for between in range(
                word + 1, min(int64(ends.words[i + 1]) if i + 1 < size else total, (until + 63) >> 6)
            ):
                out.words[written], out.masks[written] = between, _below(until, between)
                written += 1
    return total if size == total else written


@inner
def follow_in_span(
    reach: Reach,
    ends: Positions,
    deadlines: NDArray[np.uint32],
    out: Positions,
    out_deadlines: NDArray[np.uint32],
) -> int:
    """`follow` under a span. A position's *deadline* is the first that is too late for the match that led to it.

    The latest end before a position belongs to the match that started last, so only that one matters.
    """
    written, previous = 0, -1
    stop = deadline = 0  # Of the previous end.
    for i in range(len(ends.masks) + 1):
        # One more turn, past all positions, finishes the last end.
        mask, base = (
            (ends.masks[i], 64 * int64(ends.words[i])) if i < len(ends.masks) else (ONE, len(reach.gap))
        )
        while mask:
            end = base + trailing_zeros(mask)
            mask &= mask - ONE
            position, stop = previous + 1, min(stop, end + 1)
            while position < stop:
                word = position >> 6
                if not written or out.words[written - 1] != word:
                    out.words[written], out.masks[written] = word, ZERO
                    written += 1
                out.masks[written - 1] |= _below(stop, word) & ALL << np.uint64(position & 63)
                for at in range(position, min(stop, 64 * word + 64)):
                    out_deadlines[np.uint64(at)] = deadline
                position = 64 * word + 64
            if end < len(reach.gap):
                previous, deadline = end, int64(deadlines[np.uint64(end)])
                stop = min(deadline, int64(reach.gap[np.uint64(end)]))
    return written


@inner
def _after_first(mask: np.uint64, guard: np.uint64, low: np.uint64) -> np.uint64:
    # Subtracting a history's lowest bit flips everything up to its first match. The guard stops the borrow.
    guarded = mask | guard
    return ~(((guarded - low) ^ guarded) | guard)


@inner
def _within_gap(mask: np.uint64, back: NDArray[np.uint64], word: int) -> np.uint64:
    # An addition carries each match up to the next one. Doing so for each bit of the matches' numbers gives,
    # for all 64 positions at once, the number of the nearest match below, to be compared with `back`.
    near = ALL
    for j in range(6):
        nearest = (~mask + ((mask & PLANES[j]) << ONE)) ^ ~mask
        near = (nearest & ~back[j, word]) | (near & ~(nearest ^ back[j, word]))
    return near & ~((mask - ONE) ^ mask)


@inner
def _below(position: int, word: int) -> np.uint64:
    """The bits of a word that come before `position`."""
    bits = max(position - 64 * word, 0)
    return ALL if bits >= 64 else (ONE << np.uint64(bits)) - ONE
