"""Stops a worker or a shard, with a reason, before the system would kill it."""

from contextlib import suppress
from pathlib import Path

import psutil

from seqtide.errors import SeqtideError

MINING_BYTES = 32
"""What a tick may need for each item occurrence, beyond what the horizon holds."""
MAX_OCCURRENCES = 1_000_000_000
"""Positions are 32 bits wide."""


class MemoryGuard:
    """For one process, which holds `what`. `remedy` says how to give it more room."""

    def __init__(self, limit: int, what: str, remedy: str) -> None:
        self._limit, self._what, self._remedy = limit, what, remedy
        self._process = psutil.Process()

    def check(self, occurrences: int) -> None:
        """`occurrences` is the size of the largest horizon."""
        needed = self._process.memory_info().rss + MINING_BYTES * occurrences
        if needed > self._limit or occurrences > MAX_OCCURRENCES:
            what = f"{self._what} of {occurrences:,} item occurrences" if occurrences else "this process"
            raise SeqtideError(
                f"{what} needs about {needed / 1e6:,.0f} MB, and the limit "
                f"is {self._limit / 1e6:,.0f} MB or {MAX_OCCURRENCES:,} occurrences; nothing is lost: {self._remedy}"
            )


def default_limit() -> int:
    """Four fifths of the machine's or the container's memory."""
    limits = [psutil.virtual_memory().total]
    for cgroup in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path(cgroup).read_text()))
    return min(limits) * 4 // 5
