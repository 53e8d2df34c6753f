"""Lays the transactions of a horizon out as positions, keeping only what a search can use."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import ALL, ONE, ZERO, int64, prefetch
from seqtide.mining.gaps import limit_gaps
from seqtide.mining.positions import FULL, Histories, Index, Positions
from seqtide.window.horizon import Horizon
from seqtide.window.window import Window

T = TypeVar("T")
TWO_THREADS = 4_000_000
"""From this many item occurrences, a second thread takes half of the windows."""
_SMALL_WORDS = 2**20
"""While all the bitmaps together are this small, rarer items get full ones too."""


class Periods(NamedTuple):
    """For each customer, the first and last time that an admitted pattern can use. Empty if any will do."""

    since: NDArray[np.int64]
    until: NDArray[np.int64]


ANY_TIME = Periods(np.empty(0, np.int64), np.empty(0, np.int64))


class Kept(NamedTuple):
    """Window w has the entries from `first[w]` of each column: all in `cells`, and `size[w]` in the others."""

    first: NDArray[np.int64]
    size: NDArray[np.int64]
    cells: NDArray[np.uint32]
    """For every transaction, first its number of kept items, later its cell: its position + 1, or 0 for none."""
    transaction: NDArray[np.uint32]
    """Those that get a position, as entries of `cells`."""
    customer: NDArray[np.uint32]


def lay_out(
    horizon: Horizon, items: NDArray[np.intp], periods: Periods, max_gap: int | None
) -> tuple[Histories, Index]:
    """Index `items`, which the search knows by their place in that array.

    Transactions with none of them get no position.
    """
    number = np.full(len(horizon.items.count), -1, np.int32)
    number[items] = np.arange(len(items))
    windows = list(horizon.windows.values())
    first, size = np.cumsum([0, *(len(window.time) for window in windows)]), horizon.transaction_count
    kept = Kept(
        first,
        np.empty_like(first),
        np.zeros(size, np.uint32),
        np.empty(size, np.uint32),
        np.empty(size, np.uint32),
    )

    def keep(share: range) -> NDArray[np.int32]:
        length = np.zeros(len(horizon.customers.count), np.int32)
        for w in share:
            _keep(windows[w], w, number, periods, kept, length)
        return length

    cursor, histories = _pack(reduce(np.add, _shared_out(keep, horizon)))
    start = np.zeros(64 * len(histories.every) + 2, np.uint32)
    total = _place(kept, cursor, start)
    cells, baskets = kept.cells, np.empty(total + 1, np.uint32)
    kept = kept._replace(transaction=cells[:0], customer=cells[:0])

    def fill(share: range) -> None:
        for w in share:
            _fill(windows[w], number, cells[first[w] :], start, baskets)

    _shared_out(fill, horizon)
    if max_gap is not None:
        times = np.empty(len(start), np.int64)
        for w, window in enumerate(windows):
            times[cells[first[w] : first[w + 1]]] = window.time
        histories = limit_gaps(histories, times[1:], max_gap)
    return histories, _index(start[1:], baskets[:total], horizon.items.count[items])


def _shared_out(work: Callable[[range], T], horizon: Horizon) -> list[T]:
    """Do `work` on all windows: those of a large horizon in two halves at once."""
    count = len(horizon.windows)
    if horizon.occurrences < TWO_THREADS:
        return [work(range(count))]
    with ThreadPoolExecutor(1) as second:
        other = second.submit(work, range(count // 2))
        return [work(range(count // 2, count)), other.result()]


@leaf
def _keep(
    window: Window, w: int, number: NDArray[np.int32], periods: Periods, kept: Kept, length: NDArray[np.int32]
) -> None:
    """Find the transactions with a kept item, and add them to their customers' `length`."""
    first, end = kept.first[w], kept.first[w + 1]
    weights, transaction, customer = (
        kept.cells[first:end],
        kept.transaction[first:end],
        kept.customer[first:end],
    )
    for i in range(len(window.item)):
        if number[np.uint32(window.item[i])] >= 0:
            for t in window.ts[window.first[i] : window.first[i + 1]]:
                weights[t] += 1
    if len(periods.since):
        for t in range(len(weights)):
            who = window.customer[t]
            weights[t] *= periods.since[who] <= window.time[t] <= periods.until[who]
    count = ZERO
    for t in range(len(weights)):
        transaction[count], customer[count] = first + t, window.customer[t]
        count += np.uint64(weights[t] > 0)
    for who in customer[:count]:
        length[who] += 1
    kept.size[w] = count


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
def _place(kept: Kept, cursor: NDArray[np.int64], start: NDArray[np.uint32]) -> int:
    """Give out the cells, and set each in `start` to the end of its basket, for `_fill` to count down from.

    Returns the size of all baskets together.
    """
    for w in range(len(kept.first) - 1):
        transaction, customer = kept.transaction[kept.first[w] :], kept.customer[kept.first[w] :]
        for i in range(kept.size[w]):
            cursor[customer[i]] += 1
            cell = np.uint32(cursor[customer[i]])
            start[cell], kept.cells[transaction[i]] = kept.cells[transaction[i]], cell
    total = 0
    for position in range(len(start)):
        total += start[position]
        start[position] = total
    start[0] = np.iinfo(np.uint32).max  # What has no position is written past the end.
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


def _index(start: NDArray[np.uint32], baskets: NDArray[np.uint32], tc: NDArray[np.int32]) -> Index:
    total = len(start) >> 6
    sparse = tc < total / (FULL * 2 if len(tc) * total <= _SMALL_WORDS else FULL // 2)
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
