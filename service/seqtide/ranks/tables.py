"""Counts the exposure to many items at once, for one lead-in. `exposure.py` defines the counts.

It takes two walks through the supporters' histories. `survey` counts every item without regard to windows, which
is quick and rules most out. `fill` counts by window, for the items that were chosen in between.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import inner, leaf
from seqtide.mining.bitmaps.bits import int64, prefetch
from seqtide.ranks.exposure import Counts, weigh
from seqtide.ranks.following import VISIT
from seqtide.ranks.index import Index, Ints, Records

MOST_CELLS = 2_000_000
"""Items are counted a block at a time, so that a table has no more cells than this for any number of items."""
_TOTAL = np.dtype([("observed", np.int32), ("closed", np.int32)])
MET, CHOSEN = 0, 1
_AHEAD = 4
"""About so many runs are surveyed in the time of one cache miss."""


class Table(NamedTuple):
    """One lead-in's counts for a block of items. The row of item x is `x - lowest`."""

    lowest: int
    following: Counts
    """By window, the items of all the transactions that follow."""
    totals: Records
    """By row, over all windows. `closed` starts from 1 in a row that was met, which marks it."""
    is_chosen: NDArray[np.bool_]
    closed: Counts
    """By row and window, for the chosen rows."""
    taken: Ints
    rates: NDArray[np.float64]
    """`taken` over `exposed`, in a table that is complete."""
    lists: Ints
    """The rows that were MET, and those CHOSEN. The others are all 0, and cost nothing to clear."""
    lengths: Counts


