"""Writes the new history of each customer whom a slide touched, from their old one and the windows' TS."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import int64
from seqtide.mining.variants import Variants, blank, copy
from seqtide.window.window import Window

_LEFT, _UNDONE, _ADDED = range(3)


class Change(NamedTuple):
    """Windows to take from the start and from the end of all histories, and windows to append to them."""

    left: list[Window]
    undone: list[Window]
    added: list[Window]


def draft(
    old: Variants, variant: NDArray[np.uint32], change: Change, kept: NDArray[np.bool_], max_gap: int | None
) -> tuple[NDArray[np.uint32], Variants]:
    """The touched customers, and a draft for each, from number 1. They are taken off the weights of `old`.

    `variant` is each customer's, and `kept` says of each item whether histories hold it.
    """
    sizes = np.zeros((3, len(variant)), np.uint32)
    rows = [[_kept_rows(window, kept) for window in windows] for windows in change]
    for windows, own_rows, size in zip(change, rows, sizes, strict=True):
        for window, own in zip(windows, own_rows, strict=True):
            _tally(window, own, size)
    touched, entries = _touched(old, variant, sizes)
    drafts = blank(1 + len(touched), len(old.entries), entries)
    _carry_over(old, variant, touched, sizes, drafts)
    times = np.empty(0 if max_gap is None else entries, np.int64)
    for window, own in zip(change.added, rows[_ADDED], strict=True):
        _append(window, own, sizes[_ADDED], drafts.entries[0], times)
    if max_gap is not None:
        _measure_gaps(drafts, sizes[_LEFT][touched], times, max_gap)
    return touched, drafts


def _kept_rows(window: Window, kept: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Places in `window.item`. Equal baskets must be written in the same order."""
    rows = kept.take(window.item).nonzero()[0]
    return rows if len(window.ts) == len(window.time) else rows[window.item[rows].argsort()]


@leaf
def _tally(window: Window, rows: NDArray[np.intp], size: NDArray[np.uint32]) -> None:
    for row in rows:
        for t in window.ts[window.first[row] : window.first[row + 1]]:
            size[np.uint32(window.customer[t])] += 1


@kernel
def _touched(
    old: Variants, variant: NDArray[np.uint32], sizes: NDArray[np.uint32]
) -> tuple[NDArray[np.uint32], int]:
    """The customers whose entries change, and how many entries they will have together."""
    touched, count, entries = np.empty(len(variant) + 1, np.uint32), np.uint64(0), 0
    for customer in range(len(variant)):
        touched[count] = customer
        count += np.uint64(sizes[_LEFT, customer] | sizes[_UNDONE, customer] | sizes[_ADDED, customer] > 0)
    for who in touched[:count]:
        entries += int64(old.first[variant[who] + 1]) - old.first[variant[who]] + sizes[_ADDED, who]
        entries -= sizes[_LEFT, who] + int64(sizes[_UNDONE, who])
    return touched[:count], entries


@leaf
def _carry_over(
    old: Variants,
    variant: NDArray[np.uint32],
    touched: NDArray[np.uint32],
    sizes: NDArray[np.uint32],
    drafts: Variants,
) -> None:
    """Start each draft with the entries that stay. Where the new ones go replaces the customer's `sizes`."""
    at = 0
    for i, who in enumerate(touched):
        was = variant[who]
        old.weight[was] -= 1
        begin, end = old.first[was] + sizes[_LEFT, who], old.first[was + 1] - sizes[_UNDONE, who]
        if begin < end:
            at += copy(old.entries, int64(begin), int64(end), drafts.entries, at)
        added, sizes[_LEFT, who], sizes[_ADDED, who] = sizes[_ADDED, who], at, at
        at += added
        drafts.first[i + 2], drafts.weight[i + 1] = at, at > drafts.first[i + 1]


@kernel
def _append(
    window: Window,
    rows: NDArray[np.intp],
    cursor: NDArray[np.uint32],
    entries: NDArray[np.uint32],
    times: NDArray[np.int64],
) -> None:
    """Write the window's transactions at their customers' `cursor`, and their `times` if there is room."""
    # First each transaction's size. Then twice the place of its next entry, plus 1 until it has one.
    cells = np.zeros(len(window.time), np.uint32)
    for row in rows:
        for t in window.ts[window.first[row] : window.first[row + 1]]:
            cells[t] += 1
    for t in range(len(cells)):
        who = np.uint32(window.customer[t])
        cursor[who], cells[t] = cursor[who] + cells[t], 2 * cursor[who] + 1
    for row in rows:
        item = np.uint32(window.item[row] << 1)
        for t in window.ts[window.first[row] : window.first[row + 1]]:
            entries[cells[t] >> 1] = item | cells[t] & 1
            if len(times):
                times[cells[t] >> 1] = window.time[t]
            cells[t] = (cells[t] | 1) + 1


@leaf
def _measure_gaps(drafts: Variants, new: NDArray[np.uint32], times: NDArray[np.int64], max_gap: int) -> None:
    """Fill in row 1 of each draft, from its first `new` entry."""
    for i, begin in enumerate(new):
        stop, end = int64(begin), int64(drafts.first[i + 2])
        for entry in range(int64(begin), end):
            while stop < end and times[stop] - times[entry] <= max_gap:
                stop += 1
            drafts.entries[1, entry] = stop - entry
