"""Which positions may follow which, under a gap limit."""

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel
from seqtide.mining.bits import ONE, ZERO, int64, trailing_zeros
from seqtide.mining.positions import Histories, history_end


@kernel
def history_ends(histories: Histories) -> NDArray[np.uint32]:
    """`history_end` of every position. That of a guard is no later than the guard."""
    ends = np.empty(64 * len(histories.every), np.uint32)
    for position in range(len(ends)):
        ends[position] = history_end(histories, position)
    return ends


@kernel
def limit_gaps(histories: Histories, origin: NDArray[np.uint32], distance: NDArray[np.uint32]) -> Histories:
    """`histories` with their `reach` and `back`, given each position's entry and row 1 of the variants."""
    reach, back = history_ends(histories), np.empty((6, len(histories.every)), np.uint64)
    lowest, stop = np.empty(65, np.uint8), 0
    for word in range(len(histories.every)):
        lowest[:] = (
            63  # No lower bit meets this, so it stands for a position that nothing in its word reaches.
        )
        base, left = 64 * word, ~histories.guard[word]
        marked = base
        while left:
            position = np.uint64(base + trailing_zeros(left))
            end, limit = reach[position], origin[position] + distance[origin[position]]
            stop, left = max(stop, int64(position) + 1), left & (left - ONE)
            while stop < end and origin[np.uint64(stop)] < limit:
                stop += 1
            reach[position] = stop
            for later in range(max(marked, int64(position) + 1), min(stop, base + 64)):
                lowest[later & 63] = position & np.uint64(63)
            marked = stop
        for j in range(6):
            plane = ZERO
            for bit in range(64):
                plane |= np.uint64(lowest[bit] >> j & 1) << np.uint64(bit)
            back[j, word] = plane
    every, shared, guard, low, shift, ends, last, _, _ = histories
    return Histories(every, shared, guard, low, shift, ends, last, reach, back)
