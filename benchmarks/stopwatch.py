"""Where a tick spends its CPU time."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

from seqtide.mining import shards
from seqtide.patterns import Tick
from seqtide.window.horizon import Horizon

PARTS = {
    "window": [(Horizon, "slide")],
    "histories and layout": [(shards.Shard, "slide"), (shards.Shard, "pieces"), (shards.Shard, "_index")],
    "counting": [(shards, "count")],
}


def next_tick(ticks: Iterator[Tick]) -> Counter[str]:
    """The CPU seconds of the next `tick` and, if it has one thread, of its PARTS. Then its `wall` seconds."""
    spent, running = Counter[str](), set()

    def timed(part: str, function: Callable[..., Any], clock: Callable[[], float] = time.process_time) -> Any:
        def run(*arguments: Any, **options: Any) -> Any:
            if part in running:
                return function(*arguments, **options)
            running.add(part)
            start = clock()
            result = function(*arguments, **options)
            spent[part] += clock() - start
            running.discard(part)
            return result

        return run

    with ExitStack() as stack:
        for part, places in PARTS.items():
            for owner, name in places:
                stack.enter_context(patch.object(owner, name, timed(part, getattr(owner, name))))
        timed("wall", timed("tick", next), time.perf_counter)(ticks)
    return spent


def mean(runs: list[Counter[str]]) -> dict[str, float]:
    return {name: sum(run[name] for run in runs) / len(runs) for name in runs[0]}
