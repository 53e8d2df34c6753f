"""A horizon as the ranks see it: cut into equal windows, and read under limits."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from seqtide.mining.matching import Limits, Matcher
from seqtide.ranks.following import Reach
from seqtide.window.horizon import Horizon

_FEW_WINDOWS = 64
"""With more windows than this it pays to find the empty ones, and leave them out of every table."""


class Scope:
    """A horizon over `[start, end)` that does not change meanwhile. Queries that share it share their histories."""

    def __init__(self, horizon: Horizon, start: int, end: int, window_count: int) -> None:
        self.horizon = horizon
        self.start, self.end, self.window_count = start, end, window_count
        self.threads = horizon.threads
        self._matchers: dict[Limits, Matcher] = {}

    def matcher(self, limits: Limits) -> Matcher:
        if limits not in self._matchers:
            self._matchers[limits] = self.horizon.adapt(Matcher)(self.horizon, limits, self.threads)
        return self._matchers[limits]

    @cached_property
    def edges(self) -> NDArray[np.int64]:
        """When each window starts, and then when the last ends."""
        length, rest = divmod(self.end - self.start, self.window_count)
        number = np.arange(self.window_count + 1)
        return self.start + number * length - (-number * rest // self.window_count)

    def window_starts(self, matcher: Matcher) -> NDArray[np.int64]:
        """The start of the first window, and of at least each other that holds a transaction."""
        starts = self.edges[:-1]
        if self.window_count <= _FEW_WINDOWS:
            return starts
        held = matcher.map(lambda shard: np.unique(np.searchsorted(starts, shard.time, side="right") - 1))
        return starts.take(np.unique(np.concatenate([[0], *held])))


def reach_of(limits: Limits) -> Reach:
    return Reach.of(limits.consecutive, limits.max_gap, limits.max_span)


def ids_of(matcher: Matcher, patterns: Sequence[Sequence[Sequence[str]]]) -> list[list[list[int]]]:
    """All at once, since a look-up among a whole file's names reads them all."""
    ids = iter(matcher.ids([step for steps in patterns for step in steps]))
    return [list(islice(ids, len(steps))) for steps in patterns]
