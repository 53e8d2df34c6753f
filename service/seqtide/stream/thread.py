"""The one thread that touches the horizons, so that mining never blocks the event loop."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
_GROUP_SECONDS = 0.02


class MiningThread:
    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1, "miner")
        self._mined_at = 0.0

    def mining(self, seconds: float) -> bool:
        """Whether a tick is being mined, or one was within `seconds`."""
        return time.monotonic() - self._mined_at < seconds

    async def compute(self, work: Callable[[], T]) -> T:
        """Run `work` off the event loop, between other work on the horizons."""
        return await asyncio.get_running_loop().run_in_executor(self._executor, work)

    async def iterate(self, outputs: Iterator[T]) -> AsyncIterator[T]:
        """Quick outputs come over in groups, since a change of thread costs as much as a small segment's tick."""

        def group() -> list[T]:
            taken, deadline = [], time.monotonic() + _GROUP_SECONDS
            for output in outputs:
                taken.append(output)
                if time.monotonic() > deadline:
                    break
            return taken

        while True:
            self._mined_at = float("inf")
            taken = await self.compute(group)
            self._mined_at = time.monotonic()
            if not taken:
                return
            for output in taken:
                yield output
