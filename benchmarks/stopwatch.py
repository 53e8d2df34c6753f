"""Where a tick spends its CPU time."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

from seqtide.mining import answer, ledger, miner, scope
from seqtide.patterns import Tick
from seqtide.ticker.measures import Trend
from seqtide.window.horizon import Horizon

PARTS = {
    "slide": [(Horizon, "slide")],
    "histories": [(ledger.Ledger, "variants")],
    "layout": [(scope, "lay_out")],
    "search": [(miner, "roots_of"), (miner, "look_ahead"), (miner, "search")],
    "measures": [(Trend, "measure"), (answer, "_measure"), (answer, "cut")],
}


def next_tick(ticks: Iterator[Tick]) -> Counter[str]:
    """The CPU seconds of the next `tick` and of its PARTS, its `wall` seconds, and its number of `patterns`."""
    spent = Counter[str]()

    def timed(part: str, function: Callable[..., Any], clock: Callable[[], float] = time.process_time) -> Any:
        def run(*arguments: Any, **options: Any) -> Any:
            start = clock()
            result = function(*arguments, **options)
            spent[part] += clock() - start
            return result

        return run

    with ExitStack() as stack:
        for part, places in PARTS.items():
            for owner, name in places:
                stack.enter_context(patch.object(owner, name, timed(part, getattr(owner, name))))
        spent["patterns"] = len(timed("wall", timed("tick", next), time.perf_counter)(ticks).patterns)
    return spent


def least(runs: list[Counter[str]]) -> dict[str, float]:
    return {name: min(run[name] for run in runs) for name in runs[0]}
