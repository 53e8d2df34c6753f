"""A bound on the support of every pattern of two or more steps that holds an item.

Two occurrences are *neighbours* if one may be the step after the other. Items are dealt into groups. For each item,
side and group, a table counts the item's occurrences that have a neighbour from that group on that side. A pattern
gives each of its items a neighbour, so the item's highest count bounds the pattern's support.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import ONE, ZERO, add_bits, int64
from seqtide.mining.drafts import Drafts
from seqtide.mining.ledger import padded
from seqtide.mining.variants import Variants

_WORDS = 4
GROUPS = 64 * _WORDS
LEAST_TC = 256
"""A rarer item gets no row, so the table takes at most 4 bytes for each occurrence."""
_MOST_TC = 2**16 - 1
"""Counts wrap around, so they say nothing while an item is commoner than this."""


class Neighbours(NamedTuple):
    """`counts[side, row[x], group[y]]` is for occurrences of x with neighbours like y, before them or after.

    Row 0 takes what is counted for items without a row.
    """

    counts: NDArray[np.uint16]
    row: NDArray[np.uint32]
    group: NDArray[np.uint8]


class Successors(NamedTuple):
    """Among some items, known by their places, x then y can reach a floor only if `possible[x, group[y]]`."""

    possible: NDArray[np.bool_]
    group: NDArray[np.uint8]


class _Room(NamedTuple):
    latest: NDArray[np.int64]
    """The entry last met of each group."""
    met: NDArray[np.uint64]
    """A bit for each group that was met within the gap."""


UNKNOWN = Successors(np.empty((0, GROUPS), bool), np.empty(0, np.uint8))


def deal(tc: NDArray[np.int32]) -> Neighbours:
    """An empty table for items with these TCs. The groups get about equal shares of the occurrences."""
    order, group = np.argsort(-tc), np.empty(len(tc), np.uint8)
    group[order] = (np.cumsum(tc[order]) - tc[order]) * GROUPS // (tc.sum() + 1)
    row = (np.cumsum(tc >= LEAST_TC) * (tc >= LEAST_TC)).astype(np.uint32)
    cells = np.zeros(2 * (int(row.max()) + 1) * GROUPS + 32, np.uint16)
    aligned = cells[-cells.ctypes.data % 64 // 2 :][: len(cells) - 32]  # to the cache's lines
    return Neighbours(aligned.reshape(2, -1, GROUPS), row, group)


def widened(neighbours: Neighbours, items: int) -> Neighbours:
    """For so many items. Ids that are newer than the table have no row."""
    return neighbours._replace(row=padded(neighbours.row, items, 0), group=padded(neighbours.group, items, 0))


def tighten(neighbours: Neighbours, bound: NDArray[np.int32], tc: NDArray[np.int32]) -> NDArray[np.int32]:
    """`bound`, for the patterns whose items are all in the histories that were counted."""
    highest = np.maximum(*neighbours.counts).max(1)[neighbours.row]
    return np.where(_counted(neighbours.row, tc), np.minimum(bound, highest), bound)


def successors(
    neighbours: Neighbours, items: NDArray[np.intp], tc: NDArray[np.int32], floor: int
) -> Successors:
    rows = neighbours.row[items]
    unknown = ~_counted(rows, tc[items])
    return Successors((neighbours.counts[1, rows] >= floor) | unknown[:, None], neighbours.group[items])


def _counted(rows: NDArray[np.uint32], tc: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Whether the table says anything of the items with these rows and TCs."""
    return (rows > 0) & (tc <= _MOST_TC)


@kernel
def recount(neighbours: Neighbours, old: Variants, drafts: Drafts) -> int:
    """Count the drafts in place of the `old` histories. Returns the number of entries that this took."""
    room = _Room(np.empty(GROUPS, np.int64), np.empty(_WORDS, np.uint64))
    before, after, work = old.entries, drafts.variants.entries, 0
    for i, was in enumerate(drafts.was):
        # Each end is counted with and without its change, together with the entries within the gap of that.
        begin, end = int64(old.first[was]), int64(old.first[was + 1])
        rest = begin + drafts.dropped[i]
        if begin < rest:
            margin = _reach(before, rest - 1, end)
            work += _add(neighbours, room, before, begin, margin, -1)
            work += _add(neighbours, room, before, rest, margin, 1)
        first, last = int64(drafts.variants.first[i + 1]), int64(drafts.variants.first[i + 2])
        same, most = drafts.carried[i], min(end - rest, last - first)
        while (
            same < most
            and before[0, rest + same] == after[0, first + same]
            and before[-1, rest + same] == after[-1, first + same]
        ):
            same += 1
        if same < max(end - rest, last - first):
            skipped = same
            while skipped and _reach(after, first + skipped - 1, last) >= first + same:
                skipped -= 1
            work += _add(neighbours, room, before, rest + skipped, end, -1)
            work += _add(neighbours, room, after, first + skipped, last, 1)
    return work


@leaf
def _reach(entries: NDArray[np.uint32], at: int, end: int) -> int:
    """The first entry too late to follow entry `at`, in a history that stops at `end`."""
    return at + int64(entries[1, at]) if len(entries) > 1 else end


@leaf
def _add(
    neighbours: Neighbours, room: _Room, entries: NDArray[np.uint32], begin: int, end: int, step: int
) -> int:
    """Add `step` for the neighbours among these entries, and return how many the entries are."""
    (counts, row, groups), (latest, met) = neighbours, room
    for side in range(2):  # Side 1 walks backwards.
        for word in range(_WORDS):
            met[word] = ZERO
        near = ZERO, ZERO, ZERO, ZERO
        stale, way, opens = end - 1 if side else begin, 1 - 2 * side, ONE
        for at in range(stale, begin - 1 if side else end, way):
            while len(entries) > 1 and _reach(entries, min(at, stale), end) <= max(at, stale):
                group = groups[entries[0, np.uint64(stale)] >> ONE]
                met[np.uint8(group >> 6)] &= ~(np.uint64(latest[group] == stale) << np.uint64(group & 63))
                stale += way
            entry = entries[0, np.uint64(at)]
            item, group = entry >> ONE, groups[entry >> ONE]
            if opens if side else entry & ONE:  # Items of one transaction are not neighbours.
                near = met[0], met[1], met[2], met[3]
            for word in range(_WORDS):
                add_bits(counts, (side * counts.shape[1] + row[item]) * GROUPS + 64 * word, near[word], step)
            met[np.uint8(group >> 6)] |= ONE << np.uint64(group & 63)
            latest[group], opens = at, entry & ONE
    return end - begin
