"""Answers a request on one index. Every count of the miner, and every match that is shown, comes from here."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import inner, leaf
from seqtide.mining.bitmaps.bits import ALL, ONE, ZERO, int64, popcount
from seqtide.mining.bitmaps.index import NOTES_APART, Index, Positions, ts
from seqtide.mining.bitmaps.joins import follow, follow_in_span, intersect
from seqtide.mining.bitmaps.projection import RUNS, Tally, common, read
from seqtide.mining.bitmaps.supporters import NEVER, RECORD, fingerprint, support
from seqtide.mining.counts import (
    COMMON,
    EVERYTHING,
    FINGERPRINT,
    I_STEP,
    NOTHING,
    S_STEP,
    SUPPORT,
    UNTIL_ANCHOR,
    Request,
    zero,
)

CALL = 20
"""The work of a call, or of a cache miss."""
ENDLESS = 2**60
"""An allowance that never runs out."""
_LISTED = 2**20
"""An answer stops at about this many listed items."""
_PART_WORK = 40
"""That of counting an item until it can first be given up."""
_SAMPLED_WORDS = 64
"""So many tell well enough what reading a set costs."""
_UNKNOWN = -1
_SIZE, _STEPS, _STEP_SIZE = range(3)


class Scratch(NamedTuple):
    """The arrays that one thread counts in. Sets of positions lie in *slots*, as a stack.

    Slot `2 d` is where the pattern at depth d ends, and the next slot what may follow it. The last is spare.
    """

    words: NDArray[np.uint32]
    masks: NDArray[np.uint64]
    slots: NDArray[np.int64]
    """The size of each slot's set, the steps of its pattern, and the items in the last of them."""
    deadlines: NDArray[np.uint32]
    """Under a span: for each step but the first, those of the positions that may hold it."""
    rows: NDArray[np.uint64]
    """Full bitmaps: one of zeros between uses, one of ones, and a spare."""
    running: NDArray[np.int64]
    """For `support`."""
    tally: Tally
    listed: NDArray[np.int32]
    items: NDArray[np.uint32]
    """All of them."""


