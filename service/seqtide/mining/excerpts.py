"""The parts of the variants that a search needs, given its filters."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import int64
from seqtide.mining.tree import NONE
from seqtide.mining.variants import Variants


class Excerpts(NamedTuple):
    """Excerpt s has the columns `begin[s]` to `end[s]` of `entries`, in at most `length[s]` transactions."""

    entries: NDArray[np.uint32]
    begin: NDArray[np.uint32]
    end: NDArray[np.uint32]
    weight: NDArray[np.int32]
    length: NDArray[np.uint32]


def entire(variants: Variants) -> Excerpts:
    first, entries, weight, length, _ = variants
    return Excerpts(entries, first[1:-1], first[2:], weight[1:], length[1:])


def between(variants: Variants, starts_with: int, ends_with: int, containing: int) -> Excerpts:
    """From each first `starts_with` to the last `ends_with`, if `containing` is there. One must not be NONE."""
    required = next(item for item in (containing, ends_with, starts_with) if item != NONE)
    first, entries, weight, length, _ = variants
    holders = np.unique(first.searchsorted(_places(entries[0], required), "right") - 1)
    excerpts = Excerpts(entries, first[holders], first[holders + 1], weight[holders], length[holders])
    _trim(excerpts, starts_with, ends_with, containing)
    return excerpts


@kernel
def _places(entries: NDArray[np.uint32], item: int) -> NDArray[np.uint32]:
    return np.array([np.uint32(i) for i, entry in enumerate(entries) if entry >> 1 == item])


@leaf
def _trim(excerpts: Excerpts, starts_with: int, ends_with: int, containing: int) -> None:
    entries = excerpts.entries[0]
    for s in range(len(excerpts.begin)):
        begin, end = int64(excerpts.begin[s]), int64(excerpts.end[s])
        opening, first = begin, begin if starts_with == NONE else end
        last = end if ends_with == NONE else begin
        for i in range(begin, end):
            opening = i if entries[i] & 1 else opening
            first = min(first, opening) if entries[i] >> 1 == starts_with else first
            last = i + 1 if entries[i] >> 1 == ends_with or (last == i and opening < i) else last
        found, length = containing == NONE, 0
        for i in range(first, last):
            found, length = found | (entries[i] >> 1 == containing), length + (entries[i] & 1)
        excerpts.begin[s], excerpts.end[s] = first, max(first, last * found)
        excerpts.length[s] = length * found


@kernel
def reverse(excerpts: Excerpts) -> Excerpts:
    """A copy in which time runs backwards."""
    old, sizes = excerpts.entries, excerpts.end - excerpts.begin
    ends = np.cumsum(sizes).astype(np.uint32)
    new = np.empty((len(old), sizes.sum()), np.uint32)
    for s in range(len(sizes)):
        begin, end = int64(excerpts.begin[s]), int64(excerpts.end[s])
        earliest, last = begin, ends[s] - 1 + begin
        for i in range(begin, end):
            new[0, last - i] = old[0, i] & ~1 | (old[0, i + 1] & 1 if i + 1 < end else 1)
        for i in range(begin, end if len(old) > 1 else begin):
            while earliest + old[1, earliest] <= i:
                earliest += 1
            new[1, last - i] = i + 1 - earliest
    return Excerpts(new, ends - sizes, ends, excerpts.weight, excerpts.length)


@kernel
def supports(excerpts: Excerpts, items: int) -> NDArray[np.int32]:
    """How many customers have each item within their excerpt."""
    support, seen = np.zeros(items, np.int32), np.zeros(items, np.uint32)
    for s in range(len(excerpts.begin)):
        for entry in excerpts.entries[0, excerpts.begin[s] : excerpts.end[s]]:
            support[entry >> 1] += excerpts.weight[s] * (seen[entry >> 1] <= s)
            seen[entry >> 1] = s + 1
    return support
