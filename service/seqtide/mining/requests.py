"""Turns given patterns into a request."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf
from seqtide.mining.counts import I_STEP, ROW, S_STEP, SUPPORT, Request

Steps = list[list[int]]
Numbers = NDArray[np.int64]


def spell(patterns: Sequence[Steps]) -> tuple[Numbers, Numbers, Numbers]:
    """All their items in a row, the kind of extension that adds each, and where each pattern begins and ends.

    `a → b c` and `d` are the items `a b c d`, the kinds `S S I S`, and the bounds `0 3 4`.
    """
    steps = [step for pattern in patterns for step in pattern]
    items = np.array([item for step in steps for item in step], np.int64)
    starts = np.cumsum([0, *map(len, steps)])
    kinds = np.full(len(items), I_STEP, np.int64)
    kinds[starts[:-1]] = S_STEP
    return items, kinds, starts[np.cumsum([0, *map(len, patterns)])]


def given(items: Numbers, kinds: Numbers, first: Numbers) -> tuple[Request, Numbers]:
    """A request for the support of every prefix of spelled patterns, and the row of the prefix that each item ends.

    Neighbours share the rows of what they begin with.
    """
    rows, places = np.zeros(len(items) + 1, ROW), np.empty(len(items), np.int64)
    size = _share_prefixes(items, kinds, first, rows, places)
    return Request(rows[:size], np.zeros(2 * size + 1, np.int64), np.empty(0, np.uint32)), places


@leaf
def _share_prefixes(items: Numbers, kinds: Numbers, first: Numbers, rows: Any, places: Numbers) -> int:
    size = 1
    for pattern in range(len(first) - 1):
        begin, before = first[pattern], first[max(pattern - 1, 0)]
        alike = True
        for at in range(begin, first[pattern + 1]):
            twin = before + at - begin
            alike = alike and twin < begin and items[twin] == items[at] and kinds[twin] == kinds[at]
            if alike:
                places[at] = places[twin]
                continue
            row, places[at] = rows[size], size
            row.depth, row.item, row.kind, row.asks = at - begin + 1, items[at], kinds[at], 1 << SUPPORT
            size += 1
    return size
