"""What a tick says about each pattern beyond its support. docs/meaning.md defines each measure."""

from hashlib import blake2b
from itertools import repeat
from operator import itemgetter

import numpy as np
from msgspec import json

from seqtide.mining.answer import Answer
from seqtide.patterns import Departed, Pattern

_encode = json.Encoder().encode


def pattern_id(steps: list[list[str]]) -> str:
    return blake2b(_encode(steps), digest_size=8).hexdigest()


def measure(answer: Answer, customers: int) -> list[Pattern]:
    steps, funnels, last_steps, _ = answer
    supports = list(map(itemgetter(-1), funnels))
    support = np.array(supports, np.int64)
    confidence = support / np.array([funnel[-2] if len(funnel) > 1 else customers for funnel in funnels])
    lift = confidence * customers / np.array(last_steps)
    ratios = (np.round(ratio, 6).tolist() for ratio in (support / max(customers, 1), confidence, lift))
    ranks = (np.searchsorted(-support, -support) + 1).tolist()
    return list(map(Pattern, steps, supports, map(pattern_id, steps), ranks, funnels, *ratios))


class Trend:
    """Compares each tick of a segment with the one before."""

    def __init__(self) -> None:
        self._previous: dict[str | None, Pattern] = {}

    def compare(self, patterns: list[Pattern]) -> list[Departed]:
        """Note on each pattern what it was at the previous tick. Returns those that are no longer listed."""
        previous, self._previous = self._previous, {pattern.id: pattern for pattern in patterns}
        for pattern, before in zip(patterns, map(previous.pop, self._previous, repeat(None)), strict=True):
            pattern.new = before is None
            if before is not None:
                pattern.previous_rank, pattern.previous_support = before.rank, before.support
        return [Departed(gone.steps, gone.id, gone.rank, gone.support) for gone in previous.values()]
