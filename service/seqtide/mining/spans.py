"""The parts of the variants that a search needs, given its filters."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import int64
from seqtide.mining.tree import NONE
from seqtide.mining.variants import Variants


class Spans(NamedTuple):
    """Span s has the columns `begin[s]` to `end[s]` of `entries`, in at most `length[s]` transactions."""

    entries: NDArray[np.uint32]
    begin: NDArray[np.uint32]
    end: NDArray[np.uint32]
    weight: NDArray[np.int32]
    length: NDArray[np.uint32]


def whole(variants: Variants) -> Spans:
    first, entries, weight, length, _ = variants
    return Spans(entries, first[1:-1], first[2:], weight[1:], length[1:])


def between(variants: Variants, starts_with: int, ends_with: int, containing: int) -> Spans:
    """From each first `starts_with` to the last `ends_with`, if `containing` is there. One must not be NONE."""
    required = next(item for item in (containing, ends_with, starts_with) if item != NONE)
    holders = np.unique(variants.first.searchsorted(_places(variants.entries[0], required), "right") - 1)
    first, entries, weight, length, _ = variants
    spans = Spans(entries, first[holders], first[holders + 1], weight[holders], length[holders])
    _trim(spans, starts_with, ends_with, containing)
    return spans


def _places(entries: NDArray[np.uint32], item: int) -> NDArray[np.uint32]:
    return np.flatnonzero(entries >> 1 == item).astype(np.uint32)


@leaf
def _trim(spans: Spans, starts_with: int, ends_with: int, containing: int) -> None:
    entries = spans.entries[0]
    for s in range(len(spans.begin)):
        begin, end = int64(spans.begin[s]), int64(spans.end[s])
        opening, first, last = (
            begin,
            begin if starts_with == NONE else end,
            end if ends_with == NONE else begin,
        )
        for i in range(begin, end):
            opening = i if entries[i] & 1 else opening
            first = min(first, opening) if entries[i] >> 1 == starts_with else first
            last = i + 1 if entries[i] >> 1 == ends_with or (last == i and opening < i) else last
        found, length = containing == NONE, 0
        for i in range(first, last):
            found, length = found | (entries[i] >> 1 == containing), length + (entries[i] & 1)
        spans.begin[s], spans.end[s], spans.length[s] = first, last if found else first, length * found
        spans.end[s] = max(spans.begin[s], spans.end[s])


@kernel
def supports(spans: Spans, items: int) -> NDArray[np.int32]:
    """How many customers have each item within their span."""
    support, seen = np.zeros(items, np.int32), np.zeros(items, np.uint32)
    for s in range(len(spans.begin)):
        for entry in spans.entries[0, spans.begin[s] : spans.end[s]]:
            support[entry >> 1] += spans.weight[s] * (seen[entry >> 1] <= s)
            seen[entry >> 1] = s + 1
    return support
