"""Writes the new history of each customer whom a slide touched, from their old one and the windows' TS."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import int64
from seqtide.mining.positions import rank
from seqtide.mining.variants import Variants, blank, copy
from seqtide.window.window import Window

_LEFT, _UNDONE, _ADDED = range(3)
_STRETCH = 2**16
Runs = NDArray[np.uint32]
"""Rows of an item, and from where to where its transactions lie in `Window.ts`."""


class Change(NamedTuple):
    """Windows to take from the start and from the end of all histories, and windows to append to them."""

    left: list[Window]
    undone: list[Window]
    added: list[Window]


class Drafts(NamedTuple):
    """Variant i + 1 is the new history of `customers[i]`. Of the entries of their old one, the variant `was[i]`,
    the first `dropped[i]` have left, and it begins with the next `carried[i]`.
    """

    variants: Variants
    customers: NDArray[np.uint32]
    was: NDArray[np.uint32]
    dropped: NDArray[np.uint32]
    carried: NDArray[np.uint32]


def draft(
    old: Variants, variant: NDArray[np.uint32], change: Change, kept: NDArray[np.bool_], max_gap: int | None
) -> Drafts:
    """A draft for each customer whom the change touches. They are taken off the weights of `old`.

    `variant` is each customer's, and `kept` says of each item whether histories hold it.
    """
    sizes = np.zeros((3, len(variant)), np.uint32)
    runs = [[_runs(window, kept) for window in windows] for windows in change]
    for windows, own_runs, size in zip(change, runs, sizes, strict=True):
        for window, own in zip(windows, own_runs, strict=True):
            _tally(window, own, size)
    touched, entries = _touched(old, variant, sizes)
    was, dropped, carried = np.empty((3, len(touched)), np.uint32)
    new = blank(1 + len(touched), len(old.entries), entries)
    drafts = Drafts(new, touched, was, dropped, carried)
    _carry_over(old, variant, sizes, drafts)
    times = np.empty(0 if max_gap is None else entries, np.int64)
    for window, own in zip(change.added, runs[_ADDED], strict=True):
        _append(window, own, np.zeros(len(window.time), np.uint32), sizes[_ADDED], new.entries[0], times)
    if max_gap is not None:
        _measure_gaps(new, carried, times, max_gap)
    return drafts


def _runs(window: Window, kept: NDArray[np.bool_]) -> Runs:
    rows = kept.take(window.item).nonzero()[0]
    # Equal baskets must be written in the same order.
    return _cut(window, rows if len(window.ts) == len(window.time) else rows[window.item[rows].argsort()])


@kernel
def _cut(window: Window, rows: NDArray[np.intp]) -> Runs:
    """The TS of these items, a stretch of the window at a time, so that what they point to stays in the cache."""
    stretches = 1 + min(len(window.time) // _STRETCH, len(window.ts) // (16 * len(rows) + 1))
    runs = np.empty((stretches, len(rows), 3), np.uint32)
    for i, row in enumerate(rows):
        begin, end = int64(window.first[row]), int64(window.first[row + 1])
        for s in range(stretches):
            cut = (
                end
                if s == stretches - 1
                else rank(window.ts, (s + 1) * len(window.time) // stretches, begin, end)
            )
            runs[s, i, 0], runs[s, i, 1], runs[s, i, 2], begin = window.item[row], begin, cut, cut
    return runs.reshape(-1, 3)


@leaf
def _tally(window: Window, runs: Runs, size: NDArray[np.uint32]) -> None:
    for run in range(len(runs)):
        for t in window.ts[runs[run, 1] : runs[run, 2]]:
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
    old: Variants, variant: NDArray[np.uint32], sizes: NDArray[np.uint32], drafts: Drafts
) -> None:
    """Start each draft with the entries that stay. Where the new ones go replaces the customer's `sizes`."""
    new, at = drafts.variants, 0
    for i, who in enumerate(drafts.customers):
        drafts.was[i] = was = variant[who]
        old.weight[was] -= 1
        begin, end = old.first[was] + sizes[_LEFT, who], old.first[was + 1] - sizes[_UNDONE, who]
        drafts.dropped[i], drafts.carried[i] = sizes[_LEFT, who], end - begin
        if begin < end:
            at += copy(old.entries, int64(begin), int64(end), new.entries, at)
        sizes[_ADDED, who], at = at, at + sizes[_ADDED, who]
        new.first[i + 2], new.weight[i + 1] = at, at > new.first[i + 1]


@leaf
def _append(
    window: Window,
    runs: Runs,
    cells: NDArray[np.uint32],
    cursor: NDArray[np.uint32],
    entries: NDArray[np.uint32],
    times: NDArray[np.int64],
) -> None:
    """Write the window's transactions at their customers' `cursor`, and their `times` if there is room."""
    # A cell first holds its transaction's size. Then twice the place of its next entry, plus 1 until it has one.
    for run in range(len(runs)):
        for t in window.ts[runs[run, 1] : runs[run, 2]]:
            cells[t] += 1
    for t in range(len(cells)):
        who = np.uint32(window.customer[t])
        cursor[who], cells[t] = cursor[who] + cells[t], 2 * cursor[who] + 1
    for run in range(len(runs)):
        item = np.uint32(runs[run, 0] << 1)
        for t in window.ts[runs[run, 1] : runs[run, 2]]:
            entries[cells[t] >> 1] = item | cells[t] & 1
            if len(times):
                times[cells[t] >> 1] = window.time[t]
            cells[t] = (cells[t] | 1) + 1


@leaf
def _measure_gaps(
    drafts: Variants, carried: NDArray[np.uint32], times: NDArray[np.int64], max_gap: int
) -> None:
    """Fill in row 1 of each draft, after the entries that were `carried` over."""
    for i in range(len(carried)):
        begin = stop = int64(drafts.first[i + 1]) + carried[i]
        end = int64(drafts.first[i + 2])
        for entry in range(begin, end):
            while stop < end and times[stop] - times[entry] <= max_gap:
                stop += 1
            drafts.entries[1, entry] = stop - entry
