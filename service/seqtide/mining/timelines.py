"""Finds who took a pattern, and when."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import on_threads
from seqtide.mining.bitmaps.counting import ends_in
from seqtide.mining.bitmaps.layout import arrange, lay_out
from seqtide.mining.counts import Request
from seqtide.mining.requests import Steps, given, spell
from seqtide.mining.sequences.gathering import DROPPED
from seqtide.mining.sequences.selection import Selection
from seqtide.mining.sequences.variants import weigh
from seqtide.mining.shards import Shard, Shards


class Matches(NamedTuple):
    """A pattern's supporters, by rising id, and a row for each with the times of its steps."""

    customer: NDArray[np.int32]
    times: NDArray[np.int64]


class Timelines:
    """Finds the matches of any pattern of the `items` that some shards select."""

    def __init__(self, shards: Shards, threads: int | None) -> None:
        self._selection, self._threads = shards.selection, threads
        self.items: set[int] = set(shards.selection.items.tolist())
        self._each = on_threads(lambda shard: _Timeline(shard, shards.selection), shards.each, threads)

    def matches(self, pattern: Steps) -> Matches:
        items, kinds, first = spell([pattern])
        request, _ = given(self._selection.numbers_of(items), kinds, first)
        depths = list(accumulate(map(len, pattern)))
        parts = on_threads(lambda own: own.matches(request, depths), self._each, self._threads)
        return Matches._make(map(np.concatenate, zip(*parts, strict=True)))


class _Timeline:
    """An index of one shard in which no histories are merged, so that each position has a customer and a time."""

    def __init__(self, shard: Shard, selection: Selection) -> None:
        self._customers, pieces = shard.pieces()
        self._sequences = selection.histories(pieces, len(self._customers), timed=True)
        variants = weigh(self._sequences, merge=False)
        spans = selection.limits.max_span is not None
        self._index = lay_out(self._sequences, variants, len(selection.items), spans, DROPPED)
        self._order, places = arrange(variants)
        self._places = places.astype(np.int64)

    def matches(self, request: Request, depths: list[int]) -> Matches:
        """Of the one pattern of `request`. `depths` are those of its rows that end a step."""
        if not self._index:
            return Matches(np.empty(0, np.int32), np.empty((0, len(depths)), np.int64))
        *earlier, last = ends_in(self._index, request, depths)
        places, firsts = np.unique(self._places.searchsorted(last, "right") - 1, return_index=True)
        steps = [last[firsts]]
        for ends in reversed(earlier):
            steps.insert(0, ends[ends.searchsorted(steps[0]) - 1])
        # A history's baskets are a copy of its entries, so they lie as far from its start.
        start, histories = self._index.baskets.start, self._order[places]
        entries = start[np.array(steps)] - start[self._places[places]] + self._sequences.begin[histories]
        by_customer = np.argsort(histories, kind="stable")
        customers = self._customers[histories[by_customer]]
        return Matches(customers.astype(np.int32), self._sequences.time[entries.T[by_customer]])
