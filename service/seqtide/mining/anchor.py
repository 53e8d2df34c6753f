"""Prunes patterns that can no longer gain the item which `containing`, or else `ends_with`, requires.

That item is the *anchor*. It has the number 0, so a step that holds it opens with it: a pattern that lacks it
can gain it only in a later step. The one exception is a root under `starts_with`, which any item may join.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import ALL, ONE, ZERO, int64, leading_zeros
from seqtide.mining.growth import Goal
from seqtide.mining.positions import Histories, Index, ts
from seqtide.mining.tree import NONE


@leaf
def lacks_anchor(goal: Goal, node: Any) -> bool:
    holds = node.ends if goal.containing == NONE else node.contains
    return not holds and (node.parent != NONE or goal.starts_with == NONE)


@kernel
def before_anchor(histories: Histories, index: Index, goal: Goal) -> NDArray[np.uint64]:
    """The full bitmap of the positions that the anchor follows. Empty if there is no anchor."""
    if goal.containing == NONE and goal.ends_with == NONE:
        return np.empty(0, np.uint64)
    before, holding, later = np.zeros(len(histories.every), np.uint64), ts(histories, index, int64(0)), -1
    for i, word in enumerate(holding.words):
        before[word] = holding.masks[i]
    for word in range(len(before) - 1, -1, -1):
        mask, before[word] = before[word], ALL if histories.end[word] == later else ZERO
        if mask and word >= histories.shared:
            later = histories.end[word]
        while mask:
            last = ONE << np.uint64(63 - leading_zeros(mask))
            first = ONE << np.uint64(63 - leading_zeros(histories.low[word] & (last | last - ONE)))
            before[word], mask = before[word] | last - first, mask & first - ONE
    return before
