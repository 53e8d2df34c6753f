"""Builds the index of some histories."""

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf
from seqtide.mining.bitmaps.bits import ALL, ONE, ZERO, int64, leading_zeros, prefetch
from seqtide.mining.bitmaps.index import FULL, NOTES_APART, Baskets, Bitmaps, Index, Later, Reach, Words, ts
from seqtide.mining.sequences.gathering import DROPPED, Sequences
from seqtide.mining.sequences.variants import Variants

_SMALL_WORDS = 2**20
"""While all the bitmaps together are this small, rarer items get full ones too."""
_CHOICES = 8
"""So many histories are tried for the rest of a word."""
_NO_POSITIONS, _NO_PLANES = np.empty(0, np.uint32), np.empty((6, 0), np.uint64)


def arrange(variants: Variants) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """The histories that have a weight, in the order of the index, and the first position of each.

    One more position ends the last word. Short histories come first, and those of one weight lie together.
    """
    kept = (variants.weight != 0).nonzero()[0]
    # Sorting packed keys is several times as fast as an argsort. A weight is below 2³⁰ either way.
    classes = variants.weight[kept] + np.where(variants.length[kept] >= 64, 2**30, -(2**30))
    order = np.sort(classes << 32 | kept) & 2**32 - 1
    places = np.empty(len(order) + 1, np.uint32)
    _place(variants, order, places)
    return order, places


