"""The one-item patterns that a search starts from. In a large horizon two threads count their extensions."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import int64, popcount
from seqtide.mining.counting import Tails, count, tail_supports
from seqtide.mining.growth import Goal
from seqtide.mining.inferences import follow
from seqtide.mining.neighbours import Successors
from seqtide.mining.positions import Histories, Index, Positions, history_end, ts
from seqtide.mining.scratch import PARTS, Scratch, scratch
from seqtide.mining.supporters import support
from seqtide.mining.tree import NONE


class Roots(NamedTuple):
    supports: NDArray[np.int64]
    """Of each item."""
    tails: tuple[Tails, Tails]
    """Within the positions after a first step, and within all."""
    frequent: NDArray[np.uint32]
    followers: NDArray[np.uint32]
    """The items that reach the floor, and those that do so as a later step."""
    successors: Successors
    basket: int
    history: int
    """Typical sizes: of an occurrence's basket (1 only if all baskets are), and of twice what may follow it."""
    counted: NDArray[np.int32]
    """For each item, the rows of `extensions` that open a step and those that join it: from and to, or NONE."""
    extensions: NDArray[np.uint32]
    """An item and its support."""


@kernel
def roots_of(histories: Histories, index: Index, space: Scratch, successors: Successors, floor: int) -> Roots:
    anywhere, items = ~histories.guard, len(index.first) // 2
    later = follow(histories, Positions(histories.every, anywhere), space.following).masks
    supports = np.empty(items, np.int64)
    frequent, followers, f, g = np.empty(items, np.uint32), np.empty(items, np.uint32), 0, 0
    row, full = np.zeros(items, np.int32), 0
    for item in range(items):
        if index.first[2 * item + 1] - index.first[2 * item] == len(anywhere):
            row[item] = full = full + 1
    tails = np.full((2, full + 1, PARTS + 3), np.iinfo(np.int32).max, np.int32)
    for item in range(items):
        holding = ts(histories, index, item)
        if row[item]:
            tail_supports(histories, holding, later, tails[0, row[item]])
            tail_supports(histories, holding, anywhere, tails[1, row[item]])
            following, supports[item] = int64(tails[0, row[item], 0]), tails[1, row[item], 0]
        else:
            following, supports[item] = (
                support(histories, holding, later),
                support(histories, holding, anywhere),
            )
        frequent[f] = followers[g] = item
        f += supports[item] >= floor
        g += following >= floor
    basket, history = _typical_sizes(histories, index)
    counted, none = np.empty((0, 2, 2), np.int32), np.empty((0, 2), np.uint32)
    both = Tails(row, tails[0]), Tails(row, tails[1])
    return Roots(supports, both, frequent[:f], followers[:g], successors, basket, history, counted, none)


@leaf
def list_followers(roots: Roots, out: NDArray[np.uint32], last: int) -> int:
    """Put in `out` the `followers` that can come after a step with the item `last`. Returns how many they are.

    NONE if nothing is known of that, or if listing them would cost more than counting them.
    """
    (possible, group), size = roots.successors, 0
    if not len(group) or len(roots.followers) > 8 * roots.supports[last]:
        return NONE
    for item in roots.followers:
        out[size] = item
        size += possible[last, group[item]]
    return size


@leaf
def reading(roots: Roots, where: Positions, supporters: int, joins: bool) -> int:
    """The expected work of reading the baskets at the positions that may extend a pattern."""
    return len(where.masks) + supporters * (12 + (roots.basket if joins else roots.history // 2))


def look_ahead(
    histories: Histories, index: Index, roots: Roots, goal: Goal, room: int, work: NDArray[np.int64]
) -> Roots:
    """`roots` with up to `room` extensions counted, within a quarter of the budget. Adds to `work`."""
    counted = np.full((len(roots.supports), 2, 2), NONE, np.int32)
    roots = roots._replace(counted=counted, extensions=np.empty((room, 2), np.uint32))
    order = roots.frequent[np.argsort(-roots.supports[roots.frequent])]

    def half(which: int) -> int:
        space, rows = scratch(len(roots.supports), len(histories.every)), room // 2
        _count(
            histories, index, roots, space, goal, order[which::2].copy(), which * rows, which * rows + rows
        )
        return int(space.work[0])

    with ThreadPoolExecutor(2) as threads:
        work += sum(threads.map(half, range(2)))
    return roots


@kernel
def _count(
    histories: Histories,
    index: Index,
    roots: Roots,
    space: Scratch,
    goal: Goal,
    share: NDArray[np.uint32],
    row: int,
    end: int,
) -> None:
    for item in share:
        ends = ts(histories, index, int64(item))
        for joins in (False, True):
            where = ends if joins else follow(histories, ends, space.following)
            tried = roots.frequent if joins else roots.followers
            work = reading(roots, where, roots.supports[item], joins)
            found = count(histories, index, space, where, tried, roots.tails[int64(joins)], goal.floor, work)
            if row + found > end or space.work[0] > goal.budget // 8:
                return
            roots.counted[item, int64(joins), 0], roots.counted[item, int64(joins), 1] = row, row + found
            for i in range(found):
                roots.extensions[row, 0], roots.extensions[row, 1] = space.items[i], space.supports[i]
                row += 1
            if roots.basket == 1 or not found:  # The search is unlikely to ask for its joins.
                break


@leaf
def recall(roots: Roots, space: Scratch, at: int, joins: bool) -> int:
    """What `count` would give for node `at`, if it was counted ahead. Else NONE."""
    if at >= len(roots.counted) or roots.counted[at, int64(joins), 0] == NONE:
        return NONE
    begin, end = roots.counted[at, int64(joins), 0], roots.counted[at, int64(joins), 1]
    for i in range(end - begin):
        space.items[i], space.supports[i] = roots.extensions[begin + i, 0], roots.extensions[begin + i, 1]
    return int64(end - begin)


@leaf
def _typical_sizes(histories: Histories, index: Index) -> tuple[int, int]:
    transactions = 0
    for guard in histories.guard:
        transactions += popcount(~guard)
    sampled, baskets, later = 1, 0, 0
    for position in range(0, len(index.start) - 1, 1 + len(index.start) // 1024):
        size = int64(index.start[position + 1]) - index.start[position]
        reach = int64(histories.reach[position]) if len(histories.reach) else history_end(histories, position)
        end = max(position, reach)
        sampled, baskets = sampled + size, baskets + size * size
        later += size * (int64(index.start[end]) - index.start[position])
    return max(2, baskets // sampled) if len(index.baskets) > transactions else 1, 1 + 2 * later // sampled
