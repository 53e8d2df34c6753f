"""How many customers have an item at some position of a set.

Many candidates against few positions are counted by reading the baskets there; few candidates against many
positions by ANDing bitmaps. Neither needs memory beyond one counter an item.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf
from seqtide.mining.bits import ONE, ZERO, int64, popcount, prefetch, trailing_zeros
from seqtide.mining.positions import FULL, Histories, Index, Positions, history_end, rank

_COUNT = 0xFFFFFFFF
_RUNS = 256
_CALL = 30
"""Work is counted in operations of about a nanosecond. A call or a cache miss costs this many."""


class Scratch(NamedTuple):
    tally: NDArray[np.int64]
    """For each item, `customer << 32 | count`. Zero between calls."""
    items: NDArray[np.uint32]
    supports: NDArray[np.int64]
    """With `items`, the result of the last count."""
    row: NDArray[np.uint64]
    """A full bitmap. Zero between calls."""
    runs: NDArray[np.int64]
    work: NDArray[np.int64]


def scratch(items: int, words: int) -> Scratch:
    return Scratch(
        tally=np.zeros(items, np.int64),
        items=np.empty(items + 1, np.uint32),
        supports=np.empty(items + 1, np.int64),
        row=np.zeros(words, np.uint64),
        runs=np.empty((_RUNS + 64, 3), np.int64),
        work=np.zeros(1, np.int64),
    )


@leaf
def support(histories: Histories, at: Positions, row: NDArray[np.uint64]) -> int:
    """How many customers have a position that is in `at` and in the full bitmap `row`."""
    guard, total, split = histories.guard, 0, histories.shared
    # Adding ones to a history carries into its guard exactly if it has a bit.
    if len(at.masks) == len(row):
        for i in range(split):
            total += popcount(((at.masks[i] & row[i]) + ~guard[i]) & guard[i])
        return total + _long_support(histories.last, at.masks[split:], row[split:])
    split = rank(at.words, split, int64(0), len(at.words)) if split < len(row) else len(at.words)
    for i in range(split):
        word = at.words[i]
        total += popcount(((at.masks[i] & row[word]) + ~guard[word]) & guard[word])
    words, masks, counted = at.words[split:], at.masks[split:], 0
    for i in range(len(words)):
        customer = int64(histories.end[words[i]]) * ((masks[i] & row[words[i]]) != ZERO)
        total += customer > counted
        counted = max(counted, customer)
    return total


@leaf
def _long_support(last: NDArray[np.uint64], a: NDArray[np.uint64], b: NDArray[np.uint64]) -> int:
    """The same addition one level up: a bit for each word with a match, and each history's last as its guard."""
    total, carry = 0, ZERO
    for block in range(len(last)):
        own, other, hits = a[64 * block : 64 * block + 64], b[64 * block : 64 * block + 64], ZERO
        for i in range(len(own)):
            hits |= np.uint64(own[i] & other[i] != ZERO) << np.uint64(i)
        inner = ~last[block]
        early = (hits | carry) & inner
        total += popcount((early + inner | hits | carry) & last[block])
        carry = np.uint64(early + inner < inner)
    return total


