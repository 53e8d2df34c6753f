"""A horizon's customers, divided among shards. A count is the sum of what the shards count."""

from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import on_threads, thread_count
from seqtide.mining.bitmaps.counting import ENDLESS, count, scratch
from seqtide.mining.bitmaps.index import Index
from seqtide.mining.bitmaps.layout import lay_out
from seqtide.mining.counts import SUPPORT, Counts, Request, add, add_lists, zero
from seqtide.mining.requests import Numbers, given
from seqtide.mining.sequences.gathering import Chosen, Piece
from seqtide.mining.sequences.selection import Selection
from seqtide.mining.sequences.variants import weigh
from seqtide.window.horizon import Horizon
from seqtide.window.window import Window

ONE_SHARD = 2**22
"""A horizon of up to this many item occurrences is one shard, which can leave out the counts that are too low."""
SHARD = 2**19
"""A larger one has shards of about this many, whose indexes fit the cache."""
_FEW_ITEMS = SHARD // 4
"""Each shard has arrays over all the items. With more items than this, those outweigh its occurrences."""
_MOST_INDEXES = 16
"""Each index of a shard costs a call in every round, so there are never more than these."""
_SMALL = 2**18
"""Indexes with so few entries in all are worth no rebuilding to save memory."""


class Slide(NamedTuple):
    """How one list of windows became another."""

    before: list[Window]
    after: list[Window]
    touched: NDArray[np.intp]
    """The customers in the windows that only one of them has, by rising id."""
    share: float
    """The transactions in their old and new histories together, over those in the horizon."""

    @classmethod
    def of(cls, before: list[Window], horizon: Horizon) -> "Slide | None":
        """None if they have no window in common."""
        after, lengths = list(horizon.windows.values()), horizon.customers.count
        old, new = (
            dict(zip(map(id, before), before, strict=True)),
            dict(zip(map(id, after), after, strict=True)),
        )
        gone, come = [old[key] for key in old.keys() - new], [new[key] for key in new.keys() - old]
        if len(come) == len(after):
            return None
        is_touched = np.zeros(len(lengths), bool)
        for window in gone + come:
            is_touched.put(window.customer, True)
        touched = is_touched.nonzero()[0]
        growth = sum(len(window.time) for window in come) - sum(len(window.time) for window in gone)
        return cls(
            before, after, touched, (2 * int(lengths[touched].sum()) - growth) / horizon.transaction_count
        )


class Shard:
    """The histories of the customers with the ids from `lowest`, as a sum of indexes.

    The first index has their histories at some tick. Each later one has what a slide changed: the new histories of
    the customers whom it touched, and their old ones with a negative weight.
    """

    def __init__(
        self, selection: Selection, windows: list[Window], lowest: int, lengths: NDArray[np.int32]
    ) -> None:
        """`lengths` is each customer's number of transactions in `windows`, or 0 to leave them out."""
        self._selection, self._windows, self._lowest, self._lengths = selection, windows, lowest, lengths
        self._indexes: list[Index] | None = None
        self._change: list[Index] = []
        self._transactions = int(lengths.sum())
        self._outdated = 0
        """How many transactions the indexes hold with a negative weight."""

    @property
    def changed(self) -> bool:
        return bool(self._change)

    def pieces(self) -> tuple[NDArray[np.intp], list[Piece]]:
        """Its customers, and what each window holds of them."""
        ids = (self._lengths > 0).nonzero()[0] + self._lowest
        return ids, Chosen(ids).pieces(self._windows, self._transactions) if len(ids) else []

    def slide(self, slide: Slide, lengths: NDArray[np.int32]) -> None:
        """Move on to the windows `slide.after`, in which the customers have these `lengths`."""
        begin, end = map(slide.touched.searchsorted, (self._lowest, self._lowest + len(lengths)))
        touched, before, self._windows, self._lengths = (
            slide.touched[begin:end],
            self._lengths,
            slide.after,
            lengths,
        )
        self._change = []
        if not len(touched):
            return
        chosen, places = Chosen(touched), touched - self._lowest
        removed = int(before[places[: places.searchsorted(len(before))]].sum())
        added = int(lengths[places].sum())
        self._transactions += added - removed
        old, new = chosen.pieces(slide.before, removed), chosen.pieces(slide.after, added)
        for piece in new:
            np.add(piece.slots, len(touched), out=piece.slots)
        self._change = self._index(old + new, 2 * len(touched), removed=len(touched))
        if self._indexes is not None:
            self._indexes += self._change
            self._outdated += removed
            is_wasteful = 2 * self._outdated > self._transactions
            is_small = (
                self._transactions and sum(len(index.baskets.entries) for index in self._indexes) < _SMALL
            )
            if len(self._indexes) > _MOST_INDEXES or (is_wasteful and not is_small):
                self._indexes = None

    def count(self, request: Request, allowance: int, change: bool = False) -> Counts:
        """The counts among its customers or, with `change`, by how much the last slide changed them."""
        if self._indexes is None and not change:
            ids, pieces = self.pieces()
            self._indexes, self._outdated = self._index(pieces, len(ids)) if pieces else [], 0
        supports, totals, listed, answered, work = counts = zero(request)
        if not (indexes := self._change if change else self._indexes):
            return counts
        if len(indexes) > 1:
            request = request.summable()
        space = scratch(request, indexes)
        for index in indexes:
            rows, size, spent = count(index, request, allowance, space, supports, totals)
            answered, work = min(answered, rows), work + spent
            if size:
                listed = add_lists(listed, space.listed[:size])
        return Counts(supports, totals, listed, answered, work)

    def _index(self, pieces: list[Piece], histories: int, removed: int = 0) -> list[Index]:
        """One index, or none if nothing is left to count."""
        selection = self._selection
        sequences, spans = selection.histories(pieces, histories), selection.limits.max_span is not None
        variants = weigh(sequences, removed)
        index = lay_out(sequences, variants, len(selection.items), spans, selection.filters.containing)
        return [index] if index else []


