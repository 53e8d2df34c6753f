"""Joins the pieces that windows hold of some customers into their histories."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf
from seqtide.mining.bitmaps.bits import int64
from seqtide.mining.bitmaps.index import rank
from seqtide.window.window import Window

DROPPED = -1
"""In place of the number of an item that histories leave out."""


class Sequences(NamedTuple):
    """History h has the `entries` from `begin[h]` to `end[h]`, written as in a `Window`. There may be holes between."""

    begin: NDArray[np.uint32]
    end: NDArray[np.uint32]
    entries: NDArray[np.uint32]
    time: NDArray[np.int64]
    """Of each entry. Empty unless asked for."""
    reach: NDArray[np.uint32]
    """Empty, or two columns for each entry that opens a transaction. They say how many of the later transactions may
    hold the next step, and how many lie within the span of a match that starts here.
    """


class Piece(NamedTuple):
    """What a window holds of the chosen customers: those in its `rows`, whose places among the chosen are `slots`."""

    window: Window
    rows: NDArray[np.uint32]
    slots: NDArray[np.uint32]
    transactions: int


class Chosen:
    """Some customers, by rising id. There must be one."""

    def __init__(self, ids: NDArray[np.intp]) -> None:
        self.ids, self._lowest = ids, int(ids[0])
        self._slot = np.full(int(ids[-1]) - self._lowest + 1, -1, np.int32)
        self._slot[ids - self._lowest] = np.arange(len(ids), dtype=np.int32)

    def piece(self, window: Window) -> Piece:
        room = min(len(window.customer), len(self.ids)) + 1
        rows, slots = np.empty(room, np.uint32), np.empty(room, np.uint32)
        found, transactions = _find(window.customer, window.first, self._lowest, self._slot, rows, slots)
        return Piece(window, rows[:found], slots[:found], transactions)

    def pieces(self, windows: Sequence[Window], transactions: int) -> list[Piece]:
        """In the order of `windows`, which hold so many `transactions` of these customers.

        A slide touches the customers at both ends of the horizon. So it looks from the ends inwards, until it has all.
        """
        early: list[Piece] = []
        late: list[Piece] = []
        while transactions and len(early) + len(late) < len(windows):
            side, window = (
                (late, windows[-1 - len(late)]) if len(late) < len(early) else (early, windows[len(early)])
            )
            side.append(self.piece(window))
            transactions -= side[-1].transactions
        return [piece for piece in (*early, *reversed(late)) if piece.transactions]


def gather(pieces: list[Piece], histories: int, number: NDArray[np.int32], timed: bool) -> Sequences:
    """A history for each slot, from pieces in time order. Item x becomes `number[x]`; emptied transactions go."""
    sizes = np.zeros(histories + 1, np.uint32)
    for window, rows, slots, _ in pieces:
        _measure(window.offset, rows, slots, sizes[1:])
    bounds = np.cumsum(sizes, dtype=np.uint32)
    entries, time = np.empty(bounds[-1], np.uint32), np.empty(bounds[-1] if timed else 0, np.int64)
    sequences = Sequences(bounds[:-1], bounds[:-1].copy(), entries, time, np.empty((0, 2), np.uint32))
    for window, rows, slots, _ in pieces:
        _append(window, rows, slots, number, sequences)
    return sequences


@leaf
def _find(
    customer: NDArray[np.int32],
    first: NDArray[np.uint32],
    lowest: int,
    slot: NDArray[np.int32],
    rows: NDArray[np.uint32],
    slots: NDArray[np.uint32],
) -> tuple[int, int]:
    found = transactions = 0
    for row in range(rank(customer, lowest, int64(0), len(customer)), len(customer)):
        place = np.uint32(customer[row] - lowest)
        if place >= len(slot):
            break
        if slot[place] >= 0:
            rows[np.uint32(found)], slots[np.uint32(found)] = row, slot[place]
            found += 1
            transactions += int(first[row + 1] - first[row])
    return found, transactions


@leaf
def _measure(
    offset: NDArray[np.uint32], rows: NDArray[np.uint32], slots: NDArray[np.uint32], sizes: NDArray[np.uint32]
) -> None:
    for i in range(len(rows)):
        sizes[slots[i]] += offset[rows[i] + 1] - offset[rows[i]]


@leaf
def _append(
    window: Window,
    rows: NDArray[np.uint32],
    slots: NDArray[np.uint32],
    number: NDArray[np.int32],
    out: Sequences,
) -> None:
    """Each entry is written, and then kept or overwritten: whether it stays is too hard to predict for a branch."""
    one = np.uint64(1)
    for i in range(len(rows)):
        at, opens = np.uint64(out.end[slots[i]]), np.uint64(0)
        transactions = np.uint64(window.first[rows[i]])
        for source in range(np.uint64(window.offset[rows[i]]), np.uint64(window.offset[rows[i] + 1])):
            entry = np.uint64(window.entries[source])
            item = number[entry >> one]
            kept = np.uint64(item != DROPPED)
            opens |= entry & one
            out.entries[at] = np.uint32(np.uint64(item) << one | opens)
            if len(out.time):
                transactions += entry & one
                out.time[at] = window.time[transactions - one]
            at += kept
            opens &= ~kept
        out.end[slots[i]] = at
