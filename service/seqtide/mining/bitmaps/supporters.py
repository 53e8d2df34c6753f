"""The customers behind a set of positions: how many they are, and a hash of who."""

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import inner
from seqtide.mining.bitmaps.bits import ONE, ZERO, int64, popcount, trailing_zeros
from seqtide.mining.bitmaps.index import Positions, Words, hits, rank


@inner
def support(words: Words, at: Positions, row: NDArray[np.uint64]) -> int:
    """How many customers have a position that is in `at` and in the full bitmap `row`.

    Adding ones to a short history carries into its guard if it has a bit.
    """
    guard, weight, masks, total = words.guard, words.weight, at.masks, 0
    if len(masks) == len(row):
        for i in range(words.shared):
            total += popcount(((masks[i] & row[i]) + ~guard[i]) & guard[i]) * int64(weight[i])
        return total + _long_support(
            words.last, weight[words.shared :], masks[words.shared :], row[words.shared :]
        )
    short = len(masks)
    if short and at.words[short - 1] >= words.shared:
        short = rank(at.words, words.shared, int64(0), short)
    for i in range(short):
        word = at.words[i]
        total += popcount(((masks[i] & row[word]) + ~guard[word]) & guard[word]) * int64(weight[word])
    counted = 0
    for i in range(np.uint64(short), np.uint64(len(masks))):
        word = at.words[i]
        history = int64(words.end[word]) * int(masks[i] & row[word] != ZERO)
        total += int64(weight[word]) * int(history > counted)
        counted = max(counted, history)
    return total


@inner
def _long_support(
    last: NDArray[np.uint64], weight: NDArray[np.int32], a: NDArray[np.uint64], b: NDArray[np.uint64]
) -> int:
    """The same addition one level up: a bit for each word with a match, and each history's last as its guard."""
    total, carry = 0, ZERO
    for block in range(len(last)):
        found, inside = hits(a, b, block), ~last[block]
        early = (found | carry) & inside
        histories = (early + inside | found | carry) & last[block]
        carry = np.uint64(early + inside < inside)
        if weight[64 * block] == weight[min(64 * block + 63, len(weight) - 1)]:  # They are sorted.
            total += popcount(histories) * int64(weight[64 * block])
            continue
        while histories:
            total += int64(weight[64 * block + trailing_zeros(histories)])
            histories &= histories - ONE
    return total


@inner
def fingerprint(
    words: Words, digests: NDArray[np.uint64], first_history: NDArray[np.uint32], at: Positions
) -> np.uint64:
    """The sum, modulo 2⁶⁴, of the digest of each customer with a position in `at`."""
    total, counted = ZERO, -1
    for i in range(len(at.masks)):
        word, own = at.words[i], ZERO
        first = int64(first_history[word])
        if word < words.shared:
            guards = (at.masks[i] + ~words.guard[word]) & words.guard[word]
            while guards:
                own += digests[np.uint64(first + popcount(words.low[word] & ~guards & (guards - ONE)) - 1)]
                guards &= guards - ONE
        elif at.masks[i] and first != counted:
            own, counted = digests[first], first
        total += own * np.uint64(int64(words.weight[word]))
    return total
