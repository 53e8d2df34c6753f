"""Which positions may follow which, under a gap limit."""

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel
from seqtide.mining.bits import ALL
from seqtide.mining.positions import Histories, history_end


@kernel
def history_ends(histories: Histories) -> NDArray[np.uint32]:
    """`history_end` of every position. That of a guard is no later than the guard."""
    ends = np.empty(64 * len(histories.every), np.uint32)
    for position in range(len(ends)):
        ends[position] = history_end(histories, position)
    return ends


@kernel
def limit_gaps(histories: Histories, times: NDArray[np.int64], max_gap: int) -> Histories:
    """`histories` with their `reach` and `back`, given the time of each position."""
    reach = history_ends(histories)
    back = np.full((6, len(histories.every)), ALL)
    stop = 0
    for position in range(len(reach)):
        end, stop = reach[position], max(stop, position + 1)
        if end <= position:
            continue
        # A position that nothing in its word reaches keeps 63, which no lower bit meets.
        unreached = max(stop, position + 1) if position & 63 else position + 1
        while stop < end and times[stop] - times[position] <= max_gap:
            stop += 1
        reach[position] = stop
        for later in range(unreached, min(stop, (position | 63) + 1)):
            for j in range(6):
                back[j, position >> 6] ^= np.uint64(~position >> j & 1) << np.uint64(later & 63)
    every, shared, guard, low, ends, last, _, _ = histories
    return Histories(every, shared, guard, low, ends, last, reach, back)
