"""Lays histories out as positions, keeping only the items that a search can use."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import ALL, ONE, ZERO, int64, prefetch
from seqtide.mining.excerpts import Excerpts
from seqtide.mining.gaps import look_back
from seqtide.mining.narrowing import narrow
from seqtide.mining.packing import LONG, pack
from seqtide.mining.positions import FULL, Histories, Index, Positions

_SMALL_WORDS = 2**20
"""While all the bitmaps together are this small, rarer items get full ones too."""


class Sheet(NamedTuple):
    """Room for the arrays of `Histories` and `Index` that have the same names."""

    guard: NDArray[np.uint64]
    low: NDArray[np.uint64]
    end: NDArray[np.uint32]
    shift: NDArray[np.uint8]
    start: NDArray[np.uint32]
    baskets: NDArray[np.uint32]
    reach: NDArray[np.uint32]
    after: NDArray[np.uint32]
    """Under a gap limit, the next free position after each entry of the excerpt being written."""


def lay_out(excerpts: Excerpts, items: NDArray[np.intp], tc: NDArray[np.int32]) -> tuple[Histories, Index]:
    """Index `items`, which the search knows by their place in that array. `tc` bounds every item's TC.

    Transactions with none of them get no position.
    """
    number = np.full(len(tc), -1, np.int32)
    number[items] = np.arange(len(items))
    twice = 2 * tc[items].sum()
    if twice < excerpts.entries.shape[1] and twice < (excerpts.end - excerpts.begin).sum():
        excerpts = narrow(excerpts, number)
    else:
        excerpts = excerpts._replace(length=_shortened(excerpts, number))
    copies, words, entries = pack(excerpts)
    gaps = len(excerpts.entries) > 1
    sheet = Sheet(
        np.empty(words, np.uint64),
        np.empty(words, np.uint64),
        np.zeros(words, np.uint32),
        np.zeros(words, np.uint8),
        np.empty(64 * words + 1, np.uint32),
        np.empty(entries + 1, np.uint32),
        np.zeros((64 * words + 1) * gaps, np.uint32),
        np.empty((excerpts.end - excerpts.begin).max(initial=0) if gaps else 0, np.uint32),
    )
    histories = _write(excerpts, copies, number, sheet)
    if gaps:
        reach = sheet.reach[: 64 * len(histories.every)]
        histories = histories._replace(reach=reach, back=look_back(histories.guard, reach))
    start = sheet.start[: 64 * len(histories.every) + 1]
    return histories, _index(start, sheet.baskets[: start[-1]], tc[items])


@kernel
def _shortened(excerpts: Excerpts, number: NDArray[np.int32]) -> NDArray[np.uint32]:
    """The lengths, made exact where the excess could cost a word."""
    lengths = excerpts.length.copy()
    for s in range(len(lengths)):
        if 32 <= lengths[s] < 256:
            length, opened = ZERO, ZERO
            for entry in excerpts.entries[0, excerpts.begin[s] : excerpts.end[s]]:
                keep, opened = np.uint64(number[entry >> ONE] >= 0), opened | entry & ONE
                length, opened = length + (opened & keep), opened & ~keep
            lengths[s] = length
    return lengths


@kernel
def _write(
    excerpts: Excerpts, copies: NDArray[np.int64], number: NDArray[np.int32], sheet: Sheet
) -> Histories:
    """Put each copy after the last, and begin a new word where it might not fit or counts differently."""
    guard, low, end, shifts, start, _, _, _ = sheet
    position = size = shared = 0
    start[0], guard[0], low[0], previous = 0, ALL, ZERO, 0
    for i, copy in enumerate(copies):
        excerpt, shift = np.uint32(copy >> 6), copy & 63
        soon = np.uint32(copies[min(i + 8, len(copies) - 1)] >> 6)
        prefetch(excerpts.entries, int64(excerpts.begin[soon]))
        prefetch(excerpts.entries, int64(excerpts.end[soon]))
        if shift != previous or (position & 63) + excerpts.length[excerpt] >= 64:
            position, previous = _finish_word(start, position), shift
        first, word, bit = position, position >> 6, np.uint64(position & 63)
        position, size = _write_excerpt(excerpts, excerpt, number, sheet, position, size)
        if position == first:
            continue
        if shift == LONG:
            for at in range(word, (position + 63) >> 6):
                guard[at] = ALL << np.uint64(position & 63) if position < 64 * at + 64 else ZERO
                low[at], end[at] = ONE, position
        else:
            guard[word] = (guard[word] if bit else ALL) ^ ((ONE << np.uint64(position - first)) - ONE) << bit
            low[word], shifts[word] = (low[word] if bit else ZERO) | ONE << bit, shift
            position, shared = position + 1, word + 1
            start[position] = size
    if not position:  # There is always a word.
        position, shared, start[1] = 1, 1, 0
    total = _finish_word(start, position) >> 6
    last = np.zeros((total - shared + 63) >> 6, np.uint64)
    for at in range(total - shared):
        last[at >> 6] |= np.uint64(end[shared + at] <= 64 * (shared + at + 1)) << np.uint64(at & 63)
    every, no_reach, no_back = np.arange(total).astype(np.uint32), end[:0], np.empty((6, 0), np.uint64)
    return Histories(
        every, shared, guard[:total], low[:total], shifts[:total], end[:total], last, no_reach, no_back
    )


@leaf
def _finish_word(start: NDArray[np.uint32], position: int) -> int:
    """Leave the rest of a word that was begun empty. Returns the first position of the next."""
    following = (position + 63) & ~63
    for empty in range(position, following):
        start[np.uint64(empty + 1)] = start[np.uint64(position)]
    return following


@leaf
def _write_excerpt(
    excerpts: Excerpts, excerpt: np.uint32, number: NDArray[np.int32], sheet: Sheet, position: int, size: int
) -> tuple[int, int]:
    """Write its baskets from `position`, after the `size` entries so far. Returns both as they then are."""
    entries, opened, used, filled = excerpts.entries[0], ZERO, np.uint64(position), np.uint64(size)
    begin, end = np.uint64(excerpts.begin[excerpt]), np.uint64(excerpts.end[excerpt])
    for i in range(begin, end):
        item = number[entries[i] >> ONE]
        keep = np.uint64(item >= 0)
        opened |= entries[i] & ONE
        used, opened = used + (opened & keep), opened & ~keep
        sheet.baskets[filled] = np.uint64(item) << np.uint64(6) | (used - ONE) & np.uint64(63)
        filled += keep
        sheet.start[used] = filled
        if len(sheet.reach):
            # For now it is the last entry within reach. A dropped entry marks a free position.
            sheet.after[i - begin] = used
            sheet.reach[used - keep] = min(i + excerpts.entries[1, i], end) - begin - ONE
    for at in range(np.uint64(position), used if len(sheet.reach) else ZERO):
        sheet.reach[at] = sheet.after[sheet.reach[at]]
    return int64(used), int64(filled)


def _index(start: NDArray[np.uint32], baskets: NDArray[np.uint32], tc: NDArray[np.int32]) -> Index:
    total = len(start) >> 6
    sparse = tc < total / (FULL if len(tc) * total <= _SMALL_WORDS else FULL // 2)
    room = np.where(sparse, tc.astype(np.int64), total)
    first = np.repeat(np.cumsum(room) - room, 2)
    # Made by numpy, which asks the system for large pages.
    index = Index(
        first, Positions(np.empty(room.sum(), np.uint32), np.zeros(room.sum(), np.uint64)), start, baskets
    )
    _transpose(index, sparse)
    first[1::2] += total * ~sparse
    return index


@kernel
def _transpose(index: Index, sparse: NDArray[np.bool_]) -> None:
    first, (words, masks), start, baskets = index
    seen, some = np.full(len(sparse), -1, np.int32), sparse.any()
    for word in range(len(start) >> 6):
        for entry in baskets[start[64 * word] : start[64 * word + 64]]:
            x = np.uint32(entry >> 6)
            at = first[2 * x] + word
            if some:
                first[2 * x + 1] += sparse[x] & (seen[x] != word)
                at += sparse[x] * (first[2 * x + 1] - 1 - at)
                words[np.uint64(at)] = seen[x] = word
            prefetch(masks, at + 16)
            masks[np.uint64(at)] |= ONE << np.uint64(entry & 63)
