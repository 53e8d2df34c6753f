"""Timing and tables."""

import math
import time
from collections.abc import Callable, Iterable


def cpu(work: Callable[[], object], runs: int = 5) -> float:
    """The least CPU seconds, over all threads, of several runs."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def wall(work: Callable[[], object], runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def table(title: str, *columns: str) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(_spelled, cells))} |", flush=True)


def _spelled(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.{0 if cell >= 100 else 1 if cell >= 1 else 2}f}"
    return f"{cell:,}" if isinstance(cell, int) else str(cell)


def geometric_mean(values: Iterable[float]) -> float:
    logs = [math.log(value) for value in values]
    return math.exp(sum(logs) / len(logs))
