"""What the baskets at a set of positions hold."""

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf
from seqtide.mining.bits import ONE, int64, prefetch, trailing_zeros
from seqtide.mining.positions import Histories, Index, Positions, history_end
from seqtide.mining.scratch import CALL, RUNS, Scratch

_COUNT = 0xFFFFFFFF


@leaf
def read(histories: Histories, index: Index, space: Scratch, at: Positions, floor: int, few: bool) -> int:
    """Count by reading baskets. With `few`, list the items met, which beats looking at every counter."""
    tally, items, runs, baskets = space.tally, space.items, space.runs, index.baskets
    touched, i = 0, 0
    while i < len(at.masks):
        # Runs of positions are listed first, so that their cache misses overlap.
        listed = 0
        while i < len(at.masks) and listed < RUNS:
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
            space.work[0] += CALL // 3 + end - begin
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
    _sort(items[:found])
    for n in range(found):
        space.supports[n], tally[items[n]] = tally[items[n]] & _COUNT, 0
    space.work[0] += len(at.masks) + (touched if few else len(tally)) + CALL * found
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
            space.work[0] += CALL + index.start[position + 1] - index.start[position]
            mask, seen = mask & (mask - ONE), seen + 1
        if left == known:
            break
    found = 0
    for item in space.items[:suspects]:
        space.items[found] = item
        found += space.tally[item] == seen
        space.tally[item] = 0
    _sort(space.items[:found])
    return found if found > known else 0


@leaf
def _sort(values: NDArray[np.uint32]) -> None:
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
