"""The customers behind a set of positions: how many they are, and a hash of who."""

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import inner
from seqtide.mining.bitmaps.bits import ONE, ZERO, int64, popcount, trailing_zeros
from seqtide.mining.bitmaps.index import Positions, Words, hits, rank

RECORD, NEVER = -1, 2**62
"""In place of a `slack`."""
_PART = 128
"""A count can be given up after each so many entries: often enough, and worth the start of a vector loop."""


@inner
def support(
    words: Words, at: Positions, row: NDArray[np.uint64], running: NDArray[np.int64], slack: int
) -> int:
    """How many customers have a position that is in `at` and in the full bitmap `row`.

    With a `slack` of RECORD, it notes its total so far in `running` after each part of `at`. Otherwise it gives up,
    and returns 0, as soon as it is more than `slack` behind those notes.
    """
    guard, weight, masks, is_full = words.guard, words.weight, at.masks, len(at.masks) == len(row)
    short = words.shared if is_full else len(masks)
    if not is_full and short and at.words[short - 1] >= words.shared:
        short = rank(at.words, words.shared, int64(0), short)
    total = part = int64(0)
    for begin in range(0, short, _PART):
        # Adding ones to a short history carries into its guard if it has a bit.
        first, last = np.uint64(begin), np.uint64(min(begin + _PART, short))
        if is_full:
            for i in range(first, last):
                total += popcount(((masks[i] & row[i]) + ~guard[i]) & guard[i]) * int64(weight[i])
        else:
            for i in range(first, last):
                word = at.words[i]
                total += popcount(((masks[i] & row[word]) + ~guard[word]) & guard[word]) * int64(weight[word])
        if _falls_behind(running, part, total, slack):
            return 0
        part += 1
    if not is_full:
        counted = 0
        for i in range(np.uint64(short), np.uint64(len(masks))):
            word = at.words[i]
            history = int64(words.end[word]) * int(masks[i] & row[word] != ZERO)
            total += int64(weight[word]) * int(history > counted)
            counted = max(counted, history)
        return total

    # The same addition one level up: a bit for each word with a match, and each history's last as its guard.
    masks, row, weight, carry = masks[short:], row[short:], weight[short:], ZERO
    for block in range(len(words.last)):
        found, inside = hits(masks, row, block), ~words.last[block]
        early = (found | carry) & inside
        histories = (early + inside | found | carry) & words.last[block]
        carry = np.uint64(early + inside < inside)
        if weight[64 * block] == weight[min(64 * block + 63, len(weight) - 1)]:  # Weights are sorted.
            total += popcount(histories) * int64(weight[64 * block])
            histories = ZERO
        while histories:
            total += int64(weight[64 * block + trailing_zeros(histories)])
            histories &= histories - ONE
        if _falls_behind(running, part + block, total, slack):
            return 0
    return total


@inner
def _falls_behind(running: NDArray[np.int64], part: int, total: int, slack: int) -> bool:
    if slack == RECORD:
        running[part] = total
    return bool(RECORD < slack < NEVER and running[part] - total > slack)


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
