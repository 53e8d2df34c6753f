"""A shard's counts for the ranks.

In one process a screen counts every item beside a pattern and judges it on the spot. No shard can judge from its
own customers, so here the same counts are handed over, for the driver to add and judge.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf
from seqtide.ranks import difference_screens, surprise_screens
from seqtide.ranks.budget import UNBOUNDED
from seqtide.ranks.difference_screens import Sides
from seqtide.ranks.exposure import Counts
from seqtide.ranks.following import RUN, SEEK, Reach, anywhere, everyone, follow, new_cursors, supporters
from seqtide.ranks.index import Index, Ints, Records
from seqtide.ranks.tables import MET, MOST_CELLS, Table, choose, fill, new_table, survey

_ITEM_BITS = 32
_NO_WINDOWS = np.empty(0, np.int64)


class Cells(NamedTuple):
    """Counts for some pairs of a pattern and an item. A pair that is absent has zeros."""

    keys: NDArray[np.int64]
    """See `keys_of`."""
    counts: Counts
    """A row for each key."""
    following: Counts
    """By pattern and window, as in a Table. It has a row for each pattern that was counted."""
    work: int


_Counted = tuple[NDArray[np.integer], NDArray[np.integer], Counts, int]
"""One pattern's items, their counts, its row of `Cells.following`, and the work."""


def keys_of(rows: NDArray[np.integer] | int, items: NDArray[np.integer] | int) -> NDArray[np.int64]:
    """They sort by the pattern's row, and then by item."""
    keys: NDArray[np.int64] = np.asarray(rows, np.int64) << _ITEM_BITS | np.asarray(items, np.int64)
    return keys