class Shards:
    """Each has a range of customer ids. How many there are depends on the horizon's size, and never on `threads`."""

    def __init__(
        self,
        selection: Selection,
        windows: list[Window],
        lengths: NDArray[np.int32],
        threads: int | None,
        searched: bool = True,
    ) -> None:
        """Only shards that are `searched` gain by leaving counts out, so others divide sooner, to use the threads."""
        self.selection, self._threads = selection, threads
        transactions = max(1, sum(len(window.time) for window in windows))
        occurrences = sum(len(window.entries) for window in windows) * int(lengths.sum()) // transactions
        divides_sooner = not searched and len(selection.items) <= _FEW_ITEMS
        is_divided = occurrences > (ONE_SHARD // 4 if divides_sooner else ONE_SHARD)
        self._width = max(1, len(lengths) * SHARD // occurrences) if is_divided else 2**31
        self.each = [Shard(selection, windows, *part) for part in self._divide(lengths)]

    def suits(self, horizon: Horizon) -> bool:
        """Whether the shards are still of about the right size, within a factor of four."""
        if len(self.each) == 1:
            return horizon.occurrences <= 2 * ONE_SHARD
        return SHARD <= 4 * horizon.occurrences // len(self.each) <= 16 * SHARD

    def slide(self, slide: Slide, horizon: Horizon) -> None:
        parts = self._divide(horizon.customers.count)
        self.each += [Shard(self.selection, [], lowest, own[:0]) for lowest, own in parts[len(self.each) :]]
        on_threads(lambda n: self.each[n].slide(slide, parts[n][1]), range(len(parts)), self._threads)

    def count(self, request: Request, allowance: int = ENDLESS, change: bool = False) -> Counts:
        """The sum of `Shard.count`. They share the allowance equally."""
        shards = [shard for shard in self.each if shard.changed or not change] or self.each[:1]
        if len(shards) == 1:
            return shards[0].count(request, allowance, change)
        if not change:
            request = request.summable()

        def total(bounds: tuple[int, int]) -> Counts:
            own = shards[bounds[0] : bounds[1]]
            return reduce(add, (shard.count(request, allowance // len(shards), change) for shard in own))

        # Several turns for each thread even out their loads, and no more answers than turns are held at once.
        turns = min(len(shards), 8 * thread_count(self._threads))
        bounds = list(pairwise(len(shards) * turn // turns for turn in range(turns + 1)))
        return reduce(add, on_threads(total, bounds, self._threads))

    def prefix_supports(self, items: Numbers, kinds: Numbers, first: Numbers) -> Numbers:
        """For each item of patterns written as `spell` does, the support of its pattern up to there."""
        request, rows = given(items, kinds, first)
        supports: Numbers = self.count(request).totals[rows, SUPPORT]
        return supports

    def _divide(self, lengths: NDArray[np.int32]) -> list[tuple[int, NDArray[np.int32]]]:
        """The lowest id of each shard, and a copy of its part of `lengths`."""
        starts = range(0, max(1, len(lengths)), self._width)
        return [(lowest, lengths[lowest : lowest + self._width].copy()) for lowest in starts]


def shards_of(horizon: Horizon, selection: Selection, threads: int | None, every: int = 1) -> Shards:
    """Of all customers, or of one in `every`."""
    lengths = horizon.customers.count
    if every > 1:
        lengths = np.zeros_like(lengths)
        lengths[::every] = horizon.customers.count[::every]
    return Shards(selection, windows_of(horizon), lengths, threads)


def windows_of(horizon: Horizon) -> list[Window]:
    return list(horizon.windows.values())
