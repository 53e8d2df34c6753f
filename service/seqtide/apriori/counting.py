"""Counting supports. The kernels get a few rows at a time, so that the limit and Ctrl-C act between calls."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.apriori import scans
from seqtide.apriori.database import Counts, Ids, Lists, offsets
from seqtide.apriori.room import PLACES_PER_CANDIDATE, Room
from seqtide.apriori.rows import order
from seqtide.apriori.scans import Index

BATCH = 4_096


class Level(NamedTuple):
    """Large sequences of one length, or litemsets of one size, as sorted rows of ids."""

    rows: Ids
    support: Ids

    def where(self, keep: NDArray[np.bool_] | Counts) -> "Level":
        return Level(self.rows[keep], self.support[keep])


def transposed(lists: Lists, width: int) -> Lists:
    """For each value below `width`, the lists that hold it."""
    result = Lists(offsets(np.bincount(lists.value, minlength=width)), np.empty_like(lists.value))
    scans.transpose(lists, result)
    return result


def _trail(index: Index, length: int) -> scans.Trail:
    transactions, deadlines = np.empty((2, length, index.places.sizes.max(initial=0)), np.int32)
    return scans.Trail(transactions, deadlines, np.zeros(length, np.int64))


def _batches(rows: Ids) -> Iterator[slice]:
    return (slice(first, min(first + BATCH, len(rows))) for first in range(0, len(rows), BATCH))


def _totals(index: Index, rows: Ids) -> Ids:
    totals, trail = np.zeros((len(rows), 2), np.int32), _trail(index, rows.shape[1])
    for batch in _batches(rows):
        scans.match(index, rows[batch], trail, totals[batch], np.empty(0, np.int32))
    return totals


def count(index: Index, rows: Ids, threshold: int) -> Level:
    """The large ones among `rows`."""
    support = _totals(index, rows)[:, 0]
    return Level(rows, support).where(support >= threshold)


def ends(index: Index, rows: Ids, room: Room, length: int) -> Lists:
    """Where each row ends: all of an itemset's places, and at least a sequence's first in each customer."""
    totals, trail = _totals(index, rows), _trail(index, rows.shape[1])
    start = offsets(totals[:, 1].astype(np.int64))
    room.take(int(start[-1]) // PLACES_PER_CANDIDATE, length)
    value = np.empty(start[-1], np.int32)
    for batch in _batches(rows):
        scans.match(index, rows[batch], trail, totals[batch], value[start[batch.start] : start[batch.stop]])
    return Lists(start, value)


class Tails(NamedTuple):
    """Rows to append to others, and for each transaction the ones that start there."""

    rows: Ids
    baskets: Lists


def extend(index: Index, heads: Ids, tails: Tails, threshold: int, room: Room) -> tuple[Level, int]:
    """Every large row made of a head and then a tail, and how many such rows occur at all.

    One head's tails are counted at a time, so the pairs are never listed.
    """
    width, length = len(tails.rows), heads.shape[1] + tails.rows.shape[1]
    tally = scans.Tally(tails.baskets, threshold, *np.zeros((3, width), np.int32))
    into, trail = (
        scans.Extensions(*np.empty((3, width + 16 * BATCH), np.int32)),
        _trail(index, heads.shape[1]),
    )
    rows, supports, occurring = [np.empty((0, length), np.int32)], [np.empty(0, np.int32)], 0
    while len(heads):
        done, found, seen = scans.extend(index, heads[:BATCH], trail, tally, into)
        room.take(found, length if index.skip else 1)
        rows.append(np.hstack((heads[into.row[:found]], tails.rows[into.last[:found]])))
        supports.append(into.support[:found].copy())
        heads, occurring = heads[done:], occurring + seen
    level = Level(np.concatenate(rows), np.concatenate(supports))
    return level.where(order(level.rows)), occurring
