"""How often a pattern's last step was taken after the others, against how often it would be by chance."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.ranks.budget import UNBOUNDED
from seqtide.ranks.exposure import NO_STEP, Counts, count_exposure
from seqtide.ranks.following import Reach
from seqtide.ranks.index import Index
from seqtide.ranks.statistic import DECIMALS, deviances
from seqtide.ranks.tables import MOST_CELLS

Chain = tuple[int, ...]
"""A pattern, with a number for each step."""
Columns = tuple[Counts, NDArray[np.float64], NDArray[np.float64]]
"""The fields of a Chance, for many patterns."""


class Chance(NamedTuple):
    observed: int
    expected: float
    score: float

    def rounded(self) -> "Chance":
        return Chance(self.observed, round(self.expected, DECIMALS), round(self.score, DECIMALS))


def rival_lead_ins(lead_in: Chain, reach: Reach) -> list[Chain]:
    """Under a limit, what follows a lead-in need not follow it without its last step, so that is no rival."""
    return [lead_in[1:]] if reach.limited or len(lead_in) == 1 else [lead_in[1:], lead_in[:-1]]


def judge(own: Counts, rivals: list[Counts]) -> Columns:
    """Each pattern against the rival that explains it best. Counts are [pattern, taken or exposed, window]."""
    each = [_against(own, rival) for rival in rivals]
    observed, expected, score = map(np.array, zip(*each, strict=True))
    best = np.lexsort((expected, score), axis=0)[0], np.arange(len(own))
    likelier = observed > expected
    agreed = (likelier == likelier[0]).all(axis=0)
    return observed[best], np.where(agreed, expected[best], observed[best]), score[best] * agreed


def _against(own: Counts, rival: Counts) -> Columns:
    has_rate = rival[:, 1] > 0  # Only a repeat can be taken in a window in which its rival is never open.
    observed = (own[:, 0] * has_rate).sum(axis=1)
    by_window = own[:, 1] * (rival[:, 0] / np.maximum(rival[:, 1], 1))
    expected = by_window.cumsum(axis=1)[:, -1].copy()  # In order, so that empty windows change no digit.
    return observed, expected, deviances(observed, expected)


class Trial:
    """Chains of two steps or more, to be counted together with their rivals, on any number of shards."""

    def __init__(self, chains: Sequence[Chain], reach: Reach, repeats: Callable[[Chain, int], int]) -> None:
        """`repeats` says how many steps of a lead-in hold a last step."""
        contests = []
        for chain in chains:
            rivals = rival_lead_ins(chain[:-1], reach)
            contests.append([(lead_in, chain[-1]) for lead_in in (chain[:-1], rivals[0], rivals[-1])])
        counted = sorted({entry for contest in contests for entry in contest})
        row = {entry: at for at, entry in enumerate(counted)}
        self._rows = np.array([[row[entry] for entry in contest] for contest in contests]).T
        width = max(map(len, chains)) - 1
        self._reach = reach
        self._lead_ins = np.array([own + (NO_STEP,) * (width - len(own)) for own, _ in counted], np.int32)
        self._last = np.array([last for _, last in counted], np.int32)
        self._repeats = np.array([repeats(*entry) for entry in counted], np.int32)

    @staticmethod
    def most_chains(windows: int) -> int:
        """Each has up to three rows of two counts for each window."""
        return max(1, MOST_CELLS // (6 * windows))

    def count(self, index: Index, allowed: int = UNBOUNDED) -> tuple[Counts, int]:
        """Counts that add over shards, and the work."""
        return count_exposure(index, self._reach, self._lead_ins, self._last, self._repeats, allowed)

    def judge(self, counts: Counts) -> list[Chance]:
        own, *rivals = counts[self._rows]
        return list(map(Chance, *(column.tolist() for column in judge(own, rivals))))
