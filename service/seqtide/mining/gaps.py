"""Which positions may follow which, under a gap limit."""

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel
from seqtide.mining.bits import ALL, ONE, ZERO
from seqtide.mining.positions import Histories, history_end


@kernel
def history_ends(histories: Histories) -> NDArray[np.uint32]:
    """`history_end` of every position. That of a guard is no later than the guard."""
    ends = np.empty(64 * len(histories.every), np.uint32)
    for position in range(len(ends)):
        ends[position] = history_end(histories, position)
    return ends


@kernel
def look_back(guard: NDArray[np.uint64], reach: NDArray[np.uint32]) -> NDArray[np.uint64]:
    """`Histories.back`. It also lets each guard reach no further than the next position."""
    back, beyond = np.empty((6, len(guard)), np.uint64), np.empty(64, np.uint64)
    for word in range(len(guard)):
        own, base = reach[64 * word : 64 * word + 64], 64 * word
        for bit in range(len(own)):
            own[bit] = base + bit + 1 if guard[word] >> np.uint64(bit) & ONE else own[bit]
            beyond[bit] = ALL << np.uint64(own[bit] - base) if own[bit] - base < 64 else ZERO
        # The lowest bit that a position may follow is the number of bits that it lies beyond. Bit j of that
        # number flips at every 2 ** j-th of them.
        for j in range(6):
            plane = ZERO
            for bit in range((1 << j) - 1, 64, 1 << j):
                plane ^= beyond[bit]
            back[j, word] = plane
    return back
