"""The order in which histories are laid out, so that they fill few words.

A short history of weight 5 is laid out twice: in a word that counts 4 times, and in one that counts once.
"""

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import ALL, ONE, ZERO, int64, leading_zeros, popcount
from seqtide.mining.excerpts import Excerpts

LONG = 63
"""In place of a shift: the history has words of its own, and is laid out once for each customer."""
_GROUP = 2_048
"""So many neighbours are packed together. Their entries fit the cache."""


@kernel
def pack(excerpts: Excerpts) -> tuple[NDArray[np.int64], int, int]:
    """What to lay out, each as `excerpt << 6 | shift`, heaviest first. Then bounds on the words and the entries."""
    weight, length, total, entries = excerpts.weight, excerpts.length, 0, 0
    for s in range(len(weight)):
        times = popcount(np.uint64(weight[s])) if length[s] < 64 else int64(weight[s])
        total, entries = total + times, entries + times * int64(excerpts.end[s] - excerpts.begin[s])
    copies, at, words = np.empty(total, np.int64), total, 1  # filled from the end
    for s in range(len(weight)):
        for _ in range(weight[s] if length[s] >= 64 else 0):
            at, words = at - 1, words + (int64(length[s] + 63) >> 6)
            copies[at] = s << 6 | LONG
    heavier, count, shift = np.empty(len(weight), np.uint32), len(weight), 0
    group, links, size = np.empty(_GROUP, np.uint32), np.empty(64 + _GROUP, np.uint32), 0
    while count:
        among, count = count, 0
        for i in range(among):
            excerpt = heavier[i] if shift else np.uint32(among - 1 - i)
            bits = (weight[excerpt] >> shift) * (length[excerpt] < 64)
            group[np.uint64(size)] = heavier[np.uint64(count)] = excerpt
            size, count = size + (bits & 1), count + (bits > 1)
            if size == _GROUP or i == among - 1:
                words += _best_fit(group[:size], length, shift, links, copies[at - size : at])
                at, size = at - size, 0
        shift += 1
    return copies, words, entries


@leaf
def _best_fit(
    group: NDArray[np.uint32],
    length: NDArray[np.uint32],
    shift: int,
    links: NDArray[np.uint32],
    out: NDArray[np.int64],
) -> int:
    """Order `group` by always taking the longest history that fits the word. Returns the number of words.

    `links` is room for a list of each length: `links[n]` is 64 plus the first that is n long, and so on to a 0.
    """
    present, room, words = ZERO, ZERO, 0
    for size in range(64):
        links[size] = 0
    for i, excerpt in enumerate(group):
        links[64 + i], links[length[excerpt]] = links[length[excerpt]], 64 + i
        present |= ONE << np.uint64(length[excerpt])
    for i in range(len(out) - 1, -1, -1):
        fitting = present & ~(ALL << room)
        longest = np.uint64(63 - leading_zeros(fitting or present))
        words, room = words + (not fitting), (room if fitting else np.uint64(64)) - longest - ONE
        taken = links[longest]
        links[longest], out[i] = links[taken], group[np.uint32(taken - 64)] << 6 | shift
        present ^= np.uint64(not links[taken]) << longest
    return words
