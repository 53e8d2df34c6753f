"""What a tick says about each pattern beyond its support. docs/meaning.md defines each measure."""

from hashlib import blake2b
from itertools import repeat
from operator import not_

import numpy as np
from msgspec import json

from seqtide.mining.answer import Answer
from seqtide.patterns import Departed, Pattern

_encoder = json.Encoder()


def pattern_id(steps: list[list[str]]) -> str:
    return blake2b(_encoder.encode(steps), digest_size=8).hexdigest()


class Trend:
    """Measures each tick of a segment, and compares it with the one before."""

    def __init__(self) -> None:
        self._previous: dict[bytes, tuple[str, int, int]] = {}
        """The id, rank and support of each pattern, by the JSON of its steps."""

    def measure(
        self, answer: Answer, customers: int, compare: bool
    ) -> tuple[list[Pattern], list[Departed] | None]:
        """The answer's patterns and, if they are to be compared, those that are no longer listed."""
        steps, funnels, (support, earlier, last), _ = answer
        confidence = support / np.where(earlier, earlier, customers)
        lift = confidence * customers / last
        ratios = np.round([support / max(customers, 1), confidence, lift], 6).tolist()
        ranks = (np.searchsorted(-support, -support) + 1).tolist()
        keys, supports = _encoder.encode_lines(steps).splitlines(), support.tolist()
        before = list(map(self._previous.pop, keys, repeat((None, None, None))))
        known, *trend = zip(*before, strict=True) if before else ((), (), ())
        ids = [was or pattern_id(own) for own, was in zip(steps, known, strict=True)]
        columns = steps, supports, ids, ranks, funnels, *ratios
        if not compare:
            return list(map(Pattern, *columns)), None
        left = [Departed(json.decode(key), *was) for key, was in self._previous.items()]
        self._previous = dict(zip(keys, zip(ids, ranks, supports, strict=True), strict=True))
        return list(map(Pattern, *columns, map(not_, known), *trend)), left
