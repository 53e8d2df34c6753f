"""How many customers have an item at some position of a set.

Many candidates against few positions are counted by reading the baskets there; few candidates against many
positions by ANDing bitmaps. Neither needs memory beyond one counter an item.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf
from seqtide.mining.baskets import read
from seqtide.mining.bits import ZERO, int64
from seqtide.mining.positions import FULL, Histories, Index, Positions
from seqtide.mining.scratch import CALL, PARTS, Scratch
from seqtide.mining.supporters import long_support, shared_entries, short_support, support


class Tails(NamedTuple):
    """Row `row[x]` holds the `tail_supports` of item x. Items without a full bitmap share row 0, which is no bound."""

    row: NDArray[np.int32]
    supports: NDArray[np.int32]


@leaf
def count(
    histories: Histories,
    index: Index,
    space: Scratch,
    at: Positions,
    candidates: NDArray[np.uint32],
    tails: Tails,
    floor: int,
    reading: int,
) -> int:
    """Find the items that `floor` or more customers have in `at`; only `candidates` can be among them.

    They go to `space.items`, rising, with their `space.supports`. Returns how many there are.
    `reading` is the expected work of reading the baskets at those positions.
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
        work += CALL + (theirs // 2 if theirs < total else ours)
        if work > reading:
            return read(histories, index, space, at, floor, reading < len(space.tally))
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
            found += both + min(rest[part + 1], tails.supports[tails.row[item], theirs]) >= floor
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
