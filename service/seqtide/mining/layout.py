"""Lays the transactions of a horizon out as positions, keeping only what a search can use."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import ALL, ONE, ZERO, int64
from seqtide.mining.positions import FULL, Histories, Index, Positions, history_end
from seqtide.window.horizon import Horizon
from seqtide.window.window import Window


class Periods(NamedTuple):
    """For each customer, the first and last time that an admitted pattern can use. Empty if any will do."""

    since: NDArray[np.int64]
    until: NDArray[np.int64]


class Kept(NamedTuple):
    """The transactions of a window that get a position."""

    transaction: NDArray[np.uint32]
    place: NDArray[np.uint32]
    """In its customer's history."""
    cells: NDArray[np.uint32]
    """For every transaction, first its number of kept items, later its cell."""


def lay_out(
    horizon: Horizon, items: NDArray[np.intp], periods: Periods, max_gap: int | None
) -> tuple[Histories, Index]:
    """Index `items`, which the search knows by their place in that array.

    Transactions with none of them get no position.
    """
    number = np.full(len(horizon.items.count), -1, np.int32)
    number[items] = np.arange(len(items))
    windows = horizon.windows.values()
    length = np.zeros(len(horizon.customers.count), np.int32)
    kept = [_keep(window, number, periods, length) for window in windows]
    first, histories = _pack(length)
    # Cell 0 stands for no position, and cell p + 1 for position p.
    start = np.zeros(64 * len(histories.every) + 2, np.uint32)
    times = np.empty(0 if max_gap is None else len(start), np.int64)
    for window, own in zip(windows, kept, strict=True):
        _place(window, own, first, start, times)
    total = _accumulate(start)
    baskets = np.empty(total + 1, np.uint32)
    for window, own in zip(windows, kept, strict=True):
        _fill(window, number, own.cells, start, baskets)
    if max_gap is not None:
        histories = _limit_gaps(histories, times[1:], max_gap)
    return histories, _transpose(start[1:], baskets[:total], horizon.items.count[items])


@kernel
def _keep(window: Window, number: NDArray[np.int32], periods: Periods, length: NDArray[np.int32]) -> Kept:
    """Find the transactions with a kept item, and add them to their customers' `length`."""
    weights = np.zeros(len(window.time), np.uint32)
    for i in range(len(window.item)):
        if number[np.uint32(window.item[i])] >= 0:
            for t in window.ts[window.first[i] : window.first[i + 1]]:
                weights[t] += 1
    if len(periods.since):
        for t in range(len(weights)):
            customer = window.customer[t]
            weights[t] *= periods.since[customer] <= window.time[t] <= periods.until[customer]
    transaction, count = np.empty_like(weights), np.uint64(0)
    for t in range(len(weights)):
        transaction[count] = t
        count += np.uint64(weights[t] > 0)
    place = np.empty(count, np.uint32)
    for i in range(len(place)):
        customer = np.uint32(window.customer[transaction[i]])
        place[i] = length[customer]
        length[customer] += 1
    return Kept(transaction[:count], place, weights)


@kernel
def _pack(length: NDArray[np.int32]) -> tuple[NDArray[np.int64], Histories]:
    """Each customer's first position, and the words that hold them."""
    cursor = np.empty(len(length), np.int64)
    guard, low = np.empty(len(length) + 1, np.uint64), np.empty(len(length) + 1, np.uint64)
    word, bit, used, lows = np.uint64(0), ZERO, ZERO, ZERO
    guard[0], low[0] = ALL, ZERO
    for customer in range(len(length)):
        size = np.uint64(length[customer] * (length[customer] < 64))
        room = size + np.uint64(size > 0)
        fits = np.uint64(bit + room <= 64)
        word, bit, used, lows = word + ONE - fits, bit * fits, used * fits, lows * fits
        cursor[customer] = int64(word) * 64 + int64(bit)
        used |= ((ONE << size) - ONE) << (bit & np.uint64(63))
        lows |= np.uint64(size > 0) << (bit & np.uint64(63))
        guard[word], low[word], bit = ~used, lows, bit + room
    shared = total = int64(word) + 1
    long = np.flatnonzero(length >= 64)
    for who in long:
        cursor[who] = 64 * total
        total += int64(length[who] + 63) >> 6
    guard, low = _resized(guard, shared, total), _resized(low, shared, total)
    last = np.zeros((total - shared + 63) >> 6, np.uint64)
    end = np.zeros(total, np.uint32)
    for who in long:
        stop = cursor[who] + length[who]
        for at in range(cursor[who] >> 6, (stop + 63) >> 6):
            guard[at] = ALL << np.uint64(stop & 63) if stop < 64 * at + 64 else ZERO
            low[at], end[at] = ONE, stop
        at = ((stop - 1) >> 6) - shared
        last[at >> 6] |= ONE << np.uint64(at & 63)
    no_reach, no_back = np.empty(0, np.uint32), np.empty((6, 0), np.uint64)
    every = np.arange(total).astype(np.uint32)
    return cursor, Histories(every, shared, guard, low, end, last, no_reach, no_back)


