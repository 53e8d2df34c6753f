"""`--rank surprise`: the lead-ins that make an item likelier than their shorter rivals do."""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from seqtide.mining.matching import Limits
from seqtide.ranks.best import Found
from seqtide.ranks.budget import Budget
from seqtide.ranks.chance import Chain, Chance, Trial, rival_lead_ins
from seqtide.ranks.exposure import Counts
from seqtide.ranks.following import everyone
from seqtide.ranks.index import Ints
from seqtide.ranks.rank import Rank, in_order, screen_parts
from seqtide.ranks.scope import Scope
from seqtide.ranks.surprise_screens import Rule, append_items, prepend_items
from seqtide.ranks.tables import Table, blocks, complete, new_table

_TRIAL_CHAINS = 2_000
"""How many chains one thread tries against both rivals at a time."""


class Surprise(Rank):
    def __init__(
        self, scope: Scope, limits: Limits, min_support: int, budget: Budget, ends_with: str | None
    ) -> None:
        """What makes `ends_with` rarer may be listed too."""
        super().__init__(scope, limits, min_support, budget)
        starts = scope.window_starts(self.matcher)
        self._windows, self._weight = len(starts), self._lay_out(starts)
        least_observed = max(min_support, self.least_reaching(self.bar))
        self._rule = Rule(self.bar, least_observed, self.number_of(ends_with))
        self._most_chains = Trial.most_chains(self._windows)
        self._last_unled: Table | None = None

    def singles(self) -> Found:
        return {}

    def stands_out(self, chance: Chance) -> bool:
        return chance.observed > chance.expected

    def highest_score(self, support: int) -> float:
        """With o customers observed, at least o² / N are expected where histories hold N items in all."""
        observed = min(support, self._weight / math.e)  # The score falls again from there.
        return 2 * observed * math.log(self._weight / observed)

    def support_needed(self, score: float) -> int:
        likelier = self.least_reaching(score)
        if self._rule.target < 0:
            return likelier
        # What makes the target rarer needs no support itself, but scores at most twice that of each rival.
        # Any shorter part of its lead-in is in one of the two rivals, though not always in the first.
        return 0 if self.reach.limited else min(likelier, int(score / 2) - 1)

    def despite_support(self, chains: Ints) -> Found:
        target = self._rule.target
        if target < 0:
            return {}
        tried = self._against_both(sorted((*own, target) for own in chains.tolist() if target not in own))
        return {chain: chance for chain, chance in tried.items() if not self.stands_out(chance)}

    def extend(self, chains: Ints, items: int) -> Found:
        passed: Found = {}
        for block in blocks(items, self._windows):
            if self.budget.cut:
                break
            if chains.shape[1] == 1:  # Every pair is some item with another appended.
                passed |= self._appended(chains, block, self._unled(block))
            else:
                passed |= self._appended(in_order(chains, from_step=1), block, None)
                passed |= self._prepended(in_order(chains), block)
        one_rival = len(rival_lead_ins(tuple(chains[0]), self.reach)) == 1
        return passed if one_rival else self._against_both(sorted(passed))

    def _lay_out(self, starts: NDArray[np.int64]) -> int:
        """Index the histories. Returns how many items they hold."""
        self._index = self.indexed(self.matcher.map(lambda shard: shard), starts)
        return int(self._index.transactions[-1]["weight"])

    def _count(self, trial: Trial, allowed: int) -> tuple[Counts, int]:
        return trial.count(self._index, allowed)

    def _appended(self, lead_ins: Ints, block: range, shared_rival: Table | None) -> Found:
        def screen(part: slice, allowed: int) -> tuple[Found, int]:
            rows, table = lead_ins[part], partial(new_table, block, self._windows)
            rival = shared_rival or table()
            passed, work = append_items(self._index, self.reach, self._rule, rows, rival, table(), allowed)
            return {(*rows[row].tolist(), item): Chance(o, e, g) for row, item, o, e, g in passed}, work

        return _merged(self.budget.spend(screen, screen_parts(self._index, lead_ins)))

    def _prepended(self, chains: Ints, block: range) -> Found:
        def screen(rows: Ints, allowed: int) -> tuple[Found, int]:
            passed, work = prepend_items(
                self._index, self.reach, self._rule, rows, block.start, len(block), allowed
            )
            return {(item, *rows[row].tolist()): Chance(o, e, g) for row, item, o, e, g in passed}, work

        parts = [chains[part] for part in screen_parts(self._index, chains[:, :-1])]
        size = self._most_chains
        batches = [part[at : at + size] for part in parts for at in range(0, len(part), size)]
        return _merged(self.budget.spend(screen, batches))

    def _unled(self, block: range) -> Table:
        """The counts of the empty lead-in, which is every pair's rival."""

        def count(table: Table, allowed: int) -> tuple[None, int]:
            return None, complete(self._index, everyone(self._index), table, allowed)

        # Later batches ask for fewer items, so the last table serves again if there is only one block.
        if self._last_unled is None or self._last_unled.lowest != block.start:
            self._last_unled = new_table(block, self._windows)
            self.budget.spend(count, [self._last_unled])
        return self._last_unled

    def _against_both(self, chains: list[Chain]) -> Found:
        """Those of `chains` that pass against the rival that explains them best."""

        def confirm(batch: list[Chain], allowed: int) -> tuple[Found, int]:
            trial = Trial(batch, self.reach, repeats=lambda lead_in, last: 0)
            counts, work = self._count(trial, allowed)
            judged = zip(batch, trial.judge(counts), strict=True)
            return {chain: chance for chain, chance in judged if chance.score >= self.bar}, work

        self.budget.release_reserve()
        size = min(_TRIAL_CHAINS, self._most_chains)
        return _merged(
            self.budget.spend(confirm, [chains[at : at + size] for at in range(0, len(chains), size)])
        )


def _merged(parts: list[Found]) -> Found:
    return {chain: chance for part in parts for chain, chance in part.items()}
