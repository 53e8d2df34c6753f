"""Stops a worker, with a reason, before the system would kill it."""

from contextlib import suppress
from pathlib import Path

import psutil

from seqtide.errors import SeqtideError

MINING_BYTES = 32
"""What a tick may need for each item occurrence, beyond what the horizon holds."""
MAX_OCCURRENCES = 1_000_000_000
"""Positions are 32 bits wide."""


class MemoryGuard:
    def __init__(self, max_memory: int | None) -> None:
        self._limit = max_memory or _available() * 4 // 5
        self._process = psutil.Process()

    def check(self, occurrences: int) -> None:
        """`occurrences` is the size of the largest horizon."""
        needed = self._process.memory_info().rss + MINING_BYTES * occurrences
        if needed > self._limit or occurrences > MAX_OCCURRENCES:
            raise SeqtideError(
                f"a horizon of {occurrences:,} item occurrences needs about {needed / 1e6:,.0f} MB, and the limit is "
                f"{self._limit / 1e6:,.0f} MB or {MAX_OCCURRENCES:,} occurrences; nothing is lost: "
                "restart with a higher --max-memory, or rebuild with a shorter horizon"
            )


def _available() -> int:
    limits = [psutil.virtual_memory().total]
    for cgroup in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path(cgroup).read_text()))
    return min(limits)
