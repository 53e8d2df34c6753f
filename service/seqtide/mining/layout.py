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
    cells = [_weigh(window, number, periods, length) for window in windows]
    cursor, histories = _pack(length)
    nowhere = 64 * len(histories.every)
    start = np.zeros(nowhere + 1, np.uint32)
    times = np.empty(0 if max_gap is None else nowhere + 1, np.int64)
    for window, weights in zip(windows, cells, strict=True):
        _place(window, weights, cursor, start, times)
    total = _accumulate(start)
    baskets = np.empty(total + 1, np.uint32)
    for window, positions in zip(windows, cells, strict=True):
        _fill(window, number, positions, start, baskets)
    start[nowhere] = total
    if max_gap is not None:
        histories = _limit_gaps(histories, times, max_gap)
    return histories, _transpose(start, baskets[:total], horizon.items.count[items])


@kernel
def _weigh(
    window: Window, number: NDArray[np.int32], periods: Periods, length: NDArray[np.int32]
) -> NDArray[np.uint32]:
    """The number of kept items in each transaction. Adds those that have any to their customer's `length`."""
    weights = np.zeros(len(window.time), np.uint32)
    for i in range(len(window.item)):
        if number[window.item[i]] >= 0:
            for j in range(window.first[i], window.first[i + 1]):
                weights[window.ts[j]] += 1
    if len(periods.since):
        for t in range(len(weights)):
            customer = window.customer[t]
            weights[t] *= periods.since[customer] <= window.time[t] <= periods.until[customer]
    for t in range(len(weights)):
        length[np.uint32(window.customer[t])] += weights[t] > 0
    return weights


@kernel
def _pack(length: NDArray[np.int32]) -> tuple[NDArray[np.int64], Histories]:
    """Each customer's first position (-1 for none), and the words that hold them."""
    cursor = np.empty(len(length), np.int64)
    position = 0
    for customer in range(len(length)):
        size = int64(length[customer])
        size = size + 1 if 0 < size < 64 else 0
        position = (position + 63) & ~63 if (position & 63) + size > 64 else position
        cursor[customer] = position if size else -1
        position += size
    shared = total = (position + 63) >> 6
    long = np.flatnonzero(length >= 64)
    for who in long:
        cursor[who] = 64 * total
        total += int64(length[who] + 63) >> 6
    guard, low = np.full(total + 1, ALL), np.zeros(total + 1, np.uint64)
    for customer in range(len(length)):
        # Customers with no position write to word -1, a spare, which is cheaper than a branch.
        word, bit = cursor[customer] >> 6, np.uint64(cursor[customer] & 63)
        low[word] |= ONE << bit
        guard[word] &= ~(((ONE << np.uint64(length[customer] & 63)) - ONE) << bit)
    end = np.zeros(total, np.uint32)
    for who in long:
        stop = cursor[who] + length[who]
        for at in range(cursor[who] >> 6, (stop + 63) >> 6):
            guard[at] = ALL << np.uint64(stop & 63) if stop < 64 * at + 64 else ZERO
            low[at], end[at] = ONE, stop
    no_reach, no_back = np.empty(0, np.uint32), np.empty((6, 0), np.uint64)
    every = np.arange(total).astype(np.uint32)
    return cursor, Histories(every, shared, guard[:total], low[:total], end, no_reach, no_back)


@leaf
def _place(
    window: Window,
    cells: NDArray[np.uint32],
    cursor: NDArray[np.int64],
    start: NDArray[np.uint32],
    times: NDArray[np.int64],
) -> None:
    """Move each transaction's weight from `cells` to `start`, and leave its position in `cells`."""
    nowhere = len(start) - 1
    for t in range(len(cells)):
        customer = np.uint32(window.customer[t])
        position = cursor[customer]
        kept = (cells[t] > 0) & (position >= 0)
        cursor[customer] = position + kept
        at = np.uint32(nowhere + (position - nowhere) * kept)
        start[at], cells[t] = cells[t], at
    if len(times):
        for t in range(len(cells)):
            times[cells[t]] = window.time[t]


@leaf
def _accumulate(start: NDArray[np.uint32]) -> int:
    """Turn weights into the ends of baskets, for `_fill` to count down from. Returns their sum."""
    total = 0
    for position in range(len(start) - 1):
        total += start[position]
        start[position] = total
    start[-1] = np.iinfo(np.uint32).max
    return total


@leaf
def _fill(
    window: Window,
    number: NDArray[np.int32],
    positions: NDArray[np.uint32],
    start: NDArray[np.uint32],
    baskets: NDArray[np.uint32],
) -> None:
    spare = np.uint32(len(baskets) - 1)
    for i in range(len(window.item)):
        item = number[window.item[i]]
        if item >= 0:
            for j in range(window.first[i], window.first[i + 1]):
                position = positions[window.ts[j]]
                start[position] -= 1
                baskets[min(start[position], spare)] = item << 6 | position & 63


@kernel
def _transpose(start: NDArray[np.uint32], baskets: NDArray[np.uint32], tc: NDArray[np.int32]) -> Index:
    total = len(start) >> 6
    first = np.empty(2 * len(tc), np.int64)
    size = 0
    for item in range(len(tc)):
        first[2 * item] = first[2 * item + 1] = size
        size += total if tc[item] * (FULL // 2) >= total else tc[item]
    words, masks = np.empty(size, np.uint32), np.zeros(size, np.uint64)
    full = tc * (FULL // 2) >= total
    seen = np.full(len(tc), -1, np.int32)
    for word in range(total):
        for j in range(start[64 * word], start[64 * word + 64]):
            x = np.uint64(baskets[j] >> 6)
            stop = first[x + x + ONE] + (seen[x] != word)
            stop += (first[x + x] + word + 1 - stop) * full[x]
            first[x + x + ONE], seen[x] = stop, word
            words[np.uint64(stop - 1)] = word
            masks[np.uint64(stop - 1)] |= ONE << np.uint64(baskets[j] & 63)
    for item in range(len(tc)):
        if full[item]:
            first[2 * item + 1] = first[2 * item] + total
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
    every, shared, guard, low, ends, _, _ = histories
    return Histories(every, shared, guard, low, ends, reach, back)