@kernel
def _resized(words: NDArray[np.uint64], used: int, size: int) -> NDArray[np.uint64]:
    resized = np.empty(size, np.uint64)
    for i in range(used):
        resized[i] = words[i]
    return resized


@leaf
def _place(
    window: Window, kept: Kept, first: NDArray[np.int64], start: NDArray[np.uint32], times: NDArray[np.int64]
) -> None:
    """Move each kept transaction's weight to its cell of `start`, and note that cell."""
    for i in range(len(kept.transaction)):
        t = kept.transaction[i]
        cell = np.uint32(first[np.uint32(window.customer[t])] + kept.place[i] + 1)
        start[cell], kept.cells[t] = kept.cells[t], cell
        if len(times):
            times[cell] = window.time[t]


@leaf
def _accumulate(start: NDArray[np.uint32]) -> int:
    """Turn weights into the ends of baskets, for `_fill` to count down from. Returns their sum."""
    total = 0
    for cell in range(len(start)):
        total += start[cell]
        start[cell] = total
    start[0] = np.iinfo(np.uint32).max
    return total


@leaf
def _fill(
    window: Window,
    number: NDArray[np.int32],
    cells: NDArray[np.uint32],
    start: NDArray[np.uint32],
    baskets: NDArray[np.uint32],
) -> None:
    spare = np.uint32(len(baskets) - 1)
    for i in range(len(window.item)):
        item = number[np.uint32(window.item[i])]
        if item >= 0:
            for t in window.ts[window.first[i] : window.first[i + 1]]:
                cell = cells[t]
                start[cell] -= 1
                baskets[min(start[cell], spare)] = item << 6 | (cell - 1) & 63


@kernel
def _transpose(start: NDArray[np.uint32], baskets: NDArray[np.uint32], tc: NDArray[np.int32]) -> Index:
    total = len(start) >> 6
    first, step = np.empty(2 * len(tc), np.int64), np.empty(len(tc), np.int64)
    size = 0
    for item in range(len(tc)):
        first[2 * item] = first[2 * item + 1] = size
        full = tc[item] * (FULL // 2) >= total
        size, step[item] = size + (total if full else tc[item]), not full
    words, masks = np.empty(size, np.uint32), np.zeros(size, np.uint64)
    # Each word's masks are gathered first, so that the lists are written once an item, not once an occurrence.
    gathered, met = np.zeros(len(tc), np.uint64), np.empty(len(tc) + 1, np.uint32)
    for word in range(total):
        count = ZERO
        for entry in baskets[start[64 * word] : start[64 * word + 64]]:
            x = np.uint32(entry >> 6)
            met[count], mask = x, gathered[x]
            count += np.uint64(mask == ZERO)
            gathered[x] = mask | ONE << np.uint64(entry & 63)
        for x in met[:count]:
            at = np.uint64(first[2 * x + 1] + word * (1 - step[x]))
            words[at], masks[at], gathered[x] = word, gathered[x], ZERO
            first[2 * x + 1] += step[x]
    for item in range(len(tc)):
        first[2 * item + 1] += total * (1 - step[item])
    return Index(first, Positions(words, masks), start, baskets)


@kernel
def history_ends(histories: Histories) -> NDArray[np.uint32]:
    """`history_end` of every position. That of a guard is no later than the guard."""
    ends = np.empty(64 * len(histories.every), np.uint32)
    for position in range(len(ends)):
        ends[position] = history_end(histories, position)
    return ends


@kernel
def _limit_gaps(histories: Histories, times: NDArray[np.int64], max_gap: int) -> Histories:
    reach = history_ends(histories)
    back = np.full((6, len(histories.every)), ALL)
    stop = 0
    for position in range(len(reach)):
        end, stop = reach[position], max(stop, position + 1)
        if end <= position:
            continue
        # A position that nothing in its word reaches keeps 63, which no lower bit meets.
        unreached = max(stop, position + 1) if position & 63 else position + 1
        while stop < end and times[stop] - times[position] <= max_gap:
            stop += 1
        reach[position] = stop
        for later in range(unreached, min(stop, (position | 63) + 1)):
            for j in range(6):
                back[j, position >> 6] ^= np.uint64(~position >> j & 1) << np.uint64(later & 63)
    every, shared, guard, low, ends, last, _, _ = histories
    return Histories(every, shared, guard, low, ends, last, reach, back)
