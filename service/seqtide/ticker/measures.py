"""What a tick says about each pattern beyond its counts. docs/meaning.md defines each measure."""

from hashlib import blake2b
from itertools import repeat

import numpy as np
from msgspec import json
from numpy.typing import ArrayLike

from seqtide.mining.answer import Answer
from seqtide.patterns import Departed, Pattern

_encoder = json.Encoder()


def pattern_id(steps: list[list[str]]) -> str:
    return _digest(_encoder.encode(steps))


def _digest(spelled: bytes) -> str:
    return blake2b(spelled, digest_size=8).hexdigest()


class Ids:
    """Most patterns are listed again by the next tick, and a look-up costs less than a hash."""

    def __init__(self) -> None:
        self._known: dict[bytes, str] = {}

    def of(self, patterns: list[list[list[str]]]) -> list[str]:
        keys = _encoder.encode_lines(patterns).splitlines()
        ids = [self._known.get(key) or _digest(key) for key in keys]
        self._known = dict(zip(keys, ids, strict=True))
        return ids


def measured(answer: Answer, ids: list[str], customers: int, limited: bool) -> list[Pattern]:
    """The answer's patterns, ranked by support. Where matches are `limited`, lift means nothing and is left out."""
    support, earlier, last = answer.supports
    confidence = support / np.where(earlier, earlier, customers)
    shares, confidences = np.round([support / max(customers, 1), confidence], 6).tolist()
    lifts = repeat(None) if limited else np.round(confidence * customers / last, 6).tolist()
    ranks = ranks_of(support)
    return list(
        map(Pattern, answer.steps, support.tolist(), ids, ranks, answer.funnels, shares, confidences, lifts)
    )


def ranks_of(falling: ArrayLike) -> list[int]:
    """For each value, one more than the number of higher ones."""
    rising = np.negative(falling)
    ranks: list[int] = (np.searchsorted(rising, rising) + 1).tolist()
    return ranks


def compare(patterns: list[Pattern], previous: list[Pattern]) -> list[Departed]:
    """Write into `patterns` what the `previous` list said of each, and return those that only it holds."""
    unmatched = {pattern.id: pattern for pattern in previous}
    for pattern in patterns:
        was = unmatched.pop(pattern.id, None)
        pattern.new = was is None
        if was is not None:
            pattern.previous_rank, pattern.previous_support = was.rank, was.support
    return [Departed(was.steps, was.id, was.rank, was.support) for was in unmatched.values()]
