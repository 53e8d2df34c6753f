"""The clock of Python's `Stream`, whose events come in calls and not in a topic."""

import numpy as np
from numpy.typing import NDArray

from seqtide.clock.clock import Clock
from seqtide.clock.spans import Span
from seqtide.clock.vote import RECENT
from seqtide.settings import Timing
from seqtide.units import micros


class CallClock:
    """A worker's clock on one partition, which gets each call's events in order of time."""

    def __init__(self, timing: Timing) -> None:
        self._clock, self._grace = Clock(timing), micros(timing.grace)

    def advance(self, times: NDArray[np.int64], now: int) -> int:
        """Take in the event times of one call, and return the watermark."""
        recent: list[int] = np.sort(times)[-RECENT:].tolist()
        first = self._clock.seen(0)
        self._clock.advance([Span(0, first, first + len(times), times=recent, heartbeat=now)], 1, now)
        voted = self._clock.state.watermark
        if self._clock.has_quorum and voted is not None:
            return voted
        # So few events are an example or a test, whose writer expects the newest to count.
        return min(recent[-1], now) - self._grace
