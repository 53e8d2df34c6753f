"""A driver's shards, and the horizons that it makes on them."""

from collections import Counter
from itertools import count
from typing import Any

import ray

from seqtide.cluster import counting, explaining, ranking
from seqtide.cluster.horizon import SpreadHorizon
from seqtide.cluster.part import occurrences_held
from seqtide.cluster.pool import Pool
from seqtide.explaining.supporters import Supporters, earliest
from seqtide.mining.matching import Matcher
from seqtide.mining.shards import Slide, shards_of, windows_of
from seqtide.ranks.difference import Difference, cohorts
from seqtide.ranks.ratios import Chances
from seqtide.ranks.surprise import Surprise
from seqtide.settings import Mining
from seqtide.ticker.memory import MemoryGuard, default_limit
from seqtide.ticker.warmup import warm_up

READERS: dict[Any, Any] = {
    windows_of: counting.spread_windows,
    shards_of: counting.SpreadShards,
    Slide: counting.SpreadSlide,
    Matcher: counting.SpreadMatcher,
    Chances: ranking.SpreadChances,
    Surprise: ranking.SpreadSurprise,
    Difference: ranking.SpreadDifference,
    cohorts: ranking.spread_cohorts,
    Supporters: explaining.SpreadSupporters,
    earliest: explaining.spread_earliest,
}
"""What reads a horizon in one process, and what does its job across shards."""


class Site:
    def __init__(self, settings: Mining) -> None:
        self._settings, self._turns = settings, count()
        self._start()

    def horizon(self) -> SpreadHorizon:
        """An empty one. The shards take turns as the home of a new segment."""
        settings, home = self._settings, next(self._turns) % len(self.pool.shards)
        return SpreadHorizon(self._guards, home, settings.shard_from, settings.threads, READERS)

    def restart(self) -> None:
        """Replace all shards with empty ones. The horizons made so far raise ShardLost from now on."""
        self.pool.close()
        self._start()

    def warm_up(self) -> None:
        self._guards.ask(_warm_up)

    def occurrences(self) -> list[int]:
        """How many each shard holds. Raises ShardLost if one is gone."""
        return self._guards.ask(lambda _: occurrences_held())

    def _start(self) -> None:
        memory = self._settings.shard_memory and int(self._settings.shard_memory)
        self.pool = Pool(self._settings.shards, memory)
        shards = self.pool.on(self.pool.shards)
        self.nodes = shards.ask(_node)
        """The id of each shard's node."""
        self._guards = shards.keep(_guard, memory, Counter(self.nodes))


def _node(_: None) -> str:
    return str(ray.get_runtime_context().get_node_id())


def _guard(_: None, memory: int | None, neighbours: Counter[str]) -> MemoryGuard:
    limit = memory or default_limit() // neighbours[_node(None)]
    return MemoryGuard(limit, "a shard's part of a horizon", "use more --shards or a higher --shard-memory")


def _warm_up(_: MemoryGuard) -> None:
    warm_up()