def lay_out(sequences: Sequences, variants: Variants, items: int, spans: bool, anchor: int) -> Index | None:
    """None if no history has a weight. `spans` says whether a span is limited; `anchor` is `containing`."""
    order, places = arrange(variants)
    if not len(order):
        return None
    total = int(places[-1]) >> 6
    long = int(np.count_nonzero(variants.length[order] >= 64))
    shared = int(places[-1 - long]) >> 6
    words = Words(
        every=np.arange(total, dtype=np.uint32),
        shared=shared,
        guard=np.full(total, ALL),
        low=np.zeros(total, np.uint64),
        weight=np.empty(total, np.int32),
        end=np.zeros(total, np.uint32),
        last=np.zeros((total - shared + 63) >> 6, np.uint64),
    )
    first_history = np.empty(total, np.uint32)
    _mark_histories(variants, order, places, words, first_history)
    size = int((sequences.end - sequences.begin)[order].sum())
    baskets = Baskets(np.zeros(64 * total + 1, np.uint32), np.empty(size, np.uint32))
    tc = np.zeros(items, np.int64)
    _write_baskets(sequences, order, places, baskets, tc)
    bitmaps = _bitmaps(baskets, tc)
    reach = Reach(_NO_POSITIONS, _NO_POSITIONS, _NO_PLANES)
    if len(sequences.reach):
        gap = np.arange(1, 64 * total + 1, dtype=np.uint32)
        span, back = (gap.copy(), _NO_PLANES) if spans else (_NO_POSITIONS, np.empty((6, total), np.uint64))
        reach = Reach(gap, span, back)
        _write_reach(sequences, order, places, reach)
        _look_back(reach)
    until_anchor = np.zeros(0 if anchor == DROPPED else total, np.uint64)
    if anchor != DROPPED:
        _mark_until(words, bitmaps, anchor, until_anchor)
    later = Later(np.full(items, -1), np.zeros(len(bitmaps.masks) // NOTES_APART + 2, np.int64))
    return Index(words, reach, baskets, bitmaps, variants.digest[order], first_history, until_anchor, later)


@leaf
def _place(variants: Variants, order: NDArray[np.int64], places: NDArray[np.uint32]) -> None:
    """Reorders the short histories a little: one of the next few that still fits the word is taken first."""
    position = previous_weight = 0
    for i in range(len(order)):
        room, weight = 63 - (position & 63), int64(variants.weight[order[i]])
        if variants.length[order[i]] > room and weight == previous_weight:
            best, longest = i, 0
            for other in range(i + 1, min(i + _CHOICES, len(order))):
                length = int64(variants.length[order[other]])
                if longest < length <= room and variants.weight[order[other]] == weight:
                    best, longest = other, length
            order[i], order[best] = order[best], order[i]
        length = int64(variants.length[order[i]])
        fits = length <= room and weight == previous_weight
        places[i] = position = position if fits else (position + 63) & ~63
        position += length + int(length < 64)  # and the guard
        previous_weight = weight
    places[len(order)] = (position + 63) & ~63


@leaf
def _mark_histories(
    variants: Variants,
    order: NDArray[np.intp],
    places: NDArray[np.uint32],
    words: Words,
    first_history: NDArray[np.uint32],
) -> None:
    for i in range(len(order) - 1, -1, -1):
        begin, length = int64(places[i]), int64(variants.length[order[i]])
        first, last = begin >> 6, (begin + length - 1) >> 6
        for word in range(first, last + 1):
            bit, size = np.uint64(begin & 63), min(64, length - 64 * (word - first))
            words.guard[word] ^= ALL >> np.uint64(64 - size) << bit
            words.low[word] |= ONE << bit
            words.weight[word], first_history[word] = variants.weight[order[i]], i
            words.end[word] = begin + length
        if length >= 64:
            words.last[(last - words.shared) >> 6] |= ONE << np.uint64((last - words.shared) & 63)


@leaf
def _write_baskets(
    sequences: Sequences,
    order: NDArray[np.intp],
    places: NDArray[np.uint32],
    baskets: Baskets,
    tc: NDArray[np.int64],
) -> None:
    size = ZERO
    for i in range(len(order)):
        following = np.uint64(places[i])  # the position after the one being written
        for at in range(sequences.begin[order[i]], sequences.end[order[i]]):
            entry = np.uint64(sequences.entries[at])
            following += entry & ONE
            baskets.entries[size] = entry >> ONE << np.uint64(6) | (following - ONE) & np.uint64(63)
            size += ONE
            baskets.start[following] = size
            tc[entry >> ONE] += 1
        while following < places[i + 1]:  # Guards hold nothing.
            following += ONE
            baskets.start[following] = size


def _bitmaps(baskets: Baskets, tc: NDArray[np.int64]) -> Bitmaps:
    total = len(baskets.start) >> 6
    sparse = tc < total / (FULL if len(tc) * total <= _SMALL_WORDS else FULL // 2)
    room = np.where(sparse, tc, total)
    ends = np.cumsum(room)
    bounds = np.empty((len(tc), 2), np.int64)
    bounds[:, 0] = bounds[:, 1] = ends - room
    bitmaps = Bitmaps(bounds, np.empty(ends[-1] + 1, np.uint32), np.zeros(ends[-1], np.uint64))
    _transpose(baskets, sparse, np.full(len(tc), -1, np.int32), bitmaps)
    return bitmaps


@leaf
def _transpose(baskets: Baskets, sparse: NDArray[np.bool_], latest: NDArray[np.int32], out: Bitmaps) -> None:
    """`latest` is the last word in which each item was met. Full bitmaps need no `words`, and share a spare."""
    total = len(baskets.start) >> 6
    for word in range(total):
        for entry in baskets.entries[baskets.start[64 * word] : baskets.start[64 * word + 64]]:
            item = np.uint32(entry >> 6)
            out.bounds[item, 1] += sparse[item] & (latest[item] != word)
            at = out.bounds[item, 1] - 1 if sparse[item] else out.bounds[item, 0] + word
            latest[item] = word
            out.words[np.uint64(at if sparse[item] else len(out.masks))] = word
            prefetch(out.masks, at + 16)
            out.masks[np.uint64(at)] |= ONE << np.uint64(entry & 63)
    for own in range(len(sparse)):
        out.bounds[own, 1] += 0 if sparse[own] else total


@leaf
def _write_reach(
    sequences: Sequences, order: NDArray[np.intp], places: NDArray[np.uint32], reach: Reach
) -> None:
    for i in range(len(order)):
        position = np.uint64(places[i])
        for at in range(sequences.begin[order[i]], sequences.end[order[i]]):
            if sequences.entries[at] & 1:
                reach.gap[position] += sequences.reach[at, 0]
                if len(reach.span):
                    reach.span[position] += sequences.reach[at, 1]
                position += ONE


@leaf
def _look_back(reach: Reach) -> None:
    """Fill in `back`. The lowest bit that a position may follow is the number of bits that it lies beyond.

    Bit j of that number flips at every 2 ** j-th of them.
    """
    for word in range(reach.back.shape[1]):
        own = reach.gap[64 * word : 64 * word + 64]
        for j in range(6):
            plane = ZERO
            for bit in range((1 << j) - 1, 64, 1 << j):
                beyond = int64(own[np.uint64(bit)]) - 64 * word
                plane ^= ALL << np.uint64(beyond) if beyond < 64 else ZERO
            reach.back[j, word] = plane


@leaf
def _mark_until(words: Words, bitmaps: Bitmaps, item: int, until: NDArray[np.uint64]) -> None:
    holding = ts(bitmaps, words.every, item)
    for i in range(len(holding.masks)):
        until[holding.words[i]] = holding.masks[i]
    holder = -1  # The long history in which the item was last met, by its end.
    for word in range(len(until) - 1, -1, -1):
        mask = until[word]
        until[word] = ALL if word >= words.shared and words.end[word] == holder else ZERO
        if mask:
            holder = int64(words.end[word])
        while mask:
            up_to_last = ALL >> np.uint64(leading_zeros(mask))
            earlier = ALL >> np.uint64(leading_zeros(words.low[word] & up_to_last)) >> ONE
            until[word] |= up_to_last & ~earlier
            mask &= earlier
