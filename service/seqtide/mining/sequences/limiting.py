"""Rewrites histories, in place, for the limits on a match and for a query's filters."""

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import inner, leaf
from seqtide.mining.sequences.gathering import DROPPED, Sequences

UNLIMITED = 2**62
"""In place of a gap or span. No two times lie further apart."""


@leaf
def collapse_repeats(sequences: Sequences, seen: NDArray[np.uint32]) -> None:
    """Drop each transaction that equals the one before. `seen` is a zero for each item."""
    entries, time, stamp = sequences.entries, sequences.time, 1
    for history in range(len(sequences.begin)):
        begin = kept = int(sequences.begin[history])
        end, previous_size = int(sequences.end[history]), 0
        while begin < end:
            size, shared = _size(entries, begin, end), 0
            for at in range(begin, begin + size):
                shared += seen[entries[at] >> 1] == stamp
                seen[entries[at] >> 1] = stamp + 1
            if not shared == size == previous_size:
                for at in range(begin, begin + size):
                    entries[kept], time[kept] = entries[at], time[at]
                    kept += 1
            begin, previous_size, stamp = begin + size, size, stamp + 1
        sequences.end[history] = kept


@inner
def _size(entries: NDArray[np.uint32], opening: int, end: int) -> int:
    """The number of items in the transaction that begins at `opening`."""
    size = 1
    while opening + size < end and not entries[opening + size] & 1:
        size += 1
    return size


@leaf
def reverse(sequences: Sequences) -> None:
    """Let time run backwards."""
    entries, time = sequences.entries, sequences.time
    for history in range(len(sequences.begin)):
        begin, end = int(sequences.begin[history]), int(sequences.end[history])
        for at in range(begin, end):  # The last entry of a transaction will open it.
            entries[at] = entries[at] >> 1 << 1 | (entries[at + 1] & 1 if at + 1 < end else 1)
        for early in range(begin, (begin + end + 1) >> 1):
            late = begin + end - 1 - early
            entries[early], entries[late] = entries[late], entries[early]
            if len(time):
                time[early], time[late] = -time[late], -time[early]


@leaf
def renumber(sequences: Sequences, number: NDArray[np.int32], consecutive: bool) -> None:
    """Item x becomes `number[x]`. With `consecutive`, note in `reach` which transactions were next to each other."""
    entries, time = sequences.entries, sequences.time
    for history in range(len(sequences.begin)):
        kept = opening = int(sequences.begin[history])
        passed = 2  # How many transactions have begun since the last entry that was kept.
        for at in range(kept, int(sequences.end[history])):
            passed += int(entries[at] & 1)
            item = number[entries[at] >> 1]
            if item == DROPPED:
                continue
            if consecutive and passed:
                sequences.reach[kept, 0] = 0
                sequences.reach[opening, 0] = passed == 1
                opening = kept
            entries[kept], time[kept] = item << 1 | (passed > 0), time[at]
            kept, passed = kept + 1, 0
        sequences.end[history] = kept


@leaf
def measure_reach(
    sequences: Sequences, max_gap: int, max_span: int, consecutive: bool, openings: NDArray[np.uint32]
) -> None:
    """Fill in `reach`. `openings` is room for the longest history."""
    time, reach = sequences.time, sequences.reach
    for history in range(len(sequences.begin)):
        length = 0
        for at in range(sequences.begin[history], sequences.end[history]):
            openings[np.uint32(length)] = at
            length += int(sequences.entries[at] & 1)
        in_gap = in_span = 0  # The last transaction within each limit.
        for own in range(length):
            at = openings[own]
            while in_gap + 1 < length and time[openings[in_gap + 1]] - time[at] <= max_gap:
                in_gap += 1
            while in_span + 1 < length and time[openings[in_span + 1]] - time[at] <= max_span:
                in_span += 1
            following = min(in_gap, in_span) - own
            reach[at, 0] = min(following, int(reach[at, 0])) if consecutive else following
            reach[at, 1] = in_span - own


@leaf
def keep_holders(sequences: Sequences, starts_with: int, ends_with: int, containing: int) -> None:
    """Cut each history to what a match can use: from the first `starts_with` to the last `ends_with`.

    One without `containing` there becomes empty. A filter that is not set is DROPPED.
    """
    entries = sequences.entries
    for history in range(len(sequences.begin)):
        begin, end = int(sequences.begin[history]), int(sequences.end[history])
        if starts_with != DROPPED:
            while begin < end and entries[begin] >> 1 != starts_with:
                begin += 1
            while begin < end and not entries[begin] & 1:
                begin -= 1
        if ends_with != DROPPED:
            last = end - 1
            while last >= begin and entries[last] >> 1 != ends_with:
                last -= 1
            end = last + _size(entries, last, end) if last >= begin else begin
        holds = containing == DROPPED
        for at in range(begin, end):
            holds |= entries[at] >> 1 == containing
        sequences.begin[history], sequences.end[history] = begin, end if holds else begin
