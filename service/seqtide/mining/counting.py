"""How many customers have an item at some position of a set.

Many candidates against few positions are counted by reading the baskets there; few candidates against many
positions by ANDing bitmaps. Neither needs memory beyond one counter an item.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf
from seqtide.mining.bits import ALL, ONE, ZERO, int64, prefetch, trailing_zeros
from seqtide.mining.positions import FULL, Histories, Index, Positions, history_end
from seqtide.mining.supporters import long_support, shared_entries, short_support, support

_COUNT = 0xFFFFFFFF
_RUNS = 256
PARTS = 16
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
    ones: NDArray[np.uint64]
    rest: NDArray[np.int32]
    runs: NDArray[np.int64]
    work: NDArray[np.int64]


def scratch(items: int, words: int) -> Scratch:
    return Scratch(
        tally=np.zeros(items, np.int64),
        items=np.empty(items + 1, np.uint32),
        supports=np.empty(items + 1, np.int64),
        row=np.zeros(words, np.uint64),
        ones=np.full(words, ALL),
        rest=np.empty(PARTS + 3, np.int32),
        runs=np.empty((_RUNS + 64, 4), np.int64),
        work=np.zeros(1, np.int64),
    )


@leaf
def count(
    histories: Histories,
    index: Index,
    space: Scratch,
    at: Positions,
    candidates: NDArray[np.uint32],
    tails: NDArray[np.int32],
    floor: int,
    reading: int,
) -> int:
    """Find the items that `floor` or more customers have in `at`; only `candidates` can be among them.

    They go to `space.items`, rising, with their `space.supports`. Returns how many there are.
    `reading` is the expected work of reading the baskets at those positions, and row x of `tails` holds
    the `tail_supports` of item x if its bitmap is full.
    """
    total, size, split = len(space.row), len(at.masks), shared_entries(histories, at)
    # A candidate is given up as soon as the customers still to come could not lift it to the floor.
    stride, rest = _stride(split), space.rest
    parts = tail_supports(histories, at, space.ones, rest)
    if rest[0] < floor:
        return 0
    ours = (
        (total // FULL if size == total else size // 2)
        * min(int64(rest[0]), 3 * (rest[0] - floor) + rest[0] // 4)
        // rest[0]
    )
    work = 0 if size == total else size
    for item in candidates:
        theirs = index.first[2 * item + 1] - index.first[2 * item]
        work += _CALL + (theirs // 2 if theirs < total else ours)
        if work > reading:
            return _read(histories, index, space, at, floor, reading < len(space.tally))
    space.work[0] += work
    row, spread, found = at.masks if size == total else space.row, False, 0
    for item in candidates:
        begin, end = index.first[2 * item], index.first[2 * item + 1]
        space.items[found], space.supports[found] = item, 0
        if end - begin < total:
            for i in range(0 if spread or size == total else size):
                row[at.words[i]], spread = at.masks[i], True
            holding = Positions(index.ts.words[begin:end], index.ts.masks[begin:end])
            space.supports[found] = support(histories, holding, row)
        found += end - begin == total or space.supports[found] >= floor
    # All candidates pass over one part while it is in the cache. The last part is that of the long histories.
    for part in range(parts + (split < size)):
        among, found, first, last = found, 0, stride * part, min(split, stride * part + stride)
        theirs = (at.words[last] if last < split else histories.shared) // _stride(histories.shared)
        for n in range(among):
            item, both = space.items[n], space.supports[n]
            masks = index.ts.masks[index.first[2 * item] : index.first[2 * item + 1]]
            if len(masks) == total and part < parts:
                both += short_support(histories, at, masks, first, last)
            elif len(masks) == total:
                both += long_support(histories, at, masks, split)
            space.items[found], space.supports[found] = item, both
            found += both + min(rest[part + 1], tails[item, theirs]) >= floor
    for i in range(size if spread else 0):
        row[at.words[i]] = ZERO
    return found


@leaf
def tail_supports(
    histories: Histories, at: Positions, row: NDArray[np.uint64], tail: NDArray[np.int32]
) -> int:
    """Cut the short histories of `at` into parts, and put the `support` from each part on in `tail`.

    That of the long histories and a zero come next. Returns the number of parts.
    """
    split = shared_entries(histories, at)
    stride = _stride(split)
    parts = (split + stride - 1) // stride
    tail[parts + 1], tail[parts] = 0, long_support(histories, at, row, split)
    for part in range(parts - 1, -1, -1):
        end = min(split, stride * part + stride)
        tail[part] = tail[part + 1] + short_support(histories, at, row, stride * part, end)
    return parts


@leaf
def _stride(entries: int) -> int:
    return max(64, (entries // PARTS + 32) & ~31)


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
                runs[listed, 3] = 1 << histories.shift[at.words[i]]
                mask, listed = filled & (filled + ONE), listed + 1
            i += 1
        for run in range(listed):
            begin, end = index.start[np.uint64(runs[run, 0])], index.start[np.uint64(runs[run, 1])]
            prefetch(baskets, begin)
            prefetch(baskets, end)
            runs[run, 0], runs[run, 1] = begin, end
            space.work[0] += _CALL // 3 + end - begin
        for run in range(listed):
            customer, weight = runs[run, 2], runs[run, 3]
            for j in range(np.uint64(runs[run, 0]), np.uint64(runs[run, 1])):
                item = np.uint32(baskets[j] >> 6)
                cell = tally[item]
                if few:
                    items[touched] = item
                    touched += cell == 0
                tally[item] = customer | ((cell & _COUNT) + (weight if cell < customer else 0))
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