def scratch(request: Request, indexes: list[Index]) -> Scratch:
    """Room to count any of `indexes`."""
    total, items = max(len(index.words.every) for index in indexes), len(indexes[0].bitmaps.bounds)
    depth = int(request.rows["depth"].max())
    has_span = len(indexes[0].reach.span) > 0
    steps = min(depth, int(np.count_nonzero(request.rows["kind"] == S_STEP))) if has_span else 0
    rows = np.zeros((3, total), np.uint64)
    rows[1] = ALL
    return Scratch(
        words=np.empty((2 * depth + 3, total), np.uint32),
        masks=np.empty((2 * depth + 3, total), np.uint64),
        slots=np.zeros((2 * depth + 3, 3), np.int64),
        deadlines=np.empty((steps + 1, 64 * total if has_span else 0), np.uint32),
        rows=rows,
        running=np.zeros(total // 64 + 2, np.int64),
        tally=Tally(
            np.zeros(items, np.int64), np.empty(items + 1, np.uint32), np.empty((RUNS + 64, 4), np.int64)
        ),
        listed=np.empty((min(_LISTED, 3 * items * len(request.rows)) + 3 * items, 3), np.int32),
        items=np.arange(items, dtype=np.uint32),
    )


def ends_in(index: Index, request: Request, depths: list[int]) -> list[NDArray[np.int64]]:
    """The positions at which the prefixes with so many items end, of the one pattern of `request`."""
    space, (supports, totals, *_) = scratch(request, [index]), zero(request)
    count(index, request, ENDLESS, space, supports, totals)
    found = []
    for depth in depths:
        size, every = space.slots[2 * depth, _SIZE], index.words.every
        words, masks = every if size == len(every) else space.words[2 * depth], space.masks[2 * depth, :size]
        bits = np.unpackbits(masks.view(np.uint8), bitorder="little").view(bool).nonzero()[0]
        found.append(64 * words[bits >> 6].astype(np.int64) + (bits & 63))
    return found


@leaf
def count(
    index: Index, request: Request, allowance: int, space: Scratch, supports: NDArray[np.int64], totals: Any
) -> tuple[int, int, int]:
    """Add to `supports` and `totals`, and list in `space`. Returns the rows answered, the items listed, and the work.

    It stops once it has done `allowance` work or is short of room, but answers one question at least.
    """
    words, slots, total = index.words, space.slots, len(index.words.every)
    room = len(space.listed) - 3 * len(index.bitmaps.bounds)
    listed = work = int64(0)
    for word in range(total):
        space.masks[1, word] = ~words.guard[word]
    slots[0, _SIZE], slots[1, _SIZE] = 0, total
    for at in range(len(request.rows)):
        row = request.rows[at]
        own = 2 * int64(row.depth)
        if own:
            work += _join(index, space, own, int64(row.item), int64(row.kind))
        ends = _slot(space, words.every, own)
        asked = row.asks & ~(1 << UNTIL_ANCHOR) != 0 or request.first[2 * at + 2] > request.first[2 * at]
        if own and not len(ends.masks):
            slots[own + 1, _SIZE] = 0
            continue
        for kind in range(2):
            begin, end = request.first[2 * at + kind], request.first[2 * at + kind + 1]
            others = row.asks >> kind & 1 == 1
            if begin == end and not others:
                continue
            if kind == S_STEP:
                work += _follow(index, space, own)
            where = _slot(space, words.every, own + int(kind == S_STEP))
            if row.asks >> UNTIL_ANCHOR & 1:
                spare, until = len(slots) - 1, Positions(words.every, index.until_anchor)
                out = Positions(space.words[spare], space.masks[spare])
                slots[spare, _SIZE] = intersect(where, until, total, out)
                where = _slot(space, words.every, spare)
            candidates, after = request.candidates[begin:end], int64(row.item if kind == I_STEP else -1)
            tried = space.items[after + 1 :] if others else candidates
            is_later = own > 0 and kind == S_STEP
            met, spent = _extend(index, space, where, tried, request.floor, is_later)
            for i in range(len(candidates)):
                supports[begin + i] += np.int32(space.tally.cells[candidates[i]])
                space.tally.cells[candidates[i]] = 0
            least = request.least if others else NOTHING
            listed, highest = _list(space.tally, met, after, least, 3 * at + kind, space.listed, listed)
            totals[at, kind] += max(highest, request.floor - 1) if others else 0
            work += spent
        if row.asks >> COMMON & 1:
            found, entries = common(index.baskets, ends, slots[own, _STEP_SIZE], space.tally)
            totals[at, COMMON] += found >= 0
            for item in space.tally.met[: max(found, 0)]:
                space.listed[listed, 0], space.listed[listed, 1], space.listed[listed, 2] = (
                    3 * at + COMMON,
                    item,
                    1,
                )
                listed += 1
            work += CALL + 2 * entries
        if row.asks >> SUPPORT & 1:
            totals[at, SUPPORT] += _support(index, space, ends, space.rows[1, :total])
        if row.asks >> FINGERPRINT & 1:
            totals[at, FINGERPRINT] += int64(fingerprint(words, index.digests, index.first_history, ends))
            work += 4 * len(ends.masks)
        if asked and (work > allowance or listed > room):
            return at + 1, listed, work
    return len(request.rows), listed, work


@inner
def _slot(space: Scratch, every: NDArray[np.uint32], slot: int) -> Positions:
    size = space.slots[slot, _SIZE]
    return Positions(every if size == len(every) else space.words[slot, :size], space.masks[slot, :size])


@inner
def _join(index: Index, space: Scratch, own: int, item: int, kind: int) -> int:
    """Fill the slot `own` with the ends of the pattern below it in the stack, extended by `item`. Returns the work."""
    slots, every, parent, work = space.slots, index.words.every, own - 2, CALL
    if kind == S_STEP:
        work += _follow(index, space, parent)
    elif len(index.reach.span):
        slots[parent + 1, _SIZE] = _UNKNOWN  # This pattern's deadlines will overwrite its parent's.
    where, holding = _slot(space, every, parent + int(kind == S_STEP)), ts(index.bitmaps, every, item)
    slots[own, _SIZE] = intersect(where, holding, len(every), Positions(space.words[own], space.masks[own]))
    slots[own, _STEPS] = slots[parent, _STEPS] + int(kind == S_STEP)
    slots[own, _STEP_SIZE] = 1 + (slots[parent, _STEP_SIZE] if kind == I_STEP else 0)
    slots[own + 1, _SIZE] = _UNKNOWN
    shorter = min(len(where.masks), len(holding.masks))
    return work + (shorter if shorter == len(every) else 6 * shorter)


@inner
def _follow(index: Index, space: Scratch, own: int) -> int:
    """Fill the slot after `own`, unless that has been done. Returns the work."""
    slots, reach = space.slots, index.reach
    if slots[own + 1, _SIZE] != _UNKNOWN:
        return 0
    ends, out = _slot(space, index.words.every, own), Positions(space.words[own + 1], space.masks[own + 1])
    if not len(reach.span):
        slots[own + 1, _SIZE] = follow(index.words, reach, ends, out)
        return int(CALL + slots[own + 1, _SIZE])
    steps = slots[own, _STEPS]
    deadlines = reach.span if steps == 1 else space.deadlines[steps - 1]
    slots[own + 1, _SIZE] = follow_in_span(reach, ends, deadlines, out, space.deadlines[steps])
    return int(CALL * (1 + slots[own + 1, _SIZE]))


@inner
def _support(index: Index, space: Scratch, at: Positions, row: NDArray[np.uint64]) -> int:
    return support(index.words, at, row, space.running, int64(RECORD))


@inner
def _extend(
    index: Index, space: Scratch, where: Positions, tried: NDArray[np.uint32], floor: int, is_later: bool
) -> tuple[int, int]:
    """Count in `space.tally` the customers who have each of `tried` in `where`, and perhaps other items too.

    Returns how many items it put in `tally.met`, or -1 if any may have a count. Then the work.
    Few items are counted by ANDing bitmaps, and many by reading the baskets there.
    """
    words, bitmaps, later, (cells, met, _) = index.words, index.bitmaps, index.later, space.tally
    total, size = len(words.every), len(where.masks)
    reached = _support(index, space, where, space.rows[1, :total]) if floor else NEVER
    if reached < floor or not size:
        return 0, CALL + size
    is_bounded = is_later and floor > 0
    if is_bounded and later.supports[0] < 0:
        _count_later(index, space)
    has_notes = is_bounded and size == total and total >= 4 * NOTES_APART

    reading, listing = _reading(index, where)
    anding, each, hopeful = 0 if size == total else size, total // 3 if size == total else size, 0
    for item in tried:
        best = min(reached, later.supports[item]) if is_bounded else reached
        own = bitmaps.bounds[item, 1] - bitmaps.bounds[item, 0]
        anding += 1
        if best >= floor:
            slack = (best if has_notes else reached) - floor
            anding += CALL + (
                own if own < total else min(each, _PART_WORK + int(1.5 * each * slack / reached))
            )
            met[hopeful] = item
            hopeful += 1
        if anding > reading:
            found = read(words, index.baskets, where, space.tally, listing)
            return found if listing else -1, reading

    row = where.masks if size == total else space.rows[0, :total]
    for i in range(size if size < total else 0):
        row[where.words[i]] = where.masks[i]
    for item in met[:hopeful]:
        holding = ts(bitmaps, words.every, int64(item))
        at, full, notes, slack = where, holding.masks, space.running, reached - floor
        if len(holding.masks) < total:
            at, full, slack = holding, row, NEVER
        elif has_notes and later.supports[item] < reached:
            notes, slack = (
                later.running[bitmaps.bounds[item, 0] // NOTES_APART :],
                later.supports[item] - floor,
            )
        cells[item] = support(words, at, full, notes, slack)
    for i in range(size if size < total else 0):
        row[where.words[i]] = ZERO
    return hopeful, anding


@inner
def _reading(index: Index, where: Positions) -> tuple[int, bool]:
    """The work of reading the baskets there, and whether it is less with a list of the items that were met."""
    positions, runs, stride = 0, 0, 1 + len(where.masks) // _SAMPLED_WORDS
    for i in range(0, len(where.masks), stride):
        positions += stride * popcount(where.masks[i])
        runs += stride * popcount(where.masks[i] & ~(where.masks[i] << ONE))
    # About three quarters of all positions are in use, and a pattern's baskets are larger than most.
    entries = positions * len(index.baskets.entries) // (48 * len(index.words.every)) + positions // 2
    clearing = min(2 * entries, len(index.bitmaps.bounds) // 2)
    return len(where.masks) + CALL * runs + 2 * entries + clearing, clearing == 2 * entries


@inner
def _count_later(index: Index, space: Scratch) -> None:
    words, bitmaps, later = index.words, index.bitmaps, space.rows[2, : len(index.words.every)]
    for word in range(len(later)):
        opens_history = word < words.shared or word == 0 or words.end[word] != words.end[word - 1]
        later[word] = ~(words.guard[word] | (words.low[word] if opens_history else ZERO))
    for item in range(len(space.items)):
        holding, notes = (
            ts(bitmaps, words.every, item),
            index.later.running[bitmaps.bounds[item, 0] // NOTES_APART :],
        )
        slack = int64(RECORD if len(holding.masks) == len(later) else NEVER)
        index.later.supports[item] = support(words, holding, later, notes, slack)


@inner
def _list(
    tally: Tally, met: int, after: int, least: int, own: int, out: NDArray[np.int32], size: int
) -> tuple[int, int]:
    """Empty the tally, of so many items of `tally.met` or of all. Only those `after` that item count.

    Those that reach `least` go to the list `own`, after `size` rows. Returns the new size, and the highest count
    that is not listed.
    """
    cells, highest = tally.cells, 0
    if met < 0:  # Mostly nothing is listed, and these loops vectorise.
        later, top = cells[after + 1 :], np.int32(0)
        for i in range(len(later)):
            top = max(top, np.int32(later[i]))
        if top < least != EVERYTHING:
            for i in range(len(cells)):
                cells[i] = 0
            return size, int64(top)
    for i in range(len(cells) if met < 0 else met):
        item = np.uint32(i) if met < 0 else tally.met[i]
        supporters = int64(np.int32(cells[item])) * int(item > after)
        cells[item] = 0
        if supporters != 0 if least == EVERYTHING else supporters >= least:
            out[size, 0], out[size, 1], out[size, 2] = own, item, supporters
            size += 1
        else:
            highest = max(highest, supporters)
    return size, highest
