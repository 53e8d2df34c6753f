"""What explanations say of customers, put together from the shards without fetching them all."""

from heapq import nsmallest
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from seqtide.cluster.counting import SpreadMatcher
from seqtide.cluster.horizon import SpreadHorizon
from seqtide.explaining.supporters import Holder, Match, Supporters, earliest
from seqtide.mining.requests import Numbers, Steps

_PROBES = 255
"""Each round narrows the range of a median to a 256th, so that even years of microseconds take six."""


class SpreadSupporters:
    def __init__(self, matcher: SpreadMatcher, steps: Steps, without: Steps | None = None) -> None:
        self._each = matcher.each.keep(Supporters, steps, without)

    def count(self) -> int:
        return sum(self._each.ask(Supporters.count))

    def median_waits(self) -> NDArray[np.float64]:
        """Exact. It searches for the two middle waits of each step by asking how many are at most so long."""
        if not (count := self.count()):
            return np.empty(0)
        waits = self._each.keep(_sorted_waits)
        places = np.array([(count - 1) // 2, count // 2])
        longest = np.max(waits.ask(lambda own: own.max(axis=1, initial=0)), axis=0)
        high = np.repeat(longest[:, None], len(places), axis=1)
        low = np.zeros_like(high)  # As [step, place]. The wait there is from `low` to `high`.
        while (low < high).any():
            stride = (high - low) // (_PROBES + 1) + 1
            probes = low[..., None] + stride[..., None] * np.arange(1, _PROBES + 1) - 1
            too_short = np.sum(waits.ask(_at_most, probes), axis=0) <= places[:, None]
            low = low + stride * too_short.sum(axis=2)
            high = np.minimum(high, low + stride - 1)
        medians: NDArray[np.float64] = low.mean(axis=1)
        return medians

    def latest(self, count: int) -> list[Match]:
        matches = chain.from_iterable(self._each.ask(Supporters.latest, count))
        return nsmallest(count, matches, key=lambda match: (-match.times[-1], match.customer))

    def ends(self) -> tuple[list[str], Numbers]:
        names, times = zip(*self._each.ask(Supporters.ends), strict=True)
        return list(chain.from_iterable(names)), np.concatenate(times)


def spread_earliest(horizon: SpreadHorizon, itemset: list[str], count: int) -> list[Holder]:
    return nsmallest(
        count, chain.from_iterable(horizon.parts.ask(earliest, horizon.on_shards(itemset), count))
    )


def _sorted_waits(supporters: Supporters) -> Numbers:
    """A row for each step but the first."""
    return np.sort(supporters.waits().T)


def _at_most(waits: Numbers, probes: Numbers) -> Numbers:
    return np.array([own.searchsorted(limits, "right") for own, limits in zip(waits, probes, strict=True)])