def rows_and_items(keys: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    return keys >> _ITEM_BITS, keys & (1 << _ITEM_BITS) - 1


def summed(shards: Sequence[Cells]) -> Cells:
    """By rising key, for the patterns that every shard has counted."""
    patterns = min(len(cells.following) for cells in shards)
    keys = np.unique(np.concatenate([cells.keys for cells in shards]))
    counts = np.zeros((len(keys), shards[0].counts.shape[1]), np.int64)
    for cells in shards:
        counts[keys.searchsorted(cells.keys)] += cells.counts
    end = keys.searchsorted(keys_of(patterns, 0))
    following = np.sum([cells.following[:patterns] for cells in shards], axis=0)
    return Cells(keys[:end], counts[:end], following, sum(cells.work for cells in shards))


class Tallies:
    """Each method counts patterns from the first, until it has done the `allowed` work or its answer is full."""

    def __init__(self, index: Index, reach: Reach) -> None:
        self.index, self._reach = index, reach

    def surveys(self, lead_ins: Ints, block: range, allowed: int) -> Cells:
        """`observed` and `closed` over all windows, for each item of `block` after each lead-in."""
        table = new_table(block, self.index.windows)

        def count(row: int, allowed: int) -> _Counted:
            runs, work = self._follow(lead_ins[row])
            work += _survey(self.index, runs, table, allowed)
            met = table.lists[MET, : table.lengths[MET]]
            counts = np.stack([table.totals["observed"][met], table.totals["closed"][met] - 1], axis=1)
            return met + block.start, counts, table.following.copy(), work

        return self._cells(count, len(lead_ins), allowed)

    def tables(self, lead_ins: Ints, block: range, keys: NDArray[np.int64]) -> Cells:
        """`taken` and then `closed` by window, for all the rising `keys`. The surveys' work is not counted again."""
        table, (rows, items) = new_table(block, self.index.windows), rows_and_items(keys)
        bounds = rows.searchsorted(np.arange(len(lead_ins) + 1))

        def count(row: int, allowed: int) -> _Counted:
            runs, chosen = self._follow(lead_ins[row])[0], items[bounds[row] : bounds[row + 1]] - block.start
            _survey(self.index, runs, table, allowed)
            work = _fill(self.index, runs, table, chosen, allowed)
            counts = np.hstack([table.taken[chosen], table.closed[chosen]])
            return chosen + block.start, counts, table.following.copy(), work

        return self._cells(count, len(lead_ins), UNBOUNDED, room=UNBOUNDED)

    def exposures_before(self, chains: Ints, block: range, allowed: int) -> Cells:
        """`observed` and then `exposed` by window, for each item of `block` before each chain."""
        index, (observed, counted, used) = self.index, np.zeros((3, len(block)), np.int64)
        exposed = np.zeros((len(block), index.windows), np.int64)
        tally = surprise_screens.Tally(block.start, exposed, observed, counted, used)
        room = np.empty((2, len(index.time)), RUN)

        def count(row: int, allowed: int) -> _Counted:
            chain, lead_in = chains[row], chains[row, :-1]
            runs, work = self._follow(lead_in)
            among, cursors = supporters(index, runs), new_cursors(index, lead_in)
            size, spent = _exposures_before(index, self._reach, among, chain, cursors, room, tally, allowed)
            met = used[:size]
            counts = np.column_stack([observed[met], exposed[met]])
            observed[met] = counted[met] = exposed[met] = 0
            return met + block.start, counts, _NO_WINDOWS, work + spent + 2 * size * index.windows

        return self._cells(count, len(chains), allowed)

    def supports(self, sides: Sides, chains: Ints, before: bool, allowed: int) -> Cells:
        """On each side, for each item `before` each chain, or after it."""
        index, items = self.index, self.index.item_count
        supports, counted = np.zeros((items, 2), np.int32), np.zeros(items, np.int32)
        tally = difference_screens.Tally(supports, counted, np.empty(items + 1, np.int32))
        room = np.empty((2, len(index.time)), RUN)

        def count(row: int, allowed: int) -> _Counted:
            chain = chains[row]
            runs, work = self._follow(chain)
            if before:
                among, cursors = supporters(index, runs), new_cursors(index, chain)
                size, spent = _supports_before(
                    index, self._reach, sides, among, chain, cursors, room, tally, allowed
                )
            else:
                size, spent = _supports_after(index, sides, runs, tally)
            met = tally.used[:size].copy()
            counts = supports[met]
            supports[met] = counted[met] = 0
            return met, counts, _NO_WINDOWS, work + spent + SEEK * size

        return self._cells(count, len(chains), allowed)

    def _follow(self, steps: Ints) -> tuple[Records, int]:
        if not len(steps):
            return everyone(self.index), 0
        return follow(self.index, self._reach, anywhere(self.index), np.ascontiguousarray(steps))

    def _cells(
        self, count: Callable[[int, int], _Counted], patterns: int, allowed: int, room: int = MOST_CELLS
    ) -> Cells:
        keys, counts, following, work = [], [], [], 0
        for row in range(patterns):
            items, own_counts, own_following, spent = count(row, allowed - work)
            keys.append(keys_of(row, items))
            counts.append(own_counts)
            following.append(own_following)
            work, room = work + spent, room - 2 * (1 + len(items)) * self.index.windows
            if work > allowed or room < 0:
                break
        return Cells(np.concatenate(keys), np.concatenate(counts), np.array(following), work)


# Entries from Python to the screens' own counting, which otherwise only kernels call.


@leaf
def _survey(index: Index, runs: Records, table: Table, allowed: int) -> int:
    return survey(index, runs, table, allowed)


@leaf
def _fill(index: Index, runs: Records, table: Table, rows: NDArray[np.int64], allowed: int) -> int:
    for row in rows:
        choose(table, row)
    return fill(index, runs, table, allowed)


@leaf
def _exposures_before(
    index: Index,
    reach: Reach,
    among: Records,
    chain: Ints,
    cursors: Counts,
    room: Records,
    tally: surprise_screens.Tally,
    allowed: int,
) -> tuple[int, int]:
    return surprise_screens.tally_before(index, reach, among, chain, cursors, room, tally, allowed)


@leaf
def _supports_before(
    index: Index,
    reach: Reach,
    sides: Sides,
    among: Records,
    chain: Ints,
    cursors: Counts,
    room: Records,
    tally: difference_screens.Tally,
    allowed: int,
) -> tuple[int, int]:
    return difference_screens.tally_before(index, reach, sides, among, chain, cursors, room, tally, allowed)


@leaf
def _supports_after(
    index: Index, sides: Sides, runs: Records, tally: difference_screens.Tally
) -> tuple[int, int]:
    return difference_screens.tally_after(index, sides, runs, tally)
