"""What a tick says about each pattern beyond its support. docs/meaning.md defines each measure."""

from hashlib import blake2b
from itertools import repeat

import numpy as np
from msgspec import json

from seqtide.mining.answer import Answer
from seqtide.patterns import Departed, Pattern

_encode = json.Encoder().encode


def pattern_id(steps: list[list[str]]) -> str:
    return blake2b(_encode(steps), digest_size=8).hexdigest()


class Trend:
    """Measures each tick of a segment, and compares it with the one before."""

    def __init__(self) -> None:
        self._previous: dict[bytes, Pattern] = {}

    def measure(
        self, answer: Answer, customers: int, compare: bool
    ) -> tuple[list[Pattern], list[Departed] | None]:
        """The answer's patterns and, if they are to be compared, those that are no longer listed."""
        steps, funnels, (support, earlier, last), _ = answer
        confidence = support / np.where(earlier, earlier, customers)
        lift = confidence * customers / last
        ratios = np.round([support / max(customers, 1), confidence, lift], 6).tolist()
        ranks = (np.searchsorted(-support, -support) + 1).tolist()
        keys = list(map(_encode, steps))
        before = list(map(self._previous.pop, keys, repeat(None)))
        ids = [was.id if was else pattern_id(own) for own, was in zip(steps, before, strict=True)]
        columns = steps, support.tolist(), ids, ranks, funnels, *ratios
        if not compare:
            return list(map(Pattern, *columns)), None
        trend = (
            [was is None for was in before],
            [was and was.rank for was in before],
            [was and was.support for was in before],
        )
        patterns = list(map(Pattern, *columns, *trend))
        left = [Departed(gone.steps, gone.id, gone.rank, gone.support) for gone in self._previous.values()]
        self._previous = dict(zip(keys, patterns, strict=True))
        return patterns, left