def blocks(items: int, windows: int) -> Iterator[range]:
    size = max(1, MOST_CELLS // windows)
    return (range(at, min(at + size, items)) for at in range(0, items, size))


def new_table(block: range, windows: int) -> Table:
    rows = len(block)
    return Table(
        lowest=block.start,
        following=np.zeros(windows, np.int64),
        totals=np.zeros(rows, _TOTAL),
        is_chosen=np.zeros(rows, np.bool_),
        closed=np.zeros((rows, windows), np.int64),
        taken=np.zeros((rows, windows), np.int32),
        rates=np.zeros((rows, windows)),
        lists=np.empty((2, rows + 1), np.int32),
        lengths=np.zeros(2, np.int64),
    )


def counts_of(table: Table, rows: Ints) -> Counts:
    """`taken` and `exposed`, as [row, 2, window]."""
    return np.stack([table.taken[rows], table.following - table.closed[rows]], axis=1)


@inner
def survey(index: Index, runs: Records, table: Table, allowed: int) -> int:
    """Start `table` afresh for the lead-in that `runs` follow. Returns the work, and gives up past `allowed`."""
    transactions, totals, rows = index.transactions, table.totals, np.uint64(len(table.totals))
    work, met = _clear(table), np.uint64(0)
    for number, run in enumerate(runs):
        if number + 2 * _AHEAD < len(runs):
            _fetch_early(index, runs[number + _AHEAD], runs[number + 2 * _AHEAD])
        lo, hi = int64(run["lo"]), int64(run["hi"])
        if lo == hi:
            continue
        weigh(transactions, lo, hi, 1, table.following)
        first, last = transactions[lo], transactions[hi]
        firsts = index.firsts[transactions[first["begin"]]["first"] : last["first"]]
        opening, ending = first["weight"], last["weight"]
        for taken in firsts:
            row = np.uint64(
                taken["item"] - table.lowest
            )  # Past the last row if the item is of another block.
            if row < rows:
                total, is_new = totals[row], totals[row]["closed"] == 0
                total["observed"] += taken["weight"] > opening
                total["closed"] += ending - max(opening, taken["weight"]) + is_new
                table.lists[MET, met] = row
                met += np.uint64(is_new)
        work += VISIT + 2 * len(firsts)
        if work > allowed:
            break
    table.lengths[MET] = met
    return work


@inner
def _fetch_early(index: Index, near: np.void, far: np.void) -> None:
    """A run's transactions say where its items are, so they are fetched twice as early."""
    prefetch(index.transactions, int64(far["lo"]))
    prefetch(index.transactions, int64(far["hi"]))
    prefetch(index.transactions, int64(index.transactions[near["lo"]]["begin"]))
    prefetch(index.firsts, int64(index.transactions[near["lo"]]["first"]))


@inner
def choose(table: Table, row: int) -> None:
    if not table.is_chosen[row]:
        table.is_chosen[row] = True
        table.lists[CHOSEN, table.lengths[CHOSEN]] = row
        table.lengths[CHOSEN] += 1


@inner
def fill(index: Index, runs: Records, table: Table, allowed: int) -> int:
    """Count the chosen rows by window. Returns the work, and gives up past `allowed`."""
    transactions, rows, work = index.transactions, np.uint64(len(table.totals)), 0
    for run in runs:
        lo, hi = int64(run["lo"]), int64(run["hi"])
        if lo == hi:
            continue
        firsts = index.firsts[transactions[transactions[lo]["begin"]]["first"] : transactions[hi]["first"]]
        for taken in firsts:
            row, t = np.uint64(taken["item"] - table.lowest), int64(taken["transaction"])
            if row < rows and table.is_chosen[row]:
                if t >= lo:
                    table.taken[row, transactions[t]["window"]] += 1
                work += 4 * weigh(transactions, max(lo, t + 1), hi, 1, table.closed[row])
        work += VISIT + len(firsts)
        if work > allowed:
            break
    return work


@leaf
def complete(index: Index, runs: Records, table: Table, allowed: int) -> int:
    """Count every item by window, with its rates. Returns the work, and gives up past `allowed`."""
    work = survey(index, runs, table, allowed)
    rows = table.lists[MET, : table.lengths[MET]]
    for row in rows:
        choose(table, row)
    work += fill(index, runs, table, allowed - work)
    for row in rows:
        for window in range(index.windows):
            exposed = table.following[window] - table.closed[row, window]
            table.rates[row, window] = table.taken[row, window] / max(exposed, 1)
    return work + 2 * len(rows) * index.windows


@inner
def _clear(table: Table) -> int:
    for row in table.lists[MET, : table.lengths[MET]]:
        table.totals[row]["observed"] = table.totals[row]["closed"] = 0
    for row in table.lists[CHOSEN, : table.lengths[CHOSEN]]:
        table.is_chosen[row] = False
        for window in range(len(table.following)):
            table.closed[row, window] = table.taken[row, window] = 0
            table.rates[row, window] = 0.0
    work = 3 * table.lengths[MET] + (1 + table.lengths[CHOSEN]) * len(table.following)
    table.following[:] = 0
    table.lengths[:] = 0
    return int(work)


@inner
def least_expected(own: Table, rival: Table, row: int) -> float:
    """A bound on `expected_of` from the survey alone, which knows how much is closed and not in which windows.

    All that is closed is taken off at the mean rate. Then, in each window whose rate is higher, the excess
    is taken off for as much as can be closed there.
    """
    closed, following, unclosed = int64(own.totals[row]["closed"]), 0, 0.0
    for window in range(len(own.following)):
        following += own.following[window]
        unclosed += own.following[window] * rival.rates[row, window]
    mean = unclosed / following
    least = unclosed * (1 - 1e-9) - closed * mean  # The slack covers rounding.
    for window in range(len(own.following)):
        most = min(closed, own.following[window], rival.closed[row, window])
        least -= most * max(0.0, rival.rates[row, window] - mean)
    return float(least)


@inner
def expected_of(own: Table, rival: Table, row: int) -> float:
    """How often a chosen row's item would be taken after the `own` lead-in, at the rates that follow the `rival`."""
    expected = 0.0
    for window in range(len(own.following)):
        expected += (own.following[window] - own.closed[row, window]) * rival.rates[row, window]
    return expected
