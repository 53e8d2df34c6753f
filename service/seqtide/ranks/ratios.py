"""The fair ratio: `observed` against `expected` for any pattern, as `--rank surprise` would count them."""

from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import pairwise

import numpy as np

from seqtide.kernels import on_threads, thread_count
from seqtide.mining.matching import Histories, Limits
from seqtide.ranks.budget import UNBOUNDED
from seqtide.ranks.chance import Chain, Chance, Columns, Trial, judge, rival_lead_ins
from seqtide.ranks.exposure import Counts
from seqtide.ranks.following import anywhere, everyone, follow
from seqtide.ranks.index import Index, index_of, with_itemsets
from seqtide.ranks.scope import Scope, ids_of, reach_of
from seqtide.ranks.statistic import bar
from seqtide.ranks.tables import Table, blocks, complete, counts_of, new_table

Steps = Sequence[Sequence[str]]
Itemsets = list[tuple[int, ...]]
_PIECE = 2**15
"""Given patterns are counted on about so many transactions at a time, whose index fits the cache."""


class _Numbering:
    """Numbers steps as an index of so many `items` does: the single items first, then the itemsets."""

    def __init__(self, patterns: list[list[list[int]]], items: int) -> None:
        self.itemsets = sorted({tuple(step) for steps in patterns for step in steps if len(step) > 1})
        self._single = items
        itemset = {step: items + at for at, step in enumerate(self.itemsets)}
        self.chains = [tuple(itemset.get(tuple(step), step[0]) for step in steps) for steps in patterns]

    def items(self, step: int) -> set[int]:
        return {step} if step < self._single else set(self.itemsets[step - self._single])

    def repeats(self, lead_in: Chain, last: int) -> int:
        return sum(self.items(last) <= self.items(step) for step in lead_in)


class Chances:
    """Compares patterns on one horizon with chance. Steps may be itemsets, and may repeat."""

    def __init__(self, scope: Scope, limits: Limits) -> None:
        self._items, self.matcher = scope.horizon.items, scope.matcher(limits)
        self._reach, self._starts = reach_of(limits), scope.window_starts(self.matcher)
        self._threads = thread_count(scope.threads)

    @cached_property
    def item_supports(self) -> Counts:
        """By item id."""
        return self.matcher.next_items([])

    @cached_property
    def bar(self) -> float:
        """The score from which chance alone seldom explains a pattern, if items need two customers."""
        return bar(max(1, int(np.count_nonzero(self.item_supports > 1))))

    def of(self, patterns: Sequence[Steps]) -> list[Chance | None]:
        """None for a pattern of one step, and where nothing was expected."""
        ids = {at: steps for at, steps in enumerate(ids_of(self.matcher, patterns)) if len(steps) > 1}
        known = [at for at, steps in ids.items() if _all_known(steps)]
        found: list[Chance | None] = [None] * len(patterns)
        size = Trial.most_chains(len(self._starts))
        for batch in (known[first : first + size] for first in range(0, len(known), size)):
            for at, chance in zip(batch, self._try([ids[at] for at in batch]), strict=True):
                found[at] = chance.rounded() if chance.expected else None
        return found

    def next(self, lead_in: Steps) -> Columns:
        """Of each item as one more step, by its id, and not rounded. All are 0 for an item that no supporter has."""
        size = len(self._items.count)
        observed, expected, score = columns = np.zeros(size, np.int64), np.zeros(size), np.zeros(size)
        steps = self.matcher.ids(lead_in)
        if not steps or not _all_known(steps):
            return columns
        numbering = _Numbering([steps], size)
        (chain,) = numbering.chains
        for block in blocks(size, len(self._starts)):
            own, *rivals = self.tables(
                numbering.itemsets, [chain, *rival_lead_ins(chain, self._reach)], block
            )
            rows = np.flatnonzero(own.is_chosen).astype(np.int32)
            judged = judge(counts_of(own, rows), [counts_of(rival, rows) for rival in rivals])
            ids = rows + block.start
            observed[ids], expected[ids], score[ids] = judged
        repeated = sorted({item for step in steps for item in step})
        for item, chance in zip(repeated, self._try([[*steps, [item]] for item in repeated]), strict=True):
            observed[item], expected[item], score[item] = chance
        return columns

    def count(self, trial: Trial, itemsets: Itemsets, items: list[int]) -> Counts:
        """Its steps are places among the item ids `items`, and then among `itemsets`."""
        numbers = np.full(len(self._items.count), -1, np.int32)
        numbers[items] = np.arange(len(items))

        def count_piece(piece: Histories) -> Counts:
            index = index_of([piece], numbers, len(items), self._starts)
            counts, _ = trial.count(with_itemsets(index, itemsets))
            return counts

        pieces = [piece for own in self.matcher.map(_pieces) for piece in own]
        parts = [pieces[at :: self._threads] for at in range(min(self._threads, len(pieces)))]
        sums = on_threads(lambda part: reduce(np.add, map(count_piece, part)), parts, self._threads)
        return reduce(np.add, sums)

    def tables(self, itemsets: Itemsets, lead_ins: list[Chain], block: range) -> list[Table]:
        """The counts of every item of `block` after each lead-in, whose steps are item ids and then `itemsets`."""
        index = with_itemsets(self._index, itemsets)
        return on_threads(lambda lead_in: self._table(index, lead_in, block), lead_ins, self._threads)

    @cached_property
    def _index(self) -> Index:
        """Of every item, by its id."""
        shards, size = self.matcher.map(lambda shard: shard), len(self._items.count)
        return index_of(shards, np.arange(size, dtype=np.int32), size, self._starts)

    def _try(self, patterns: list[list[list[int]]]) -> list[Chance]:
        items = sorted({item for steps in patterns for step in steps for item in step})
        place = {item: number for number, item in enumerate(items)}
        renumbered = [[[place[item] for item in step] for step in steps] for steps in patterns]
        numbering = _Numbering(renumbered, len(items))
        trial = Trial(numbering.chains, self._reach, numbering.repeats)
        return trial.judge(self.count(trial, numbering.itemsets, items))

    def _table(self, index: Index, lead_in: Chain, block: range) -> Table:
        runs = follow(index, self._reach, anywhere(index), np.array(lead_in, np.int32))[0]
        table = new_table(block, index.windows)
        complete(index, runs if lead_in else everyone(index), table, UNBOUNDED)
        return table


def chances_of(scope: Scope, limits: Limits) -> Chances:
    return scope.horizon.adapt(Chances)(scope, limits)


def _pieces(shard: Histories) -> list[Histories]:
    """The same customers as smaller shards."""
    cuts = np.unique(shard.first.searchsorted(np.arange(_PIECE, len(shard.time), _PIECE)))
    pieces = []
    for lo, hi in pairwise([0, *cuts.tolist(), len(shard.customer)]):
        first = shard.first[lo : hi + 1]
        start = shard.start[first[0] : first[-1] + 1]
        time, items = shard.time[first[0] : first[-1]], shard.items[start[0] : start[-1]]
        pieces.append(Histories(shard.customer[lo:hi], first - first[0], time, start - start[0], items))
    return pieces


def _all_known(steps: list[list[int]]) -> bool:
    return all(item >= 0 for step in steps for item in step)
