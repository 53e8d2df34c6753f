"""The top k by score, with ties."""

from collections.abc import Callable
from heapq import nlargest

from seqtide.ranks.chance import Chain, Chance
from seqtide.ranks.statistic import DECIMALS

Found = dict[Chain, Chance]


class Best:
    def __init__(self, top: int, admits: Callable[[Chain], bool]) -> None:
        self.threshold = 0.0
        """The k-th best score so far, rounded."""
        self.offered = 0
        self._top, self._admits = top, admits
        self._kept: Found = {}

    def offer(self, found: Found) -> None:
        self.offered += len(found)
        self._kept |= {chain: chance for chain, chance in found.items() if self._admits(chain)}
        if len(self._kept) >= self._top:
            scores = {chain: round(chance.score, DECIMALS) for chain, chance in self._kept.items()}
            self.threshold = nlargest(self._top, scores.values())[-1]
            self._kept = {
                chain: self._kept[chain] for chain, score in scores.items() if score >= self.threshold
            }

    def kept(self) -> Found:
        """With their numbers as they are published."""
        return {chain: chance.rounded() for chain, chance in self._kept.items()}