@leaf
def count(
    histories: Histories,
    index: Index,
    space: Scratch,
    at: Positions,
    candidates: NDArray[np.uint32],
    floor: int,
    reading: int,
) -> int:
    """Find the items that `floor` or more customers have in `at`; only `candidates` can be among them.

    They go to `space.items`, rising, with their `space.supports`. Returns how many there are.
    `reading` is the expected work of reading the baskets at those positions.
    """
    total, size = len(space.row), len(at.masks)
    contiguous = total // FULL
    work = 0 if size == total else size
    for item in candidates:
        theirs = index.first[2 * item + 1] - index.first[2 * item]
        work += _CALL + (theirs // 2 if theirs < total else size // 2 if size < total else contiguous)
        if work > reading:
            return _read(histories, index, space, at, floor, reading < len(space.tally))
    space.work[0] += work
    row = at.masks if size == total else space.row
    for i in range(0 if size == total else size):
        row[at.words[i]] = at.masks[i]
    found = 0
    for item in candidates:
        begin, end = index.first[2 * item], index.first[2 * item + 1]
        if end - begin == total:
            both = support(histories, at, index.ts.masks[begin:end])
        else:
            both = support(histories, Positions(index.ts.words[begin:end], index.ts.masks[begin:end]), row)
        space.items[found], space.supports[found] = item, both
        found += both >= floor
    for i in range(0 if size == total else size):
        row[at.words[i]] = ZERO
    return found


@leaf
def _read(histories: Histories, index: Index, space: Scratch, at: Positions, floor: int, few: bool) -> int:
    """Count by reading baskets. With `few`, list the items met, which beats looking at every counter."""
    tally, items, runs, baskets = space.tally, space.items, space.runs, index.baskets
    touched, i = 0, 0
    while i < len(at.masks):
        # Runs of positions are listed first, so that their cache misses overlap.
        listed = 0
        while i < len(at.masks) and listed < _RUNS:
            mask, base = at.masks[i], 64 * int64(at.words[i])
            while mask:
                filled = mask | (mask - ONE)
                position = base + trailing_zeros(mask)
                prefetch(index.start, position)
                runs[listed, 0], runs[listed, 1] = position, base + trailing_zeros(~filled)
                runs[listed, 2] = history_end(histories, position) << 32
                mask, listed = filled & (filled + ONE), listed + 1
            i += 1
        for run in range(listed):
            begin, end = index.start[np.uint64(runs[run, 0])], index.start[np.uint64(runs[run, 1])]
            prefetch(baskets, begin)
            prefetch(baskets, end)
            runs[run, 0], runs[run, 1] = begin, end
            space.work[0] += _CALL // 3 + end - begin
        for run in range(listed):
            customer = runs[run, 2]
            for j in range(np.uint64(runs[run, 0]), np.uint64(runs[run, 1])):
                item = np.uint32(baskets[j] >> 6)
                cell = tally[item]
                if few:
                    items[touched] = item
                    touched += cell == 0
                tally[item] = customer | ((cell & _COUNT) + (cell < customer))
    found = 0
    for n in range(touched if few else len(tally)):
        item = items[n] if few else np.uint32(n)
        if tally[item] & _COUNT >= floor:
            items[found] = item
            found += 1
        else:
            tally[item] = 0
    sort(items[:found])
    for n in range(found):
        space.supports[n], tally[items[n]] = tally[items[n]] & _COUNT, 0
    space.work[0] += len(at.masks) + (touched if few else len(tally)) + _CALL * found
    return found


@leaf
def common(index: Index, space: Scratch, at: Positions, known: int) -> int:
    """Put in `space.items`, rising, the items that every position of `at` holds. At least `known` are.

    Returns how many there are, or 0 as soon as it is clear that there are just `known`.
    """
    seen = suspects = left = 0
    for i in range(len(at.masks)):
        mask = at.masks[i]
        while mask and left != known:
            position = 64 * int64(at.words[i]) + trailing_zeros(mask)
            left = 0
            for j in range(index.start[position], index.start[position + 1]):
                item = index.baskets[j] >> 6
                if space.tally[item] == seen:
                    space.tally[item] += 1
                    left += 1
                    if not seen:
                        space.items[suspects] = item
                        suspects += 1
            space.work[0] += _CALL + index.start[position + 1] - index.start[position]
            mask, seen = mask & (mask - ONE), seen + 1
        if left == known:
            break
    found = 0
    for item in space.items[:suspects]:
        space.items[found] = item
        found += space.tally[item] == seen
        space.tally[item] = 0
    sort(space.items[:found])
    return found if found > known else 0


@leaf
def fingerprint(histories: Histories, at: Positions) -> int:
    """A 64-bit hash of the set of customers that have a position in `at`."""
    split, total = rank(at.words, histories.shared, int64(0), len(at.words)), ZERO
    if len(at.masks) == len(histories.every):
        for i in range(split):
            total += _mix((at.masks[i] + ~histories.guard[i]) & histories.guard[i], np.uint64(i))
    else:
        for i in range(split):
            guard = histories.guard[at.words[i]]
            total += _mix((at.masks[i] + ~guard) & guard, np.uint64(at.words[i]))
    counted = 0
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


@leaf
def sort(values: NDArray[np.uint32]) -> None:
    """Shell's sort: the lists are short, and numba's own sort takes seconds to compile."""
    gap = len(values)
    while gap > 1:
        gap = gap * 4 // 9 | 1 if gap > 8 else 1
        for i in range(gap, len(values)):
            value, j = values[i], i
            while j >= gap and values[j - gap] > value:
                values[j] = values[j - gap]
                j -= gap
            values[j] = value
