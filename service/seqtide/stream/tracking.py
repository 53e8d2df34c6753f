"""Exports the funnels of tracked patterns as gauges."""

from seqtide.patterns import Tick
from seqtide.stream import metrics
from seqtide.stream.context import log

MAX_SERIES = 5_000
"""Segments come from the data, so their number could swamp Prometheus."""


class TrackedGauges:
    def __init__(self) -> None:
        self._exported: dict[tuple[str, str], tuple[int, list[tuple[str, int]]]] = {}
        """By query and segment: the journal partition, and each pattern with its number of steps."""
        self._series = 0
        self._has_warned = False

    def show(self, miner: int, tick: Tick) -> None:
        if not tick.tracked:
            return
        owner = tick.name or "", tick.segment or ""
        if tick.segment is not None and not tick.customers:  # The segment's last tick.
            self._remove(owner)
        elif owner in self._exported or self._admit(miner, tick):
            for tracked in tick.tracked:
                first = tracked.funnel[0]
                ratio = tracked.support / first if first else float("nan")
                metrics.tracked_conversion.labels(*owner, str(tracked)).set(ratio)
                for step, customers in enumerate(tracked.funnel, 1):
                    metrics.tracked_customers.labels(*owner, str(tracked), step).set(customers)

    def drop(self, miner: int) -> None:
        """The journal partition has gone to another worker."""
        for owner in [owner for owner, (home, _) in self._exported.items() if home == miner]:
            self._remove(owner)

    def _admit(self, miner: int, tick: Tick) -> bool:
        patterns = [(str(tracked), len(tracked.steps)) for tracked in tick.tracked or ()]
        if self._series + _series(patterns) <= MAX_SERIES:
            self._exported[tick.name or "", tick.segment or ""] = miner, patterns
            self._series += _series(patterns)
            return True
        if not self._has_warned:
            log.warning("tracked patterns need over %d series; the rest are in the ticks only", MAX_SERIES)
        self._has_warned = True
        return False

    def _remove(self, owner: tuple[str, str]) -> None:
        _, patterns = self._exported.pop(owner, (0, []))
        self._series -= _series(patterns)
        for pattern, steps in set(patterns):
            metrics.tracked_conversion.remove(*owner, pattern)
            for step in range(1, steps + 1):
                metrics.tracked_customers.remove(*owner, pattern, str(step))


def _series(patterns: list[tuple[str, int]]) -> int:
    """One for each step, and one for the conversion."""
    return sum(steps + 1 for _, steps in patterns)
