"""The customers behind a set of positions: how many they are, and whether two sets have the same."""

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf
from seqtide.mining.bits import ONE, ZERO, int64, leading_zeros, popcount, trailing_zeros
from seqtide.mining.positions import Histories, Positions, history_end, hits, rank


@leaf
def support(histories: Histories, at: Positions, row: NDArray[np.uint64]) -> int:
    """How many customers have a position that is in `at` and in the full bitmap `row`."""
    split = shared_entries(histories, at)
    return short_support(histories, at, row, int64(0), split) + long_support(histories, at, row, split)


@leaf
def shared_entries(histories: Histories, at: Positions) -> int:
    """How many entries of `at` come before those of long histories."""
    if not len(at.words) or at.words[-1] < histories.shared:
        return len(at.words)
    full = len(at.words) == len(histories.every)
    return histories.shared if full else rank(at.words, histories.shared, int64(0), len(at.words))


@leaf
def short_support(histories: Histories, at: Positions, row: NDArray[np.uint64], begin: int, end: int) -> int:
    """`support` within these entries of `at`. Adding ones to a history carries into its guard if it has a bit."""
    masks, words, total = at.masks[begin:end], at.words[begin:end], 0
    guard, shift = histories.guard, histories.shift
    if len(at.masks) == len(row):
        row, guard, shift = row[begin:end], guard[begin:end], shift[begin:end]
        for i in range(len(masks)):
            total += popcount(((masks[i] & row[i]) + ~guard[i]) & guard[i]) << shift[i]
    else:
        for i, word in enumerate(words):
            total += popcount(((masks[i] & row[word]) + ~guard[word]) & guard[word]) << shift[word]
    return total


@leaf
def long_support(histories: Histories, at: Positions, row: NDArray[np.uint64], split: int) -> int:
    """`support` within the entries of `at` from `split`, which are those of long histories."""
    if len(at.masks) == len(row):
        return _full_long_support(histories.last, at.masks[split:], row[split:])
    words, masks, counted, total = at.words[split:], at.masks[split:], 0, 0
    for i in range(len(words)):
        customer = int64(histories.end[words[i]]) * ((masks[i] & row[words[i]]) != ZERO)
        total += customer > counted
        counted = max(counted, customer)
    return total


@leaf
def _full_long_support(last: NDArray[np.uint64], a: NDArray[np.uint64], b: NDArray[np.uint64]) -> int:
    """The same addition one level up: a bit for each word with a match, and each history's last as its guard."""
    total, carry = 0, ZERO
    for block in range(len(last)):
        found, inner = hits(a, b, block), ~last[block]
        early = (found | carry) & inner
        total += popcount((early + inner | found | carry) & last[block])
        carry = np.uint64(early + inner < inner)
    return total


@leaf
def fingerprint(histories: Histories, at: Positions) -> int:
    """A number that depends only on which customers have a position in `at`. There must be some.

    Without a gap limit a pattern has the supporters of any that contains it and has the same support, so the
    number only narrows a search, and the first and last customer will do. Under one it is a hash of them all.
    """
    if not len(histories.reach):
        first, last = 0, len(at.masks) - 1
        while not at.masks[first]:
            first += 1
        while not at.masks[last]:
            last -= 1
        lowest = history_end(histories, 64 * int64(at.words[first]) + trailing_zeros(at.masks[first]))
        highest = history_end(histories, 64 * int64(at.words[last]) + 63 - leading_zeros(at.masks[last]))
        return int64(_mix(np.uint64(lowest), np.uint64(highest)))
    split, total, counted = shared_entries(histories, at), ZERO, 0
    for i in range(split):
        guard = histories.guard[at.words[i]]
        total += _mix((at.masks[i] + ~guard) & guard, np.uint64(at.words[i]))
    for i in range(split, len(at.words)):
        if at.masks[i] and histories.end[at.words[i]] > counted:
            counted = int64(histories.end[at.words[i]])
            total += _mix(ONE, np.uint64(counted))
    return int64(total)


@leaf
def _mix(value: np.uint64, salt: np.uint64) -> np.uint64:
    """Zero stays zero, so full and sparse sets hash alike."""
    value = (value ^ (value >> np.uint64(32))) * ((salt + salt + ONE) * np.uint64(0x9E3779B97F4A7C15))
    value = (value ^ (value >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return value ^ (value >> np.uint64(32))
