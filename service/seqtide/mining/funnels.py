"""Counts the supports that a pattern's measures need and the search did not give."""

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import borrow
from seqtide.mining.flat import Flat
from seqtide.mining.inferences import follow, intersect
from seqtide.mining.positions import Histories, Index, Positions, keep, ts
from seqtide.mining.scratch import Scratch
from seqtide.mining.supporters import support


@kernel
def last_steps(
    histories: Histories, index: Index, space: Scratch, flat: Flat, alone: NDArray[np.int64]
) -> NDArray[np.int64]:
    """The support of each pattern's last step on its own. `alone` has that of each item, or 0 if it is not known."""
    everywhere, supports = Positions(histories.every, space.ones), np.empty(len(flat.first) - 1, np.int64)
    for pattern in range(len(supports)):
        last = flat.first[pattern + 1] - 1
        item = flat.items[flat.start[last]]
        if flat.start[last + 1] - flat.start[last] > 1:
            ends = _holding(histories, index, space, flat, last, everywhere, len(space.ones))
            supports[pattern] = support(histories, ends, space.ones)
        else:
            alone[item] = alone[item] or support(histories, ts(histories, index, item), space.ones)
            supports[pattern] = alone[item]
    return supports


@kernel
def count_prefixes(
    histories: Histories, index: Index, space: Scratch, flat: Flat, order: NDArray[np.intp]
) -> None:
    """Fill in the supports that are not known. Patterns that are neighbours in `order` share their prefixes."""
    everywhere, ready = Positions(histories.every, space.ones), 0
    # Entry n is where step n may lie, and the support of the steps before. Up to `ready` they hold for this pattern.
    # numba's `del` on a slice of arrays frees them twice.
    path = [(everywhere, len(space.ones)) for _ in range(np.diff(flat.first).max() + 1)]
    for n, pattern in enumerate(order):
        first, length = flat.first[pattern], flat.first[pattern + 1] - flat.first[pattern]
        while length and flat.supports[first + length - 1]:
            length -= 1
        shared = _shared_steps(flat, pattern, order[n + 1]) if n + 1 < len(order) else 0
        for step in range(ready, length):
            where, supporters = path[step]
            ends = _holding(histories, index, space, flat, first + step, where, supporters)
            needed = step + 1 < length or step < shared
            following = keep(histories, follow(histories, ends, space.following)) if needed else everywhere
            path[step + 1] = following, support(histories, ends, space.ones)
        for step in range(length):
            flat.supports[first + step] = path[step + 1][1]
        ready = min(shared, max(ready, length))


@leaf
def _holding(
    histories: Histories,
    index: Index,
    space: Scratch,
    flat: Flat,
    step: int,
    where: Positions,
    supporters: int,
) -> Positions:
    """Those of `where`, the positions of about so many `supporters`, that hold the step."""
    holding, (out, other) = borrow(where), space.ends
    for item in flat.items[flat.start[step] : flat.start[step + 1]]:
        holding = intersect(histories, holding, ts(histories, index, item), supporters, out)
        out, other = other, out
    return holding


@leaf
def _shared_steps(flat: Flat, a: int, b: int) -> int:
    """How many steps two patterns begin with alike."""
    own = flat.start[flat.first[a] : flat.first[a + 1] + 1]
    other = flat.start[flat.first[b] : flat.first[b + 1] + 1]
    for step in range(min(len(own), len(other)) - 1):
        same = own[step + 1] - own[step] == other[step + 1] - other[step]
        for i in range(own[step + 1] - own[step] if same else 0):
            same &= flat.items[own[step] + i] == flat.items[other[step] + i]
        if not same:
            return step
    return min(len(own), len(other)) - 1
