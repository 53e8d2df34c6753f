"""Drops most of the items from excerpts, 64 entries at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import ALL, ONE, ZERO, int64, popcount, trailing_zeros
from seqtide.mining.excerpts import Excerpts


class _Marks(NamedTuple):
    """A bit for each entry, and the number of set bits before each word."""

    bits: NDArray[np.uint64]
    before: NDArray[np.int64]


@kernel
def narrow(excerpts: Excerpts, number: NDArray[np.int32]) -> Excerpts:
    """A copy with only the items that have a `number`, and with exact lengths."""
    old, begin, end = excerpts.entries, np.empty_like(excerpts.begin), np.empty_like(excerpts.end)
    kept, opening = _mark(old[0], number)
    new, length, at = np.empty((len(old), kept.before[-1]), np.uint32), np.empty_like(begin), ZERO
    for word, left in enumerate(kept.bits):
        while left:
            bit, left = np.uint64(trailing_zeros(left)), left & (left - ONE)
            i = np.uint64(64 * word) + bit
            new[0, at] = old[0, i] & ~ONE | opening.bits[word] >> bit & ONE
            if len(old) > 1:
                new[1, at] = _rank(kept, i + old[1, i]) - int64(at)
            at += ONE
    for s in range(len(length)):
        begin[s], end[s] = _rank(kept, excerpts.begin[s]), _rank(kept, excerpts.end[s])
        length[s] = _rank(opening, excerpts.end[s]) - _rank(opening, excerpts.begin[s])
    return Excerpts(new, begin, end, excerpts.weight, length)


@kernel
def _mark(entries: NDArray[np.uint32], number: NDArray[np.int32]) -> tuple[_Marks, _Marks]:
    """The entries to keep, and those of them that will open a transaction."""
    words, carry = len(entries) // 64 + 1, ZERO
    bits, before = np.empty((2, words), np.uint64), np.zeros((2, words + 1), np.int64)
    for word in range(words):
        block, kept, opened = entries[64 * word : 64 * word + 64], ZERO, ZERO
        for i in range(len(block)):
            kept |= np.uint64(number[block[i] >> ONE] >= 0) << np.uint64(i)
            opened |= (block[i] & ONE) << np.uint64(i)
        # The addition carries an opening up through the dropped entries, to the next that is kept.
        dropped = (opened | carry) & ~kept
        opening, carry = (dropped + ~kept | opened | carry) & kept, np.uint64(dropped + ~kept < dropped)
        bits[0, word], before[0, word + 1] = kept, before[0, word] + popcount(kept)
        bits[1, word], before[1, word + 1] = opening, before[1, word] + popcount(opening)
    return _Marks(bits[0], before[0]), _Marks(bits[1], before[1])


@leaf
def _rank(marks: _Marks, entry: np.uint64) -> int:
    """How many marks lie before an entry."""
    word, bit = np.uint64(entry) >> np.uint64(6), np.uint64(entry) & np.uint64(63)
    return int64(marks.before[word] + popcount(marks.bits[word] & ~(ALL << bit)))
