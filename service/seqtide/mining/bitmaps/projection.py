"""Reads the baskets at a set of positions: a pattern's projected database, as PrefixSpan has it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import inner
from seqtide.mining.bitmaps.bits import ONE, int64, prefetch, trailing_zeros
from seqtide.mining.bitmaps.index import Baskets, Positions, Words, history_end

RUNS = 256
"""So many runs of positions are listed before any is read, so that their cache misses overlap."""
_LOW_HALF = 0xFFFFFFFF


class Tally(NamedTuple):
    cells: NDArray[np.int64]
    """For each item, its count in the low half and, above that, the last history counted. Zero between uses."""
    met: NDArray[np.uint32]
    """Room to list items."""
    runs: NDArray[np.int64]


@inner
def read(words: Words, baskets: Baskets, at: Positions, tally: Tally, listing: bool) -> int:
    """Count in `tally` the customers who have each item at these positions.

    With `listing`, it lists the items that it met, and returns how many they are.
    """
    cells, runs, met, i = tally.cells, tally.runs, 0, 0
    while i < len(at.masks):
        listed = 0
        while i < len(at.masks) and listed < RUNS:
            mask, base = at.masks[i], 64 * int64(at.words[i])
            while mask:
                filled = mask | (mask - ONE)
                position = base + trailing_zeros(mask)
                prefetch(baskets.start, position)
                runs[listed, 0], runs[listed, 1] = position, base + trailing_zeros(~filled)
                runs[listed, 2], runs[listed, 3] = (
                    history_end(words, position) << 32,
                    words.weight[at.words[i]],
                )
                mask, listed = filled & (filled + ONE), listed + 1
            i += 1
        for run in range(listed):
            runs[run, 0], runs[run, 1] = (
                baskets.start[np.uint64(runs[run, 0])],
                baskets.start[np.uint64(runs[run, 1])],
            )
            prefetch(baskets.entries, runs[run, 0])
            prefetch(baskets.entries, runs[run, 1])
        for run in range(listed):
            history, weight = runs[run, 2], runs[run, 3]
            for j in range(np.uint64(runs[run, 0]), np.uint64(runs[run, 1])):
                item = np.uint32(baskets.entries[j] >> 6)
                cell = cells[item]
                if listing:
                    tally.met[np.uint64(met)] = item
                    met += int(cell == 0)
                cells[item] = history | (cell + (weight if cell < history else 0)) & _LOW_HALF
    return met


@inner
def common(baskets: Baskets, at: Positions, known: int, tally: Tally) -> tuple[int, int]:
    """List in `tally.met` the items that every position of `at` holds. At least `known` are.

    Returns how many there are, which is 0 if there are no more than those, and -1 if `at` is empty.
    Then the number of entries that it read.
    """
    cells, met = tally.cells, tally.met
    seen = suspects = left = entries = 0
    for i in range(len(at.masks)):
        mask = at.masks[i]
        while mask and left != known:
            position, left = 64 * int64(at.words[i]) + trailing_zeros(mask), 0
            for j in range(baskets.start[position], baskets.start[position + 1]):
                item = baskets.entries[j] >> 6
                if cells[item] == seen:
                    cells[item] += 1
                    left += 1
                    if not seen:
                        met[suspects] = item
                        suspects += 1
                entries += 1
            mask, seen = mask & (mask - ONE), seen + 1
        if left == known:
            break
    found = 0
    for j in range(suspects):
        item = met[j]
        met[found] = item
        found += int(cells[item] == seen)
        cells[item] = 0
    return -1 if not seen else 0 if found == known else found, entries
