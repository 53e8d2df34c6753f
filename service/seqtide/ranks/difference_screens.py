"""Tries every item at either end of given patterns, for a difference in support between two sides."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import inner, kernel
from seqtide.mining.bitmaps.bits import int64
from seqtide.ranks.budget import FINDING
from seqtide.ranks.following import (
    RUN,
    SEEK,
    VISIT,
    Reach,
    anywhere,
    follow,
    follow_from,
    is_stale,
    new_cursors,
    supporters,
)
from seqtide.ranks.index import Index, Ints, Records
from seqtide.ranks.statistic import difference, may_differ


class Sides(NamedTuple):
    """Two groups of customers in one index."""

    first: int
    """How many customers the first has."""
    second: int
    boundary: int
    """The second's first transaction."""
    bar: float


class Tally(NamedTuple):
    supports: Ints
    """By item and side."""
    counted: Ints
    """By item, the end of the last history that was counted, or 0."""
    used: Ints
    """The items that have counts, with a place to spare."""


@kernel
def add_items(
    index: Index,
    reach: Reach,
    sides: Sides,
    chains: Ints,
    leanings: NDArray[np.float64],
    items: int,
    before: bool,
    allowed: int,
) -> tuple[list[tuple[int, int, int, int]], int]:
    """Each of the first `items` as a step `before` each chain, or after it. Keeps those that outdo the bar and it.

    A chain's leaning is its score, negative if the second side has the greater share.
    Returns the row, the item and the two supports of each, and the work. It gives up once that is over `allowed`.
    """
    passed = [(0, 0, 0, 0)][:0]
    rows = len(index.offsets) - 1
    tally = Tally(np.zeros((rows, 2), np.int32), np.zeros(rows, np.int32), np.empty(rows + 1, np.int32))
    room, work = np.empty((2, len(index.time)), RUN), rows
    for at in range(len(chains)):
        chain = chains[at]
        runs, spent = follow(index, reach, anywhere(index), chain)
        work += spent
        if before:
            among, cursors = supporters(index, runs), new_cursors(index, chain)
            used, spent = tally_before(
                index, reach, sides, among, chain, cursors, room, tally, allowed - work
            )
        else:
            used, spent = tally_after(index, sides, runs, tally)
        work += spent + SEEK * used
        for item in tally.used[:used]:
            a, b = int64(tally.supports[item, 0]), int64(tally.supports[item, 1])
            tally.supports[item, 0] = tally.supports[item, 1] = tally.counted[item] = 0
            if item < items and _outdoes(sides, a, b, leanings[at]) and item not in chain:
                passed.append((at, int64(item), a, b))
                work += FINDING
        if work > allowed:
            break
    return passed, work


@inner
def _outdoes(sides: Sides, a: int, b: int, leaning: float) -> bool:
    same_way = leaning * (a * sides.second - b * sides.first) > 0
    to_beat = abs(leaning) if same_way else 0.0
    if not may_differ(a, sides.first, b, sides.second, max(sides.bar, to_beat)):
        return False
    score = difference(a, sides.first, b, sides.second)
    return score >= sides.bar and score > to_beat


@inner
def _count(index: Index, sides: Sides, lo: int, hi: int, tally: Tally, used: int) -> tuple[int, int]:
    """Count one customer for the items of their transactions `[lo, hi)`. Returns the items in use, and the work."""
    history, side = index.transactions[lo]["end"], np.uint64(lo >= sides.boundary)
    items = index.baskets[index.transactions[lo]["basket"] : index.transactions[hi]["basket"]]
    for signed in items:
        item = np.uint64(signed)
        tally.used[used] = item
        used += tally.counted[item] == 0
        tally.supports[item, side] += tally.counted[item] != history
        tally.counted[item] = history
    return used, 2 * len(items)


@inner
def tally_after(index: Index, sides: Sides, runs: Records, tally: Tally) -> tuple[int, int]:
    used = work = 0
    for run in runs:
        if run["lo"] < run["hi"]:
            used, spent = _count(index, sides, int64(run["lo"]), int64(run["hi"]), tally, used)
            work += VISIT + spent
    return used, work


@inner
def tally_before(
    index: Index,
    reach: Reach,
    sides: Sides,
    among: Records,
    chain: Ints,
    cursors: NDArray[np.int64],
    room: Records,
    tally: Tally,
    allowed: int,
) -> tuple[int, int]:
    used = work = 0
    for history in among:
        begin, matches = int64(history["lo"]), 0
        work += VISIT
        for t in range(begin, history["hi"]):
            if t == begin or is_stale(index, reach, t, cursors):
                matches, spent = follow_from(index, reach, t, chain, cursors, room)
                work += spent
            if work > allowed or not (matches or reach.limited):
                break
            if matches:
                used, spent = _count(index, sides, t, t + 1, tally, used)
                work += spent
    return used, work
